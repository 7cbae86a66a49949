"""Finds the state that a model or its arguments hold."""

from __future__ import annotations

import argparse
import contextlib
import random
import sys
from collections import UserDict, UserList, deque
from collections.abc import Iterator
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

import torch
from torch import nn

_DEEPEST = 8  # objects and containers within a module
_MOST_ITEMS = 100_000
CONTAINERS = (dict, list, set, deque)
_HOLDERS = (SimpleNamespace, argparse.Namespace, UserDict, UserList)  # Python's own, but only for the user's data


def items_of(container: Any) -> list[Any]:
    return [*container.keys(), *container.values()] if isinstance(container, dict) else list(container)


def reachable(root: object) -> Iterator[Any]:
    """Its tensors, arrays, generators, containers and holders of slots, and those of its objects, such as a cache's.

    Python's own objects are left alone.
    """
    leaves: tuple[type, ...] = (torch.Tensor, torch.Generator, random.Random)
    if numpy := sys.modules.get("numpy"):
        leaves += (numpy.ndarray, numpy.random.Generator, numpy.random.RandomState)
    seen = set()
    waiting: list[tuple[Any, int]] = [(root, 0)]
    while waiting:
        value, depth = waiting.pop()
        kind = type(value)
        if id(value) in seen or depth > _DEEPEST:
            continue
        seen.add(id(value))
        if issubclass(kind, leaves):
            yield value
        elif issubclass(kind, (*CONTAINERS, tuple)):
            if len(value) <= _MOST_ITEMS:
                yield value
                waiting += ((item, depth + 1) for item in reversed(items_of(value)))
        elif issubclass(kind, nn.Module):
            waiting.append((vars(value), 0))
            if issubclass(kind, torch.jit.ScriptModule):
                waiting += ((tensor, 0) for tensor in value.state_dict(keep_vars=True).values())
        elif kind in _HOLDERS or (not callable(value) and _is_users(kind)):
            if kind in _HOLDERS or hasattr(kind, "__weakref__"):
                waiting.append((getattr(value, "__dict__", None), depth + 1))
            if slots_of(kind):
                yield value
                waiting += ((item, depth + 1) for item in slot_values_of(value).values())


def _is_users(kind: type) -> bool:
    package = str(kind.__module__).partition(".")[0]
    return package != "torch" and (package == "__main__" or package not in sys.stdlib_module_names)


def slots_of(kind: type) -> list[MemberDescriptorType]:
    members = (member for base in kind.__mro__ if "__slots__" in vars(base) for member in vars(base).values())
    return [member for member in members if type(member) is MemberDescriptorType]


def slot_values_of(holder: object) -> dict[MemberDescriptorType, Any]:
    values = {}
    for slot in slots_of(type(holder)):
        with contextlib.suppress(AttributeError):  # it is empty
            values[slot] = slot.__get__(holder)
    return values


def tensors_in(root: object) -> list[torch.Tensor]:
    return [value for value in reachable(root) if isinstance(value, torch.Tensor)]
