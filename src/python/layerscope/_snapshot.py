"""Lets every pass start from the same state, and leaves a model and its arguments as they were."""

from __future__ import annotations

import functools
import operator
import random
import sys
from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import nn

from . import _native
from ._reachable import CONTAINERS, items_of, reachable, slot_values_of, slots_of, tensors_in


def _way_back_for(generator: Any) -> Callable[[], object] | None:
    """Puts a random generator back into the state that it has now. None for anything else."""
    numpy = sys.modules.get("numpy")
    if isinstance(generator, torch.Generator) or (numpy and isinstance(generator, numpy.random.RandomState)):
        return functools.partial(generator.set_state, generator.get_state())
    if isinstance(generator, random.Random) and not isinstance(generator, random.SystemRandom):
        return functools.partial(generator.setstate, generator.getstate())
    if numpy and isinstance(generator, numpy.random.Generator):
        return functools.partial(setattr, generator.bit_generator, "state", generator.bit_generator.state)
    return None


class _Saved(Protocol):
    def restore(self) -> bool:
        """Returns whether it had changed."""


class _SavedArray:
    def __init__(self, array: Any) -> None:
        self._array = array
        self._data = array.copy()

    def restore(self) -> bool:
        if self._array.tobytes() == self._data.tobytes():
            return False
        self._array[...] = self._data
        return True


class _SavedSlots:
    def __init__(self, holder: object) -> None:
        self._holder = holder
        self._values = slot_values_of(holder)

    def restore(self) -> bool:
        now = slot_values_of(self._holder)
        if now.keys() == self._values.keys() and all(map(operator.is_, now.values(), self._values.values())):
            return False
        for slot in now.keys() - self._values.keys():
            slot.__delete__(self._holder)
        for slot, value in self._values.items():
            slot.__set__(self._holder, value)
        return True


class _SavedContainer:
    def __init__(self, container: Any) -> None:
        self._container = container
        self._items = items_of(container)

    def restore(self) -> bool:
        container, items, now = self._container, self._items, items_of(self._container)
        if len(now) == len(items) and all(map(operator.is_, now, items)):
            return False
        container.clear()
        if isinstance(container, dict):
            for key, value in zip(items[: len(items) // 2], items[len(items) // 2 :], strict=True):
                container[key] = value
        else:
            (container.update if isinstance(container, set) else container.extend)(items)
        return True


class _SavedTensor:
    """It copies the data only when told to, so never the weights that are only read."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor
        self._view = tensor.detach()
        self._is_leaf = tensor.is_leaf
        self._requires_grad = tensor.requires_grad
        self._data: torch.Tensor | None = None

    def save_data(self) -> None:
        if self._data is None:
            self._data = self._span().clone()

    def _span(self) -> torch.Tensor:
        """All from its first element to its last: the rest of its block can be a whole data set.

        Writing to it is no change that autograd counts.
        """
        view = self._view
        count = 1 + sum((size - 1) * stride for size, stride in zip(view.shape, view.stride(), strict=True))
        start = int(view.storage_offset())
        stored = view.untyped_storage().nbytes() // view.element_size() - start  # FSDP empties its blocks
        return view.data.as_strided((max(0, min(count, stored)) if view.numel() else 0,), (1,), start)

    def restore(self) -> bool:
        tensor, view = self.tensor, self._view
        has_changed = False
        # The host's memory can be a file that is mapped for reading alone.
        if self._data is not None and not (view.is_cpu and torch.equal(_bytes_of(self._span()), _bytes_of(self._data))):
            self._span().copy_(self._data)
            has_changed = True
        if self._is_leaf and not tensor.is_leaf and tensor._base is None:
            tensor.detach_()
        if tensor.is_leaf and tensor.requires_grad != self._requires_grad:
            tensor.requires_grad = self._requires_grad
            has_changed = True
        if _geometry_of(tensor) != _geometry_of(view):
            tensor.data = view
            has_changed = True
        return has_changed


def _bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    """As numbers, NaN differs from itself, and -0 equals 0."""
    return tensor.resolve_conj().resolve_neg().view(torch.uint8)


def _geometry_of(tensor: torch.Tensor) -> object:
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


def _is_plain(tensor: torch.Tensor) -> bool:
    is_dispatched_in_python = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    is_dense = tensor.layout == torch.strided and not (tensor.is_nested or tensor.is_quantized or tensor.is_meta)
    return is_dense and not is_dispatched_in_python


class Snapshot:
    """Making one changes nothing."""

    def __init__(self, model: nn.Module, arguments: object, device: torch.device | None) -> None:
        values = list(reachable((model, arguments)))
        tensors = [value for value in values if isinstance(value, torch.Tensor)]
        saved_tensors = [_SavedTensor(tensor) for tensor in tensors if _is_plain(tensor)]
        containers = [_SavedContainer(value) for value in values if isinstance(value, CONTAINERS)]
        numpy = sys.modules.get("numpy")
        arrays = (value for value in values if numpy and type(value) is numpy.ndarray)
        saved_arrays = [_SavedArray(array) for array in arrays if array.flags.writeable]
        slots = [_SavedSlots(value) for value in values if hasattr(type(value), "__slots__") and slots_of(type(value))]
        self._all: list[_Saved] = [*containers, *slots, *saved_arrays, *saved_tensors]
        self._changing = self._all
        self._passes = 0
        self._at_address: dict[int, list[_SavedTensor]] = {}
        for saved in saved_tensors:
            self._at_address.setdefault(_native.block_address(saved.tensor), []).append(saved)
        self._gradients = {id(t): (t, t.grad) for t in tensors if t.is_leaf and t.requires_grad}
        # Compiled code writes with no operator, and batch norm without saying so.
        for tensor in [*model.buffers(), *tensors_in(arguments)]:
            self.save_block(_native.block_address(tensor))

        self._ways_back = [way for way in map(_way_back_for, [torch.default_generator, *values]) if way]
        self._ways_back.append(functools.partial(random.setstate, random.getstate()))
        if numpy:
            self._ways_back.append(functools.partial(numpy.random.set_state, numpy.random.get_state()))
        if device is not None and hasattr(backend := getattr(torch, device.type, None), "get_rng_state"):
            self._ways_back.append(functools.partial(backend.set_rng_state, backend.get_rng_state(device), device))  # type: ignore[union-attr]

    def save_block(self, address: int) -> None:
        for saved in self._at_address.get(address, ()):
            saved.save_data()

    def set_gradient_aside(self, tensor: torch.Tensor) -> None:
        if tensor.is_leaf and tensor.requires_grad and id(tensor) not in self._gradients:
            self._gradients[id(tensor)] = (tensor, tensor.grad)
            tensor.grad = None

    def before_pass(self) -> None:
        """After the first pass it looks only at what that changed, so as to leave the processor's caches warm."""
        if self._passes > 0:
            changed = [saved for saved in self._changing if saved.restore()]
            self._changing = changed if self._passes == 1 else self._changing
        self._passes += 1
        self._reset(with_gradients=False)

    def restore(self) -> None:
        try:
            self._restore_all()
        except KeyboardInterrupt:
            self._restore_all()
            raise

    def _restore_all(self) -> None:
        for saved in self._all:
            saved.restore()
        self._reset(with_gradients=True)

    def _reset(self, with_gradients: bool) -> None:
        for tensor, gradient in self._gradients.values():
            tensor.grad = gradient if with_gradients else None
        for go_back in self._ways_back:
            go_back()
