"""What one would write without Layerscope: time, memory and MACs for each layer, from torch.profiler.

profilerscript.py FILE DEVICE WARMUP PASSES DTYPE SIZE...

It is kept lean, to be a hard peer: it reads the raw events and never builds the profiler's own tables.
"""

import bisect
import collections
import json
import math
import re
import sys
import tempfile

import torch


def layer_of(event):
    return ".".join(re.findall(r"(\w+)\(\w+\)::forward", event["args"].get("Module Hierarchy", ""))[1:])


def outermost_operators(events):
    operators = []
    for event in sorted(events, key=lambda event: event["ts"]):
        if not operators or event["ts"] >= operators[-1]["ts"] + operators[-1]["dur"]:
            operators.append(event)
    return operators


def macs_of(event):
    """From the shapes, since with_flops leaves out most of a TorchScript model's convolutions."""
    shapes = event["args"].get("Input Dims")
    if event["name"] in ("aten::addmm", "aten::mm"):
        left, right = shapes[1:3] if event["name"] == "aten::addmm" else shapes[:2]
        return math.prod(left) * right[-1]
    if event["name"] != "aten::convolution":
        return 0
    (batch, _, *sides), weight = shapes[:2]
    settings = zip(sides, weight[2:], *map(json.loads, event["args"]["Concrete Inputs"][3:6]), strict=True)
    outputs = ((side + 2 * pad - gap * (kernel - 1) - 1) // stride + 1 for side, kernel, stride, pad, gap in settings)
    return batch * math.prod(outputs) * math.prod(weight)


def layers_of(profiler, is_gpu):
    # Only the exported trace names the modules.
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profiler.export_chrome_trace(file.name)
        with open(file.name) as trace:
            events = json.load(trace)["traceEvents"]
    aten = [event for event in events if event.get("cat") == "cpu_op" and event["name"].startswith("aten::")]
    operators = outermost_operators(aten)
    starts = [operator["ts"] for operator in operators]
    layers = collections.defaultdict(collections.Counter)

    def figures_at(moment):
        return layers[layer_of(operators[max(bisect.bisect(starts, moment) - 1, 0)])]

    launched = {event["args"]["External id"]: event["ts"] for event in aten}
    for event in aten:
        if macs := macs_of(event):
            figures_at(event["ts"])["macs"] += macs
    for event in events:
        if event["name"] == "[memory]" and event["args"]["Bytes"] > 0:
            figures_at(event["ts"])["bytes"] += event["args"]["Bytes"]
        elif event.get("cat") == "kernel" and event["args"].get("External id") in launched:
            figures_at(launched[event["args"]["External id"]])["us"] += event["dur"]
    for operator in [] if is_gpu else operators:
        layers[layer_of(operator)]["us"] += operator["dur"]
    return layers


def main(file, device, warmup, passes, dtype, *shape):
    torch.set_num_threads(1)
    model = torch.jit.load(file, device).eval()
    x = torch.randn(*map(int, shape), dtype=getattr(torch, dtype), device=device)
    with torch.no_grad(), torch.jit.optimized_execution(False):
        for _ in range(int(warmup)):
            model(x)
        with torch.profiler.profile(with_modules=True, profile_memory=True, record_shapes=True) as profiler:
            for _ in range(int(passes)):
                model(x)
    layers = layers_of(profiler, x.is_cuda)
    rows = [{"path": path} | {key: total / int(passes) for key, total in sums.items()} for path, sums in layers.items()]
    print(json.dumps(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
