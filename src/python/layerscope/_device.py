"""The device that a recording is about, and its memory limit."""

from __future__ import annotations

import contextlib
import itertools
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from . import _compat, _native
from ._graphs import Graphs
from ._inspection import has_no_data, own_buffers, own_parameters
from ._kernels import Kernels
from ._modules import Tree
from ._reachable import tensors_in

_HOST_TYPES = ("cpu", "meta")
_GPU_TIMEOUT_SECONDS = 5.0  # for a GPU after a failure: it may be in a collective whose other ranks are gone
_MOST_DROPPED = 0.25  # of a full log, in one session of Kineto's


def accelerators_of(tree: Tree) -> list[torch.device]:
    tensors = (t for _, module in tree.alive() for _, t in itertools.chain(own_parameters(module), own_buffers(module)))
    return [
        device
        for device in dict.fromkeys(t.device for t in tensors if not has_no_data(t))
        if device.type not in _HOST_TYPES
    ]


def accelerator_in(root: object) -> torch.device | None:
    return next((t.device for t in tensors_in(root) if t.device.type not in _HOST_TYPES and not has_no_data(t)), None)


def _tf32_use() -> str:
    """In the words of a profile's run. PyTorch's older switches raise once the newer ones have been set."""
    products = torch.backends.cuda.matmul.fp32_precision == "tf32"
    convolutions = torch.backends.cudnn.conv.fp32_precision == "tf32"  # type: ignore[attr-defined]
    if products == convolutions:
        return "on" if products else "off"
    return "matrix products only" if products else "convolutions only"


