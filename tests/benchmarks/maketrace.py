"""Writes a trace of about that many bytes, by repeating a real one: maketrace.py BYTES FILE"""

import re
import sys
import tempfile
import warnings
from pathlib import Path

import models
import torch


def real_trace():
    model, x = models.eager("transformer").train(), models.example("transformer")
    optimizer = torch.optim.AdamW(model.parameters())
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "trace.json")
        with torch.profiler.profile(
            schedule=torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=1),
            on_trace_ready=lambda profiler: profiler.export_chrome_trace(str(file)),
            with_stack=True,
            record_shapes=True,
            profile_memory=True,
        ) as profiler:
            for _ in range(4):
                optimizer.zero_grad()
                model(x).square().mean().backward()
                optimizer.step()
                profiler.step()
        return file.read_text()


def write(size, file):
    """The text stays as Kineto wrote it, but for the times and autograd's numbers."""
    text = real_trace()
    start = text.index("[", text.index('"traceEvents"')) + 1
    end = text.rindex("}", 0, text.rindex("]")) + 1
    parts = re.split(r'("ts": ?|"Sequence number": ?)(\d+)', text[start:end])
    numbers = [int(number) for number in parts[2::3]]
    strides = [10_000_000 if key.startswith('"ts"') else 10_000 for key in parts[1::3]]
    times = [number for number, stride in zip(numbers, strides, strict=True) if stride > 10_000]
    strides = [max(times) - min(times) + 1 if stride > 10_000 else stride for stride in strides]
    with file.open("w") as out:
        out.write(text[:start])
        for copy in range(max(round(size / len(text)), 1)):
            parts[2::3] = [str(number + copy * stride) for number, stride in zip(numbers, strides, strict=True)]
            out.write("," * (copy > 0) + "".join(parts))
        out.write(text[end:])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write(int(sys.argv[1]), Path(sys.argv[2]))
