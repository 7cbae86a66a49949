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
        parameters = [tensor for module in modules for _, tensor in own_parameters(module)]
        return sum(_native.label_gradients(parameters, _local_gradient_of).values())

    def gradients_for(self, optimizer: Optimizer) -> dict[int, int]:
        """Returns their bytes, by a parameter's id."""
        return _native.label_gradients(_parameters_of(optimizer), _local_gradient_of)

    def knows_parameters_of(self, optimizer: Optimizer) -> bool:
        return any(map(self._modules.owners.of, _parameters_of(optimizer)))

    def state(self, optimizer: Optimizer) -> int:
        """Returns its bytes."""
        for parameter in itertools.filterfalse(self._modules.owners.of, _parameters_of(optimizer)):
            _native.label(local(parameter), "weights", *self._owner_of(parameter))
        size = 0
        for parameter, state in list(getattr(optimizer, "state", {}).items()):
            node, name = self._owner_of(parameter)
            for key, value in state.items() if isinstance(state, dict) else ():
                for tensor in value if isinstance(value, list) else [value]:
                    size += _native.label(local(tensor), "optimizer", node, f"{name}.{key}")
        return size

    def _owner_of(self, parameter: object) -> tuple[int, str]:
        owner = self._modules.owners.of(parameter)
        return (NO_MODULE, "parameter") if owner is None else (owner.node, owner.name)


def _parameters_of(optimizer: Optimizer) -> list[torch.Tensor]:
    parameters: list[torch.Tensor] = []
    for group in getattr(optimizer, "param_groups", ()):
        parameters.extend(group["params"])
    return parameters


def _local_gradient_of(parameter: torch.Tensor) -> object:
    return local(parameter.grad)
