"""Tells the recorder which blocks are weights, gradients and an optimiser's state, and whose."""

import itertools

import torch
from torch import nn
from torch.optim import Optimizer

from . import _native
from ._inspection import children_of, local, own_buffers, own_parameters, with_wrapped
from ._modules import NO_MODULE, Modules, Tree


class Labels:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules

    def weights(self, tree: Tree) -> None:
        for node, module in tree.alive():
            for name, tensor in own_parameters(module):
                self._modules.owners.claim(tensor, module, node, name)
                _native.label(local(tensor), "weights", node, name)
            for name, tensor in own_buffers(module):
                _native.label(tensor, "weights", node, name)

    def weights_of_newcomers(self, tree: Tree) -> None:
        """Modules that were added during the recording have no node, so these go to the nearest that has."""
        for node, module in tree.alive():
            for name, child in children_of(module):
                if self._modules.place_of(with_wrapped(child)[-1]) is None:
                    for path, inner in child.named_modules(prefix=name):
                        self._weights_of_newcomer(inner, node, path)

    def _weights_of_newcomer(self, module: nn.Module, node: int, path: str) -> None:
        if self._modules.place_of(module) is None:
            for name, tensor in itertools.chain(own_parameters(module), own_buffers(module)):
                self._modules.owners.claim(tensor, module, node, f"{path}.{name}")
                _native.label(local(tensor), "weights", node, f"{path}.{name}")

    def gradients(self, *trees: Tree) -> int:
        """Returns their bytes."""
        modules = (module for tree in trees for _, module in tree.alive())
        parameters = {id(tensor): tensor for module in modules for _, tensor in own_parameters(module)}
        return sum(map(self._gradient, parameters.values()))

    def gradients_for(self, optimizer: Optimizer) -> dict[int, int]:
        """Returns their bytes, by a parameter's id."""
        return {id(tensor): self._gradient(tensor) for group in optimizer.param_groups for tensor in group["params"]}

    def knows_parameters_of(self, optimizer: Optimizer) -> bool:
        groups = getattr(optimizer, "param_groups", ())
        return any(self._modules.owners.of(tensor) for group in groups for tensor in group["params"])

    def state(self, optimizer: Optimizer) -> int:
        """Returns its bytes."""
        size = 0
        for parameter, state in list(getattr(optimizer, "state", {}).items()):
            node, name = self._owner_of(parameter)
            if node == NO_MODULE:
                _native.label(local(parameter), "weights", node, name)
            for key, value in state.items() if isinstance(state, dict) else ():
                for tensor in value if isinstance(value, list) else [value]:
                    size += _native.label(local(tensor), "optimizer", node, f"{name}.{key}")
        return size

    def _owner_of(self, parameter: object) -> tuple[int, str]:
        owner = self._modules.owners.of(parameter)
        return (NO_MODULE, "parameter") if owner is None else (owner.node, owner.name)

    def _gradient(self, parameter: torch.Tensor) -> int:
        gradient: torch.Tensor | None = local(parameter.grad) if parameter.is_leaf else None
        if gradient is None:
            return 0
        node, name = self._owner_of(parameter)
        # Several can lie in one block, as in DDP's buckets.
        return min(
            _native.label(gradient, "gradient", node, f"{name}.grad"), gradient.numel() * gradient.element_size()
        )
