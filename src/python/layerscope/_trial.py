"""One run of a script with some changes, from a fixed seed. It notes where in the script each change would belong."""

from __future__ import annotations

import contextlib
import math
import os
import random
import sys
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader, IterableDataset

from . import _compat, _sources
from ._changes import FUSABLE, Autocast, change_constructors, change_model, own_checkpointing
from ._inspection import is_compiled, with_wrapped
from ._patching import replace

_MOST_LOSSES = 64
_SAMPLED_OUTPUTS = 32  # of each call
_FRAMEWORKS = {"transformers.trainer": "trainer", "lightning.pytorch": "lightning", "pytorch_lightning": "lightning"}


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _users_frames(outside: Iterable[str] = ()) -> list[FrameType]:
    """The innermost first, and only those that have led into the packages, if any of those is running."""
    known, frames = _sources.folders(), list(_frames())
    within = [index for index, frame in enumerate(frames) if _package_of(frame).startswith(tuple(outside))]
    return [frame for frame in frames[max(within, default=0) :] if _sources.is_users(frame.f_code.co_filename, known)]


def _source_of(frames: list[FrameType]) -> str:
    return f"{frames[0].f_code.co_filename}:{frames[0].f_lineno}" if frames else ""


def _names_in(frames: list[FrameType]) -> dict[int, str]:
    """What the innermost one calls its modules, by their ids."""
    variables = frames[0].f_globals | dict(frames[0].f_locals) if frames else {}
    return {id(value): name for name, value in variables.items() if issubclass(type(value), nn.Module)}


def _model_around(part: nn.Module) -> nn.Module:
    """A model's own method may call its parts, as Lightning's training_step() does."""
    selves = [frame.f_locals.get("self") for frame in _users_frames()]
    owners = [own for own in selves if isinstance(own, nn.Module) and any(one is part for one in own.modules())]
    return owners[-1] if owners else part


def _seed(seed: int) -> None:
    random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)


def _fetch_from_own_seed(fetch: Callable[..., Any], fetcher: Any, indices: object) -> Any:
    """A batch then gets the same augmentation in a worker as without one, so the losses can be compared."""
    fetcher.batch_count = getattr(fetcher, "batch_count", 0) + 1
    key = fetcher.batch_count if isinstance(fetcher.dataset, IterableDataset) else indices
    numpy = sys.modules.get("numpy")
    states = random.getstate(), torch.get_rng_state(), numpy and numpy.random.get_state()
    _seed(zlib.crc32(repr(key).encode()))
    try:
        return fetch(fetcher, indices)
    finally:
        random.setstate(states[0])
        torch.set_rng_state(states[1])
        if numpy is not None:
            numpy.random.set_state(states[2])


