"""The optimisers of a recording, and the bytes of their gradients and state. It holds none of them."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field

from torch.optim import Optimizer

from ._labels import Labels
from ._modules import instances_of


@dataclass
class _Seat:
    optimizer: weakref.ref[Optimizer]
    state_bytes: int
    gradient_bytes: dict[int, int] = field(default_factory=dict)  # by a parameter's id


class Optimizers:
    """One that is made anew, as for each epoch or fold, takes the seat of one that is gone."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._seats: list[_Seat] = []
        self._seat_numbers: weakref.WeakKeyDictionary[Optimizer, int] = weakref.WeakKeyDictionary()

    def note_step(self, optimizer: Optimizer) -> int:
        """Returns the number of its seat."""
        number = self._seat_numbers.get(optimizer)
        if number is None:
            number = self._seat(optimizer)
        self._seats[number].gradient_bytes = self._labels.gradients_for(optimizer)
        return number

    def label_state(self, of_all: bool) -> None:
        """`of_all`: also of those that have not stepped, as when memory has run out before that."""
        for optimizer in instances_of(Optimizer) if of_all else list(self._seat_numbers):
            size = self._labels.state(optimizer)
            if optimizer in self._seat_numbers:
                self._seats[self._seat_numbers[optimizer]].state_bytes = size
            elif self._labels.knows_parameters_of(optimizer):
                self._seat(optimizer)

    def gradient_bytes(self) -> int:
        return sum({key: size for seat in self._seats for key, size in seat.gradient_bytes.items() if size}.values())

    def state_bytes(self) -> int | None:
        return sum(seat.state_bytes for seat in self._seats) if self._seats else None

    def _seat(self, optimizer: Optimizer) -> int:
        free = (number for number, seat in enumerate(self._seats) if seat.optimizer() is None)
        number = self._seat_numbers[optimizer] = next(free, len(self._seats))
        self._seats[number : number + 1] = [_Seat(weakref.ref(optimizer), self._labels.state(optimizer))]
        return number
