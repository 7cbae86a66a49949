"""The device that a recording is about, and its memory limit."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from . import _native
from ._inspection import own_buffers, own_parameters
from ._kernels import Kernels
from ._modules import Tree
from ._reachable import tensors_in

_HOST_TYPES = ("cpu", "meta")


def accelerators_of(tree: Tree) -> list[torch.device]:
    tensors = (t for _, module in tree.alive() for _, t in itertools.chain(own_parameters(module), own_buffers(module)))
    return [device for device in dict.fromkeys(t.device for t in tensors) if device.type not in _HOST_TYPES]


def accelerator_in(root: object) -> torch.device | None:
    return next((t.device for t in tensors_in(root) if t.device.type not in _HOST_TYPES), None)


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
        self.wants_kernels = True
        self._memory_limit = memory_limit
        self._undo = contextlib.ExitStack()
        self._undo_limit = contextlib.ExitStack()

    @property
    def has_limit(self) -> bool:
        return self._memory_limit is not None

    def limit_host(self) -> None:
        if self._memory_limit is not None and self.accelerator is None:
            _native.set_host_limit(self._memory_limit)
            self._undo_limit.callback(_native.set_host_limit, -1)

    def use(self, accelerators: list[torch.device]) -> bool:
        """Returns whether the device has changed."""
        is_first = bool(accelerators) and self.accelerator is None
        if is_first:
            self.accelerator = accelerators[0]
            if self.wants_kernels:
                self.kernels.start(self.accelerator)
                self._undo.callback(self.kernels.cancel)
            _native.use_device(str(self.accelerator))
            self._undo_limit.close()
            self._limit_accelerator(accelerators[0])
            self._give_way_to_torch_profiler()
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

    def details(self) -> dict[str, Any]:
        """As a profile's run holds them."""
        libraries = f"PyTorch {torch.__version__}"
        if self.accelerator is None:
            lines = Path("/proc/cpuinfo").read_text().splitlines()
            names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
            return {"deviceName": next(names, "CPU"), "libraries": libraries}
        if self.accelerator.type != "cuda":
            return {"deviceName": self.accelerator.type, "libraries": libraries}
        return {
            "deviceName": torch.cuda.get_device_name(self.accelerator),
            "libraries": f"{libraries}, CUDA {torch.version.cuda}",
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
        self._run_before("_prepare_profiler", lambda: self.kernels.cancel("torch.profiler was started meanwhile."))
        self._run_before("_enable_profiler", _native.stop_watching_device)

    def _run_before(self, name: str, action: Callable[[], None]) -> None:
        profiler = vars(torch.autograd.profiler)
        original = profiler[name]

        def after_us(*args: object, **kwargs: object) -> object:
            if os.getpid() == process:
                action()
            return original(*args, **kwargs)

        process = os.getpid()
        profiler[name] = after_us
        self._undo.callback(profiler.__setitem__, name, original)
