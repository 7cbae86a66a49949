"""Makes the changed copies of a live model that src/python/extension/tuningfunctions.cpp times."""

from __future__ import annotations

import contextlib
import copy
import functools
import json
import sys
import warnings
from typing import Any, NamedTuple

import torch
from torch import nn

from . import _native
from ._device import accelerator_in
from ._reachable import CONTAINERS, items_of, reachable, tensors_in
from ._repeating import PassOptions, profile_repeatedly
from ._rows import TuningRow
from ._snapshot import Snapshot

_Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class _Settings(NamedTuple):
    """What the changes of src/analysis/experiments/changes.cpp come to."""

    dtype: str
    channels_last: bool
    int8: bool
    compiles: bool
    tf32: bool | None
    threads: int | None
    cudnn_benchmark: bool | None


def _copy_of(original: tuple[nn.Module, _Arguments], copies: dict[int, Any]) -> tuple[nn.Module, _Arguments]:
    """What cannot be copied and holds no tensor, such as a lock or an open file, is shared with the original."""
    with contextlib.suppress(Exception):
        return copy.deepcopy(original, dict(copies))
    holders = [value for value in reachable(original) if isinstance(value, (*CONTAINERS, tuple))]
    for item in (item for holder in holders for item in items_of(holder) if not isinstance(item, nn.Module)):
        if not isinstance(item, (*CONTAINERS, tuple)) and not tensors_in(item):
            try:
                copy.deepcopy(item)
            except Exception:
                copies[id(item)] = item
    try:
        return copy.deepcopy(original, copies)
    except Exception as error:
        raise _native.Error(
            f"tune() works on copies, and copy.deepcopy() fails on this model: {error}. "
            "Give the object that it names a __deepcopy__ method."
        ) from error


class _Switches(NamedTuple):
    """What a change sets for the whole process."""

    threads: int
    precision: str | None  # only on a GPU
    benchmark: bool

    def set(self) -> None:
        if torch.get_num_threads() != self.threads:
            torch.set_num_threads(self.threads)
        if self.precision is not None:
            torch.set_float32_matmul_precision(self.precision)
        if torch.backends.cudnn.benchmark != self.benchmark:
            torch.backends.cudnn.benchmark = self.benchmark


class _Side:
    """A copy of the model and its arguments, with some changes."""

    def __init__(self, model: nn.Module, arguments: _Arguments, settings: _Settings, switches: _Switches) -> None:
        tensors = tensors_in((model, arguments))
        self._device = accelerator_in(tensors)
        inner = {id(tensor): tensor.detach().clone() for tensor in tensors if not tensor.is_leaf}
        self._model, self._arguments = _copy_of((model, arguments), inner)
        self._switches = _Switches(
            settings.threads or switches.threads,
            "high" if settings.tf32 else switches.precision,
            settings.cudnn_benchmark or switches.benchmark,
        )
        with contextlib.suppress(NotImplementedError):  # an exported module has its mode built in
            self._model.eval()
        self._convert(settings)
        self._snapshot = Snapshot(self._model, self._arguments, self._device)
        self.prepare()
        self.run()  # it compiles outside the recorder, and so without marks
        self.prepare()

    def _convert(self, settings: _Settings) -> None:
        inputs = [tensor for tensor in tensors_in(self._arguments) if tensor.is_floating_point()]
        if settings.channels_last:
            has_volumes = any(tensor.dim() == 5 for tensor in inputs)
            layout = torch.channels_last_3d if has_volumes else torch.channels_last
            self._model.to(memory_format=layout)  # type: ignore[call-overload]
            for tensor in (tensor for tensor in inputs if tensor.dim() == (5 if has_volumes else 4)):
                tensor.data = tensor.data.to(memory_format=layout)
        if settings.dtype:
            self._model.to(getattr(torch, settings.dtype))
            for tensor in inputs:
                tensor.data = tensor.data.to(getattr(torch, settings.dtype))
        if settings.int8:
            self._model = torch.ao.quantization.quantize_dynamic(self._model, {nn.Linear}, inplace=True)
        if settings.compiles:
            self._model = torch.compile(self._model)  # type: ignore[assignment]

    def measure(self, passes: int | None) -> _Side:
        options = PassOptions("inference", passes, passes, lists_kernels=False, rates_half_types=passes is None)
        self.profile = profile_repeatedly(self._model, *self._arguments, options)._handle
        return self

    def prepare(self) -> None:
        self._switches.set()
        self._snapshot.before_pass()
        self._wait()

    def run(self) -> object:
        args, kwargs = self._arguments
        result = self._model(*args, **kwargs)
        self._wait()
        return result

    def _wait(self) -> None:
        if self._device is not None:
            torch.accelerator.synchronize(self._device)


class _Tuner(NamedTuple):
    model: nn.Module
    arguments: _Arguments
    switches: _Switches

    def tell(self, result: str) -> None:
        print(f"layerscope: {result}", file=sys.stderr)

    def side(self, settings: str, is_original: bool) -> _Side | str:
        """Or why a change cannot run."""
        make = functools.partial(_Side, self.model, self.arguments, _Settings(**json.loads(settings)), self.switches)
        if is_original:
            return make().measure(None)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                side = make()
        except Exception as error:
            return f"{type(error).__name__}: {next(iter(str(error).splitlines()), '')}"[:300]
        return side.measure(1)


def tune_copies(model: nn.Module, arguments: _Arguments, budget: float, export_file: bytes) -> list[TuningRow]:
    device = accelerator_in((model, arguments))
    random_state = Snapshot(nn.Module(), (), device)
    precision = None if device is None else torch.get_float32_matmul_precision()
    switches = _Switches(torch.get_num_threads(), precision, torch.backends.cudnn.benchmark)
    try:
        with torch.no_grad():
            tuner = _Tuner(model, arguments, switches)
            rows: list[TuningRow] = json.loads(_native.tune(tuner, min(budget, 1e9), export_file))
    finally:
        switches.set()
        random_state.restore()
    return rows