class Device:
    """The host, until it is told of an accelerator. Closing it undoes all that it has changed."""

    def __init__(self, memory_limit: int | None) -> None:
        self.accelerator: torch.device | None = None
        self.warnings: list[str] = []
        self.kernels = Kernels(self.warnings)
        self.graphs = Graphs()
        self.wants_kernels = True
        self.wants_times = True
        self._dropped = 0.0
        self._memory_limit = memory_limit
        self._undo = contextlib.ExitStack()
        self._undo_limit = contextlib.ExitStack()

    @property
    def has_limit(self) -> bool:
        return self._memory_limit is not None

    def open(self) -> None:
        """A range of PyTorch's that begins without a profiler fails if it ends with one, so we take that place now."""
        if torch.backends.cuda.is_built():
            self._undo.callback(self.graphs.close)
            self.graphs.watch()
            self._undo.callback(self.kernels.close)
            _native.keep_place_for_reports()
        self._give_way_to_torch_profiler()

    def note_explicit_waits(self) -> None:
        for owner, name in _compat.EXPLICIT_WAITS if torch.backends.cuda.is_built() else ():
            self._run_before(owner, name, _native.note_explicit_wait)

    def limit_host(self) -> None:
        if self._memory_limit is not None and self.accelerator is None:
            _native.set_host_limit(self._memory_limit)
            self._undo_limit.callback(_native.set_host_limit, -1)

    def use(self, accelerators: list[torch.device]) -> bool:
        """Returns whether the device has changed."""
        is_first = bool(accelerators) and self.accelerator is None
        if is_first:
            self.accelerator = accelerators[0]
            if self.wants_kernels and self.graphs.is_capturing:
                self.kernels.give_up("the recording began within the capture of a CUDA graph.")
            elif self.wants_kernels:
                self.kernels.start(self.accelerator)
            has_counts = self.accelerator.type == "cuda" and torch.cuda.get_allocator_backend() == "native"
            _native.use_device(str(self.accelerator), has_counts, self.wants_times and not self.kernels.is_on)
            self._undo_limit.close()
            self._limit_accelerator(accelerators[0])
        if others := [str(device) for device in accelerators if device != self.accelerator]:
            warning = f"The figures are those of {self.accelerator} alone, but {', '.join(others)} has weights too."
            self.warnings += [] if warning in self.warnings else [warning]
        return is_first

    def hold_earlier_blocks(self) -> None:
        """On other accelerators than CUDA, only those count that get a label."""
        if self.accelerator is None or self.accelerator.type != "cuda":
            return
        with contextlib.suppress(RuntimeError):  # cudaMallocAsync has no snapshot, and the profile says so
            for segment in torch.cuda.memory_snapshot():
                for block in segment["blocks"] if segment["device"] == self.accelerator.index else ():
                    if block["state"] == "active_allocated":
                        _native.hold(block["address"], block["size"], "other", -1)

    def wait(self, is_patient: bool = True) -> bool:
        """Returns whether the accelerator has done all of its work."""
        if self.accelerator is None or self.graphs.is_capturing:
            return self.accelerator is None
        done = threading.Event()

        def synchronize() -> None:
            with contextlib.suppress(RuntimeError):  # the program will meet that error itself
                torch.accelerator.synchronize(self.accelerator)
                done.set()

        if is_patient:
            synchronize()
        else:
            thread = threading.Thread(target=synchronize, name="layerscope-wait", daemon=True)
            thread.start()
            thread.join(_GPU_TIMEOUT_SECONDS)
        return done.is_set()

    def drop_through(self, mark: int, may_renew: bool = True) -> None:
        """Kineto cannot forget, so its session is renewed from time to time, off the clock."""
        fullness = _native.fullness()
        _native.drop_through(mark)
        self.kernels.drop_through(mark)
        self._dropped += fullness - _native.fullness()
        is_due = may_renew and self._dropped > _MOST_DROPPED and self.kernels.is_on
        if is_due and self.accelerator is not None and self.wait():
            self._dropped = 0
            last_mark = _native.mark()
            _native.begin_break()
            self.kernels.stop(last_mark)
            self.kernels.start(self.accelerator)
            _native.end_break()
            if not self.kernels.is_on:
                _native.start_marking()

    def details(self) -> dict[str, Any]:
        """As a profile's run holds them."""
        libraries = f"PyTorch {torch.__version__}"
        if self.accelerator is None:
            lines = Path("/proc/cpuinfo").read_text().splitlines()
            names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
            return {"deviceName": next(names, "CPU"), "libraries": libraries}
        if self.accelerator.type != "cuda":
            return {"deviceName": self.accelerator.type, "libraries": libraries}
        platform = f"ROCm {torch.version.hip}" if torch.version.hip else f"CUDA {torch.version.cuda}"
        return {
            "deviceName": torch.cuda.get_device_name(self.accelerator),
            "libraries": f"{libraries}, {platform}",
            "tf32": _tf32_use(),
            "cudnnBenchmark": "on" if torch.backends.cudnn.benchmark else "off",
            "reservedBytes": torch.cuda.memory_reserved(self.accelerator),
        }

    def close(self, keeps_limit: bool = False) -> None:
        self._undo.close()
        if not keeps_limit:
            self._undo_limit.close()

    def _limit_accelerator(self, device: torch.device) -> None:
        if self._memory_limit is None:
            return
        if device.type != "cuda":
            self.warnings.append(f"The memory limit was not applied: {device} has no way to set one.")
            return
        share = self._memory_limit / torch.cuda.get_device_properties(device).total_memory
        before = torch.cuda.get_per_process_memory_fraction(device)
        torch.cuda.set_per_process_memory_fraction(min(share, before), device)
        self._undo_limit.callback(torch.cuda.set_per_process_memory_fraction, before, device)

    def _give_way_to_torch_profiler(self) -> None:
        """Kineto has one session, and a thread one place for a profiler, which we take for the allocator's reports."""
        self._run_before(*_compat.KINETO_TAKER, self._hand_kineto_over)
        for taker in _compat.PLACE_TAKERS:
            self._run_before(*taker, _native.stop_watching_device)

    def _hand_kineto_over(self) -> None:
        if self.kernels.is_on:
            self.wait()
            _native.begin_break()
            self.kernels.stop(sys.maxsize)
            _native.end_break()
            _native.start_marking()
            self.kernels.give_up("torch.profiler was started during the recording.")

    def _run_before(self, owner: object, name: str, action: Callable[[], None]) -> None:
        original = getattr(owner, name)
        process, thread = os.getpid(), threading.get_ident()

        def after_us(*args: object, **kwargs: object) -> object:
            if not torch.compiler.is_compiling() and os.getpid() == process:
                action()
            return original(*args, **kwargs)

        def withdraw() -> None:
            if threading.get_ident() == thread:  # no other can give this thread's place up
                setattr(owner, name, original)

        setattr(owner, name, after_us)
        self._undo.callback(withdraw)
