"""Describes modules to the recorder. It holds none of them, so that `del model` frees what it always has."""

from __future__ import annotations

import contextlib
import gc
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, TypeVar

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from . import _native
from ._profile import as_json

_Kind = TypeVar("_Kind")
_Found = tuple[int, str, list[nn.Module]]  # a module's parent, its name, and it within its wrappers
_DEEPEST = 1000
NO_MODULE = -1


def instances_of(kind: type[_Kind]) -> list[_Kind]:
    """All in the process. It takes some tens of milliseconds."""
    return [item for item in gc.get_objects() if issubclass(type(item), kind)]


def is_compiled(module: nn.Module) -> bool:
    return "_orig_mod" in module._modules or module._compiled_call_impl is not None


def _with_wrapped(module: nn.Module) -> list[nn.Module]:
    """The module and all that it only wraps, which add nothing to a path."""
    is_parallel = issubclass(type(module), (nn.parallel.DistributedDataParallel, nn.DataParallel))
    name = "module" if is_parallel else "_orig_mod"
    inner = module._modules[name] if name in module._modules else None  # noqa: SIM401 - a script's has no get()
    return [module] if inner is None else [module, *_with_wrapped(inner)]


def _type_name(module: nn.Module) -> str:
    kind = type(module)
    if issubclass(kind, torch.jit.ScriptModule):
        return str(module.original_name)
    # fully_shard() gives a module a class of its own.
    return kind.__bases__[-1].__name__ if kind.__bases__[0].__name__ == "FSDPModule" else kind.__name__


def local(tensor: Any) -> Any:
    """This rank's share of a sharded tensor. Any other value as it is."""
    return tensor._local_tensor if type(tensor).__name__ == "DTensor" else tensor


def _stated_settings(module: nn.Module) -> str:
    if type(module).extra_repr is not nn.Module.extra_repr and not issubclass(type(module), torch.jit.ScriptModule):
        with contextlib.suppress(Exception):  # the user's code, which may never have run
            return " ".join(module.extra_repr().split())
    return ""


def _parameter_shapes(module: nn.Module) -> str:
    shapes = ((name, "×".join(map(str, tensor.shape))) for name, tensor in own_parameters(module))
    return ", ".join(f"{name}: {shape or 'scalar'}" for name, shape in shapes)


