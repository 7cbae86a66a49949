"""The GPU's side of a recording, on the simulated device: see tests/runtime/simulateddevice.h."""

import contextlib
import ctypes
import json
import os
import threading
import time
import types

import layerscope
import pytest
import torch
from common import QUICK, Lambda, bytes_by_kind, summary_of, tree_of, warnings_of
from layerscope import _kernels
from torch import nn

waits = ctypes.CDLL(os.environ["SIMULATED_DEVICE"]).simulationWaits
waits()
backend = types.ModuleType("simulated")
vars(backend).update(
    is_available=lambda: True, is_initialized=lambda: True, current_device=lambda: 0, device_count=lambda: 1
)
torch._register_device_module("simulated", backend)
DEVICE = "simulated:0"
PRODUCT_NS = 60_000_000_000


def product(size=16):
    return Lambda(lambda self, x: torch.mm(x, self.weight), weight=nn.Parameter(torch.ones(size, size).to(DEVICE)))


def rows(count, size=16):
    return torch.ones(count, size).to(DEVICE)


def test_each_step_has_its_own_kernels_with_no_wait():
    model, x, threads = nn.Sequential(product(), nn.Identity(), product()), rows(4), set()
    model[0].weight.register_hook(lambda _: threads.add(threading.get_ident()))
    gradient = rows(4)
    with layerscope.record(model) as recording:
        before = waits()
        for _ in range(3):
            model.zero_grad()
            model(x).backward(gradient)
            recording.step()
        assert waits() == before
    assert threads and threading.get_ident() not in threads
    tree = tree_of(recording.profile)
    assert [round(tree[path]["time_ns"] / PRODUCT_NS) for path in "012"] == [1, 0, 1]
    assert [round(tree[path]["backward_time_ns"] / PRODUCT_NS) for path in "02"] == [1, 2]
    assert [tree[path]["backward_macs"] for path in "02"] == [1024, 2048]
    assert tree["0"]["host_time_ns"] > 0 and summary_of(recording.profile)["device"] == DEVICE


def test_memory_is_the_allocators_blocks():
    model, x = nn.Sequential(product()), rows(1)
    with layerscope.record() as recording:
        model(x)
        torch.empty(1 << 20)  # on the host
    assert (tree_of(recording.profile)["0"]["layer_bytes"], tree_of(recording.profile)["0"]["scratch_bytes"]) == (
        512,
        3072,
    )
    assert bytes_by_kind(recording.profile) == {"weights": 1024, "activation": 512, "scratch": 3072}


def test_a_model_that_moves_within_the_block_is_followed():
    model = nn.Sequential(Lambda(lambda self, x: torch.mm(x, self.weight), weight=nn.Parameter(torch.ones(16, 16))))
    with layerscope.record(model) as recording:
        model[0].weight = nn.Parameter(rows(16))
        x = rows(1)
        model(x)  # the simulated clock stands still while the host finds the device, which cuts this call short
        model(x)
    assert summary_of(recording.profile)["device"] == DEVICE
    assert recording.profile.rows("calls", filter="path=0")[-1]["time_ns"] >= 0.9 * PRODUCT_NS


def test_running_out_of_device_memory_leaves_its_cause():
    model, x = nn.Sequential(product(), product()), rows(6000)
    with pytest.raises(torch.OutOfMemoryError), layerscope.record(model) as recording:
        model(x)
    summary = summary_of(recording.profile)
    assert (summary["outcome"], summary["failed_path"], summary["requested_bytes"]) == ("out_of_memory", "1", 384_000)
    assert bytes_by_kind(recording.profile)["weights"] == 2048


