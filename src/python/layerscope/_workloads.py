"""The operators whose times give a device's peak rates. See src/measure/ratemeasuring.h."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.nn import functional

from . import _native


class _Workloads:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._buffer = torch.empty(0, device=device)

    def prepare(self, description: str) -> Callable[[int], None] | None:
        try:
            once = self._operator(**json.loads(description))
            once()
        except RuntimeError:
            return None

        def run(count: int) -> None:
            for _ in range(count):
                once()
            if self._device.type == "cuda":
                torch.cuda.synchronize(self._device)

        return run

    def _operator(self, kind: str, dtype: str, first: list[int], second: list[int]) -> Callable[[], object]:
        if kind in ("product", "convolution"):
            self._buffer = torch.empty(0, device=self._device)  # the bandwidths come first
            layout = torch.contiguous_format if kind == "product" else torch.channels_last
            left, right = (
                torch.empty(shape, dtype=getattr(torch, dtype), device=self._device, memory_format=layout).fill_(1)
                for shape in (first, second)
            )
            if kind == "convolution":
                return lambda: functional.conv2d(left, right)
            return lambda: functional.linear(left, right) if dtype != "int8" else torch._int_mm(left, right.t())
        count = math.prod(first)
        if len(self._buffer) < (needed := 2 * count if kind == "copy" else count):
            self._buffer = torch.ones(needed, dtype=torch.float32, device=self._device)
        data = self._buffer[:count].view(first)
        if kind == "copy":
            target = self._buffer[count : 2 * count]
            return lambda: target.copy_(data)
        vector = data[:1]
        return data.sum if kind == "sum" else lambda: functional.linear(vector, data)


def with_peak_rates(
    profile: _native._Profile, device: torch.device | None, half_types: bool = False
) -> _native._Profile:
    """On a thread of its own, which has none of the caller's autocast, dispatch modes or profiler."""
    threads = torch.get_num_threads()

    def measure() -> _native._Profile:
        if torch.get_num_threads() != threads:
            return profile
        return _native.with_peak_rates(profile, _Workloads(device or torch.device("cpu")).prepare, half_types)

    if device is not None and device.type != "cuda":
        return profile
    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(measure).result()
    except RuntimeError:  # no room, or Python is ending and starts no thread
        return profile
