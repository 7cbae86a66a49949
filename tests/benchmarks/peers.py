"""Passes with and without the peers' instruments: peers.py DEVICE

It answers each line `[NAME, FILE, ROUNDS]` of standard input with the nanoseconds of each pass. Both are JSON.
"""

import contextlib
import functools
import json
import sys
import time
import warnings

import models
import torch

DEVICE = torch.device(sys.argv[1])


def synchronize():
    if DEVICE.type == "cuda":
        torch.cuda.synchronize(DEVICE)


def timed(model, x):
    synchronize()
    start = time.perf_counter_ns()
    model(x)
    synchronize()
    return time.perf_counter_ns() - start


@contextlib.contextmanager
def python_hooks(model):
    """A clock reading, or on a GPU an event, before and after each layer."""
    moments = []

    def note(*_):
        if DEVICE.type == "cuda":
            moments.append(torch.cuda.Event(enable_timing=True))
            moments[-1].record()
        else:
            moments.append(time.perf_counter_ns())

    with contextlib.ExitStack() as hooks:
        for layer in model.modules():
            if not any(True for _ in layer.children()):
                hooks.enter_context(layer.register_forward_pre_hook(note))
                hooks.enter_context(layer.register_forward_hook(note))
        yield


@functools.cache
def loaded(name, file):
    return torch.jit.load(file, DEVICE), models.eager(name).to(DEVICE), models.example(name).to(DEVICE)


def measure(name, file, rounds):
    scripted, eager, x = loaded(name, file)
    # Only the pass is timed: starting the profiler and reading its events are not.
    kinds = {
        "scripted": (scripted, contextlib.nullcontext),
        "profiled": (scripted, lambda: torch.profiler.profile(with_modules=True)),
        "eager": (eager, contextlib.nullcontext),
        "hooked": (eager, lambda: python_hooks(eager)),
    }
    times = {kind: [] for kind in kinds}
    for index in range(rounds):
        for kind in reversed(kinds) if index % 2 else kinds:
            model, instrument = kinds[kind]
            with instrument():
                model(x)  # warms the caches, and the instrument
                times[kind].append(timed(model, x))
    return times


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with torch.no_grad(), torch.jit.optimized_execution(False):
        for line in sys.stdin:
            print(json.dumps(measure(*json.loads(line))), flush=True)