@pytest.mark.filterwarnings("ignore:.*Profiler clears")
@pytest.mark.parametrize("starts_within", [False, True])
def test_beside_torch_profiler_memory_is_not_measured(starts_within):
    model, x = nn.Sequential(product()), rows(1)
    recording, profiler = (
        layerscope.record(model),
        torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]),
    )
    outer, inner = (recording, profiler) if starts_within else (profiler, recording)
    with outer, inner:
        model(x)
    assert "aten::mm" in {event.key for event in profiler.key_averages()}
    assert summary_of(recording.profile)["peak_bytes"] is None and "torch.profiler" in warnings_of(recording.profile)
    assert round(tree_of(recording.profile)["0"]["time_ns"] / PRODUCT_NS) == 1


def test_a_repeated_pass():
    profile = layerscope.profile(nn.Sequential(product(), product()), rows(4), **QUICK)
    assert [round(step["time_ns"] / PRODUCT_NS) for step in profile.rows("calls")[1:]] == [1, 1]
    assert round(summary_of(profile)["time_ns"] / PRODUCT_NS) == 2
    assert profile.rows("calls")[0]["live_bytes"] == 2048 + 512


class MadeUpKineto:
    """Each launch starts a kernel of 3 ms, at once or after the one before."""

    def __init__(self):
        self.launches = []

    def launch(self, *_):
        time.sleep(0.002)  # clear of the step's edges
        self.launches.append(time.time_ns())
        time.sleep(0.002)

    def stop(self, file=None):
        events, base, free = [], self.launches[0], 0
        for number, ns in enumerate(self.launches, 1):
            at = (ns - base) / 1000
            common = {"ph": "X", "args": {"correlation": number, "device": 0}}
            events.append(common | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": at, "dur": 5})
            events.append(common | {"cat": "kernel", "name": "made_up", "ts": max(at, free), "dur": 3000})
            free = max(at, free) + 3000
        with open(file, "w") as out:
            json.dump({"baseTimeNanoseconds": base, "traceEvents": events}, out)


def test_kernels_land_on_the_steps_that_launched_them(monkeypatch):
    kineto = MadeUpKineto()
    monkeypatch.setattr(_kernels, "session_for", lambda _: kineto)

    class Launching(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            kineto.launch()
            return x.view_as(x)

        @staticmethod
        def backward(_, gradient):
            kineto.launch()
            kineto.launch()
            return gradient

    model = nn.Sequential(
        product(), Lambda(lambda _, x: Launching.apply(x)), Lambda(lambda _, x: time.sleep(0.02) or x)
    )
    x = rows(4)
    with layerscope.record(model) as recording:
        model(x).backward(x)
    tree = tree_of(recording.profile)
    assert [(tree[path]["kernel_time_ns"], tree[path]["backward_kernel_time_ns"]) for path in "01"] == [
        (0, 0),
        (3_000_000, 6_000_000),
    ]
    assert tree["2"]["idle_time_ns"] == tree["2"]["time_ns"] > 15_000_000
    assert summary_of(recording.profile)["peak_bytes"] > 0


@pytest.mark.filterwarnings("ignore:.*Profiler clears")
@pytest.mark.parametrize(
    ("order", "why"), [("alone", "saw no kernels"), ("within", "was started"), ("around", "was on")]
)
def test_the_real_kineto_starts_stops_and_gives_way(monkeypatch, order, why):
    cpu = torch.profiler.ProfilerActivity.CPU
    monkeypatch.setattr(_kernels, "session_for", lambda _: _kernels.Kineto(cpu))
    model, x = nn.Sequential(product()), rows(1)
    recording, profiler = layerscope.record(model), torch.profiler.profile(activities=[cpu])
    with contextlib.ExitStack() as stack:
        for manager in {"alone": [recording], "within": [recording, profiler], "around": [profiler, recording]}[order]:
            stack.enter_context(manager)
        model(x)
    assert why in warnings_of(recording.profile) and tree_of(recording.profile)["0"]["kernel_time_ns"] is None
    assert round(tree_of(recording.profile)["0"]["time_ns"] / PRODUCT_NS) == 1
    assert order == "alone" or "aten::mm" in {event.key for event in profiler.key_averages()}