def own_parameters(module: nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    return ((name, tensor) for name, tensor in module._parameters.items() if tensor is not None and not is_lazy(tensor))


def own_buffers(module: nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    return ((name, tensor) for name, tensor in module._buffers.items() if tensor is not None and not is_lazy(tensor))


def packed_weights(module: nn.Module) -> tuple[int, int]:
    """The count and the bytes of a quantised layer's weights, which are no parameters."""
    state = vars(module)
    packed = state.get("_packed_params", state.get("param"))
    if type(packed) is not torch.ScriptObject:
        return 0, 0
    unpack = getattr(module, "_weight_bias", None) or getattr(module, "_weight", None) or packed.__getstate__
    tensors = list(_unpacked(unpack()))
    return sum(tensor.numel() for tensor in tensors), sum(tensor.nbytes for tensor in tensors)


def _unpacked(state: Any) -> Iterator[torch.Tensor]:
    # A recurrent cell lists its biases beside the packed matrices that hold them too.
    items = torch.utils._pytree.tree_leaves(state)
    inner = [item for item in items if type(item) is torch.ScriptObject]
    for item in inner:
        yield from _unpacked(item.__getstate__())
    yield from (item for item in items if not inner and isinstance(item, torch.Tensor))


@dataclass
class Tree:
    root: int  # a node
    is_model: bool
    has_lazy_parameters: bool
    # By node. A module at two paths is here twice.
    modules: list[weakref.ref[nn.Module]] = field(default_factory=list)

    def alive(self) -> Iterator[tuple[int, nn.Module]]:
        for node, reference in enumerate(self.modules, self.root):
            if (module := reference()) is not None:
                yield node, module


class Modules:
    """The modules that the recorder knows."""

    def __init__(self) -> None:
        self.trees: list[Tree] = []
        self.has_compiled = False
        self._known: dict[int, tuple[Tree, int, weakref.ref[nn.Module]]] = {}  # by id; with its first node
        self._tree_of_structure: dict[object, Tree] = {}
        self._searches_left = 20

    def place_of(self, module: object) -> tuple[Tree, int] | None:
        known = self._known.get(id(module))
        return known and known[:2]

    def innermost_in(self, frames: Iterable[tuple[FrameType, int]]) -> int | None:
        """The node of the first known module that one of the frames is calling."""
        called = (frame.f_locals.get("self") for frame, _ in frames if frame.f_code.co_name == "_call_impl")
        return next((place[1] for module in called if (place := self.place_of(module))), None)

    def alive(self) -> Iterator[tuple[int, nn.Module]]:
        for tree in self.trees:
            yield from tree.alive()

    def add_given(self, models: dict[str | None, nn.Module]) -> None:
        """Each has all of its paths, even where they share modules."""
        for name, found in [(name, list(self._walk(model))) for name, model in models.items()]:
            self._add(found, name, True)

    def add_found(self, module: nn.Module, may_be_model: bool) -> Tree | None:
        """Adds one that was called at the top. That may be a part of a model which is never called as a whole."""
        *wrappers, inner = _with_wrapped(module)
        if (place := self.place_of(inner)) is not None:
            for wrapper in wrappers:
                self._add_instance(wrapper, *place)
            return None
        if may_be_model and self._searches_left > 0:
            self._searches_left -= 1
            module = self._outermost_around(module)
        return self._add(list(self._walk(module)), None, None if may_be_model else False)

    def _add(self, found: list[_Found], name: str | None, is_model: bool | None) -> Tree:
        """Unless it is said, whatever has weights is a model."""
        modules = [chain[-1] for _, _, chain in found]
        if is_model is None:
            is_model = any(v is not None for m in modules for v in m._parameters.values()) or any(
                "_packed_params" in vars(m) for m in modules
            )
        # A loss that is made anew in each iteration gets one row, and so does such a model.
        structure = (
            name,
            is_model,
            tuple((parent, child, type(chain[-1])) for parent, child, chain in found[1:]),
            type(modules[0]),
        )
        tree = self._tree_of_structure.get(structure)
        if tree is None or (is_model and tree.modules[0]() is not None):
            nodes = [self._node(parent, child, chain[-1]) for parent, child, chain in found]
            nodes[0][1] = name or _type_name(modules[0])
            tree = Tree(_native.add_tree(as_json(nodes), is_model), is_model, False)
            self.trees.append(tree)
            self._tree_of_structure[structure] = tree
        tree.modules = [weakref.ref(inner) for inner in modules]
        tree.has_lazy_parameters = any(v is not None and is_lazy(v) for m in modules for v in m._parameters.values())
        for node, (_, _, chain) in enumerate(found, tree.root):
            for instance in chain:
                self._add_instance(instance, tree, node)
        self._count_parameters(tree)
        return tree

    def recount_lazy_parameters(self) -> None:
        for tree in self.trees:
            if tree.has_lazy_parameters and tree.modules[0]() is not None:
                self._count_parameters(tree)

    def forget_all(self) -> None:
        self._known.clear()  # and so the callbacks of its references

    def _walk(self, root: nn.Module) -> Iterator[_Found]:
        """Depth first. It leaves out what belongs to a known model."""
        waiting: list[tuple[int, str, nn.Module, tuple[int, ...]]] = [(-1, "", root, ())]
        index = 0
        while waiting:
            parent, name, module, ancestors = waiting.pop()
            chain = _with_wrapped(module)
            inner = chain[-1]
            if parent >= 0 and (id(inner) in ancestors or self._is_elsewhere(inner)):
                continue
            if len(ancestors) >= _DEEPEST:
                raise _native.Error(f"The model nests its modules more than {_DEEPEST:,} deep. Profile a part of it.")
            yield parent, name, chain
            children = [
                (index, *child, (*ancestors, id(inner))) for child in inner._modules.items() if child[1] is not None
            ]
            waiting += reversed(children)  # type: ignore[arg-type]
            index += 1

    def _is_elsewhere(self, module: nn.Module) -> bool:
        place = self.place_of(module)
        return place is not None and place[0].is_model

    @staticmethod
    def _node(parent: int, name: str, module: nn.Module) -> list[object]:
        settings = _stated_settings(module)
        forward = vars(module).get("forward") or next(
            vars(c)["forward"] for c in type(module).__mro__ if "forward" in vars(c)
        )
        is_librarys = str(getattr(forward, "__module__", "")).startswith("torch.nn.")
        return [parent, name, _type_name(module), settings or _parameter_shapes(module), bool(settings), is_librarys]

    def _add_instance(self, module: nn.Module, tree: Tree, node: int) -> None:
        address = id(module)

        def forget(_: object) -> None:
            if self._known.pop(address, None) is not None:
                _native.forget_instance(address)

        self._known.setdefault(address, (tree, node, weakref.ref(module, forget)))
        self.has_compiled = self.has_compiled or is_compiled(module)
        _native.add_instance(module, node)

    @staticmethod
    def _count_parameters(tree: Tree) -> None:
        parameters = []
        for node, module in tree.alive():
            for _, tensor in own_parameters(module):
                count = local(tensor).numel()
                parameters.append((id(tensor), count, count * tensor.element_size(), node))
            if any(packed := packed_weights(module)):
                parameters.append((id(module), *packed, node))
        _native.set_parameters(tree.root, as_json(parameters))

    def _outermost_around(self, module: nn.Module) -> nn.Module:
        parent_of: dict[int, nn.Module] = {}
        for parent in instances_of(nn.Module):
            children = vars(parent).get("_modules")
            for child in children.values() if isinstance(children, dict) and self.place_of(parent) is None else ():
                parent_of.setdefault(id(child), parent)
        while id(module) in parent_of:
            module = parent_of.pop(id(module))
        return module
