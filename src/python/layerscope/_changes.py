"""Makes the changes of src/analysis/experiments/scriptchanges.cpp in a running script, as their code would."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.checkpoint
from torch import nn
from torch.utils.data import DataLoader

from ._inspection import type_name
from ._patching import replace

FUSABLE = (torch.optim.AdamW, torch.optim.Adam, torch.optim.SGD, torch.optim.Adagrad)


def values_of(name: str, changes: list[str]) -> list[str]:
    return [change.partition("=")[2] for change in changes if change.startswith(name + "=")]


def change_constructors(changes: list[str]) -> None:
    for count in values_of("workers", changes):
        _set_arguments(DataLoader, num_workers=int(count), persistent_workers=True)
    if "pin-memory" in changes:
        _set_arguments(DataLoader, pin_memory=True)
    for kind in FUSABLE if "fused-optimizer" in changes else ():
        _set_arguments(kind, fused=True, foreach=None)


def _set_arguments(kind: type[Any], **values: object) -> None:
    signature = inspect.signature(kind.__init__)

    def make(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        bound = signature.bind(*args, **kwargs)
        bound.arguments.update(values)
        original(*bound.args, **bound.kwargs)

    replace(kind, "__init__", make)


def change_model(model: nn.Module, changes: list[str]) -> None:
    """Just before its first call, so that the script has made its own settings."""
    if "tf32" in changes:
        torch.set_float32_matmul_precision("high")
    if "cudnn-benchmark" in changes:
        torch.backends.cudnn.benchmark = True
    if "channels-last" in changes:
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    if blocks := [block for path in values_of("checkpoint", changes) for block in _blocks_at(model, path)]:
        _checkpoint(model, blocks)
    if "compile" in changes:
        model.compile()


def own_checkpointing(model: nn.Module) -> str:
    """Its name, in a model of Hugging Face's. Such a model must know, or it would fill its KV cache twice."""
    if not getattr(model, "supports_gradient_checkpointing", False):
        return ""
    names = ("activation_checkpointing", "gradient_checkpointing")  # later versions deprecate the second
    return next((name for name in names if hasattr(model, name + "_enable")), "")


def _blocks_at(model: nn.Module, path: str) -> list[nn.Module]:
    """The path ends in a number, a range such as 0-3, or a star. Among several models it begins with the class."""
    *names, numbers = path.split(".")
    if names[:1] == [type_name(model)] and not hasattr(model, names[0]):
        del names[0]
    try:
        children = dict(model.get_submodule(".".join(names)).named_children())
    except AttributeError:  # they are another model's
        return []
    if numbers == "*":
        return list(children.values())
    first, _, last = numbers.partition("-")
    return [children[str(number)] for number in range(int(first), int(last or first) + 1) if str(number) in children]


def _checkpoint(model: Any, blocks: list[Any]) -> None:
    if name := own_checkpointing(model):
        getattr(model, name + "_enable")({"use_reentrant": False})
        chosen = set(map(id, blocks))
        kinds = set(map(type, blocks))
        for module in model.modules():
            if type(module) in kinds and id(module) not in chosen:
                module.gradient_checkpointing = False
        return
    for block in blocks:
        block.forward = functools.partial(torch.utils.checkpoint.checkpoint, block.forward, use_reentrant=False)


class Autocast:
    """Stands for a `with torch.autocast` block around the forward pass and the loss.

    It sets the flags itself, because the script's own blocks need not nest with it.
    """

    def __init__(self) -> None:
        self._device: str | None = None  # while it is on

    def begin(self, model: nn.Module) -> None:
        device = next(model.parameters()).device.type
        if not torch.is_autocast_enabled(device):
            self._device = device
            torch.set_autocast_dtype(device, torch.bfloat16)
            torch.set_autocast_enabled(device, True)

    def end(self) -> None:
        if self._device is not None:
            torch.set_autocast_enabled(self._device, False)
            torch.clear_autocast_cache()
            self._device = None