class Trial:
    """Made as soon as PyTorch has been imported. None of this is ever undone."""

    def __init__(self, changes: list[str], keeps_losses: bool, after_call: Callable[[], None] | None = None) -> None:
        self.changes = changes
        self._keeps_losses = keeps_losses
        self._after_call = after_call  # of the first model
        self._facts: dict[str, Any] = {}
        self._losses: list[torch.Tensor] = []
        self._outputs: list[torch.Tensor] = []
        self._models: dict[int, nn.Module] = {}  # that were called at the top; these two by id
        self._changed: dict[int, nn.Module] = {}
        self._names_at_optimizer: dict[int, str] = {}
        self._source_of_names = ""
        self._autocast = Autocast()
        self._plain_call = nn.Module.__call__
        self._is_searching = True

        _seed(0)
        torch.manual_seed(0)
        for fetcher in _compat.FETCHERS if keeps_losses else ():
            replace(fetcher, "fetch", _fetch_from_own_seed)
        replace(DataLoader, "__init__", self._make_loader)
        replace(Optimizer, "__init__", self._make_optimizer)
        replace(torch.autograd, "backward", self._backward)
        change_constructors(changes)
        self._search_for_models()

    def facts(self, error: BaseException | None) -> dict[str, Any]:
        """See ScriptFacts in src/analysis/experiments/scriptchanges.h."""
        facts = dict(self._facts)
        with contextlib.suppress(RuntimeError):  # the GPU may have failed
            values = [value for tensor in self._losses or self._outputs for value in tensor.flatten().tolist()]
            facts["losses"] = [value if math.isfinite(value) else None for value in values]  # JSON has no NaN
        if error is not None:
            facts["error"] = f"{type(error).__name__}: {next(iter(str(error).splitlines()), '')}"[:300]
        facts["hasExpandableSegments"] = any(
            "expandable_segments:True" in os.environ.get(name, "")
            for name in ("PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF")
        )
        return facts

    def _make_loader(self, original: Callable[..., None], loader: DataLoader[Any], *args: Any, **kwargs: Any) -> None:
        original(loader, *args, **kwargs)
        if "loaderSource" not in self._facts:
            frames = _users_frames()
            self._facts |= {
                "loaderSource": _source_of(frames),
                "workers": loader.num_workers,
                "batchSize": int(loader.batch_size or 1),
                "isPinned": loader.pin_memory,
                "isIterable": isinstance(loader.dataset, IterableDataset),
            }

    def _make_optimizer(self, original: Callable[..., None], optimizer: Optimizer, *args: Any, **kwargs: Any) -> None:
        original(optimizer, *args, **kwargs)
        if "optimizerSource" not in self._facts:
            frames, outer_frames = _users_frames(), _users_frames(outside=_FRAMEWORKS)
            self._names_at_optimizer, self._source_of_names = _names_in(outer_frames), _source_of(outer_frames)
            can_fuse = type(optimizer) in FUSABLE and not optimizer.defaults.get("fused")
            self._facts |= {"optimizerSource": _source_of(frames), "fusable": type(optimizer).__name__ * can_fuse}

    def _backward(self, original: Callable[..., None], tensors: Any, *args: Any, **kwargs: Any) -> None:
        self._autocast.end()
        self._is_searching = False
        nn.Module.__call__ = self._plain_call  # type: ignore[method-assign]
        if self._keeps_losses and len(self._losses) < _MOST_LOSSES:
            self._losses += [loss.detach().clone() for loss in _compat.tree_leaves(tensors) if loss.numel() == 1]
        original(tensors, *args, **kwargs)

    def _search_for_models(self) -> None:
        """Until the first backward pass, or the second call of a model. The calls within a model are left alone."""

        def call_at_top(module: nn.Module, *args: Any, **kwargs: Any) -> Any:
            if threading.current_thread() is not thread or next(module.parameters(), None) is None:
                return self._plain_call(module, *args, **kwargs)
            nn.Module.__call__ = self._plain_call  # type: ignore[method-assign]
            if id(module) in self._models:
                self._is_searching = False
                return module(*args, **kwargs)
            try:
                self._adopt(module)
                return module(*args, **kwargs)
            finally:
                if self._is_searching:
                    nn.Module.__call__ = call_at_top  # type: ignore[method-assign]

        thread = threading.current_thread()
        nn.Module.__call__ = call_at_top  # type: ignore[method-assign]

    def _adopt(self, called: nn.Module) -> None:
        model = _model_around(with_wrapped(called)[-1])
        if any(weight.requires_grad for weight in model.parameters()) and not self._facts.get("isTrained"):
            self._note(called, model, is_trained=True)
        elif not self._models:
            self._note(called, model, is_trained=False)
        self._models[id(called)] = called
        if id(model) not in self._changed:
            self._changed[id(model)] = model
            change_model(model, self.changes)
        # The class's own method stands outside what torch.compile traces.
        if "bfloat16" in self.changes or self._after_call or (self._keeps_losses and not torch.is_grad_enabled()):
            plain = type(called).__call__

            def call(module: nn.Module, *args: Any, **kwargs: Any) -> Any:
                if torch.compiler.is_compiling() or module is not called:
                    return plain(module, *args, **kwargs)
                return self._call_model(plain, module, args, kwargs)

            type(called).__call__ = call  # type: ignore[method-assign]

    def _note(self, called: nn.Module, model: nn.Module, is_trained: bool) -> None:
        frames = _users_frames()
        packages = list(map(_package_of, _frames()))
        name_at_optimizer = self._names_at_optimizer.get(id(model))
        self._facts |= {
            "isTrained": is_trained,
            "callSource": _source_of(frames),
            "loopSource": _source_of(_users_frames(outside=_FRAMEWORKS)),
            "modelSource": self._source_of_names if name_at_optimizer else "",
            "modelName": name_at_optimizer or _names_in(frames).get(id(model), "model"),
            "framework": next(
                (name for key, name in _FRAMEWORKS.items() for own in packages if own.startswith(key)), ""
            ),
            "isCompiled": any(map(is_compiled, with_wrapped(called))),
            "ownCheckpointing": own_checkpointing(model),
        }

    def _call_model(self, call: Callable[..., Any], model: nn.Module, args: Any, kwargs: Any) -> Any:
        if "bfloat16" in self.changes:
            self._autocast.begin(model)
        try:
            result = call(model, *args, **kwargs)
        finally:
            if not torch.is_grad_enabled():
                self._autocast.end()
        if self._keeps_losses and not torch.is_grad_enabled() and len(self._outputs) < _MOST_LOSSES:
            tensors = (leaf for leaf in _compat.tree_leaves(result) if isinstance(leaf, torch.Tensor))
            if (output := next((tensor for tensor in tensors if tensor.is_floating_point()), None)) is not None:
                self._outputs.append(output.flatten()[:_SAMPLED_OUTPUTS].clone())
        if self._after_call is not None and model is next(iter(self._models.values())):
            self._after_call()
        return result
