"""An optimiser's step for `profile()`, which must leave the weights as they are."""

import torch
from torch import nn

from . import _native
from ._owners import Owners


class StandInOptimizer:
    """It is torch.optim's own. During the step, each gradient stands in for its parameter and takes the new values."""

    def __init__(self, kind: str, model: nn.Module) -> None:
        self._pairs = [
            (torch.empty(0, dtype=p.dtype, device=p.device), p) for p in model.parameters() if p.grad is not None
        ]
        stand_ins = [stand_in for stand_in, _ in self._pairs]
        if any(
            p.grad is None or p.grad.layout != torch.strided or type(p.grad) is not torch.Tensor for _, p in self._pairs
        ):
            raise _native.Error(
                "profile() cannot run an optimiser step with sparse or sharded gradients. Use record()."
            )
        self._empties = [stand_in.detach() for stand_in in stand_ins]
        self._optimizer = (
            torch.optim.SGD(stand_ins, momentum=0.9 * (kind == "momentum"))
            if kind in ("sgd", "momentum")
            else (torch.optim.Adam if kind == "adam" else torch.optim.AdamW)(stand_ins)
        )
        self._optimizer.register_step_pre_hook(lambda *_: _native.call_own(self._borrow_gradients))
        self._optimizer.register_step_post_hook(lambda *_: _native.call_own(self._return_gradients))

    def step(self) -> None:
        self._optimizer.step()

    def label_state(self, owners: Owners) -> int:
        """Returns its bytes."""
        return sum(
            _native.label(tensor, "optimizer", owner.node, f"{owner.name}.{key}")
            for stand_in, parameter in self._pairs
            if (owner := owners.of(parameter)) is not None
            for key, tensor in self._optimizer.state[stand_in].items()
        )

    def _borrow_gradients(self) -> None:
        for stand_in, parameter in self._pairs:
            if parameter.grad is not None:
                stand_in.data = stand_in.grad = parameter.grad

    def _return_gradients(self) -> None:
        for (stand_in, _), empty in zip(self._pairs, self._empties, strict=True):
            stand_in.grad = None
            stand_in.data = empty
