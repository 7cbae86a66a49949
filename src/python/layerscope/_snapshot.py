"""Lets every pass start from the same state, and leaves a model and its arguments as they were."""

from __future__ import annotations

import operator
import random
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from . import _native

_DEEPEST = 8  # objects and containers within a module
_MOST_ITEMS = 100_000


def _items_of(container: Any) -> list[Any]:
    return [*container.keys(), *container.values()] if isinstance(container, dict) else list(container)


def reachable(root: object) -> Iterator[Any]:
    """Its tensors and containers, and those of its objects, such as a cache's. Python's own objects are left alone."""
    seen = set()
    waiting: list[tuple[Any, int]] = [(root, 0)]
    while waiting:
        value, depth = waiting.pop()
        kind = type(value)
        if id(value) in seen or depth > _DEEPEST:
            continue
        seen.add(id(value))
        if issubclass(kind, torch.Tensor):
            yield value
        elif issubclass(kind, (dict, list, set, deque, tuple)):
            if len(value) <= _MOST_ITEMS:
                yield value
                waiting += ((item, depth + 1) for item in reversed(_items_of(value)))
        elif issubclass(kind, nn.Module):
            waiting.append((vars(value), 0))
            if issubclass(kind, torch.jit.ScriptModule):
                waiting += ((tensor, 0) for tensor in value.state_dict(keep_vars=True).values())
        elif hasattr(kind, "__weakref__") and not callable(value) and _is_users(kind):
            waiting.append((getattr(value, "__dict__", None), depth + 1))


def _is_users(kind: type) -> bool:
    package = str(kind.__module__).partition(".")[0]
    return package != "torch" and (package == "__main__" or package not in sys.stdlib_module_names)


def tensors_in(root: object) -> list[torch.Tensor]:
    return [value for value in reachable(root) if isinstance(value, torch.Tensor)]


class _SavedContainer:
    def __init__(self, container: Any) -> None:
        self._container = container
        self._items = _items_of(container)

    def restore(self) -> bool:
        """Returns whether it had changed."""
        container, items, now = self._container, self._items, _items_of(self._container)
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
            self._data = self._whole_block().clone()

    def _whole_block(self) -> torch.Tensor:
        """Writing to it is no change that autograd counts."""
        count = self._view.untyped_storage().nbytes() // self._view.element_size()
        return self._view.data.as_strided((count,), (1,), 0)

    def restore(self) -> bool:
        """Returns whether it may have changed."""
        tensor, view = self.tensor, self._view
        has_changed = self._data is not None
        if self._data is not None:
            self._whole_block()[: len(self._data)].copy_(self._data)
        if self._is_leaf and not tensor.is_leaf and tensor._base is None:
            tensor.detach_()
        if tensor.is_leaf and tensor.requires_grad != self._requires_grad:
            tensor.requires_grad = self._requires_grad
            has_changed = True
        if _geometry_of(tensor) != _geometry_of(view):
            tensor.data = view
            has_changed = True
        return has_changed


def _geometry_of(tensor: torch.Tensor) -> object:
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


def _is_plain(tensor: torch.Tensor) -> bool:
    is_dispatched_in_python = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    is_dense = tensor.layout == torch.strided and not (tensor.is_nested or tensor.is_quantized or tensor.is_meta)
    return is_dense and not is_dispatched_in_python


class Snapshot:
    def __init__(self, model: nn.Module, arguments: object, device: torch.device | None) -> None:
        values = list(reachable((model, arguments)))
        tensors = [value for value in values if isinstance(value, torch.Tensor)]
        saved_tensors = [_SavedTensor(tensor) for tensor in tensors if _is_plain(tensor)]
        containers = [_SavedContainer(value) for value in values if not isinstance(value, (torch.Tensor, tuple))]
        self._all: list[_SavedContainer | _SavedTensor] = [*containers, *saved_tensors]
        self._changing = self._all
        self._passes = 0
        self._at_address = {_native.block_address(saved.tensor): saved for saved in saved_tensors}
        self._gradients: dict[int, tuple[torch.Tensor, torch.Tensor | None]] = {}
        for tensor in tensors:
            self.set_gradient_aside(tensor)
        # Compiled code writes with no operator, and batch norm without saying so.
        for tensor in [*model.buffers(), *tensors_in(arguments)]:
            self.save_block(_native.block_address(tensor))

        self._generators = [(torch.set_rng_state, torch.get_rng_state()), (random.setstate, random.getstate())]
        if numpy := sys.modules.get("numpy"):
            self._generators.append((numpy.random.set_state, numpy.random.get_state()))
        if device is not None and hasattr(backend := getattr(torch, device.type, None), "get_rng_state"):
            self._generators.append((lambda state: backend.set_rng_state(state, device), backend.get_rng_state(device)))  # type: ignore[union-attr]

    def save_block(self, address: int) -> None:
        if saved := self._at_address.get(address):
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
        for saved in self._all:
            saved.restore()
        self._reset(with_gradients=True)

    def _reset(self, with_gradients: bool) -> None:
        for tensor, gradient in self._gradients.values():
            tensor.grad = gradient if with_gradients else None
        for set_state, state in self._generators:
            set_state(state)  # type: ignore[operator]
