"""Traces that torch.profiler writes here and now, against recordings of the same code."""

import gzip
import json
import os
import subprocess

import layerscope
import pytest
import torch
from common import CLI, Lambda, by, mlp, python, ranges_of, summary_of, train, tree_of
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:.*Profiler clears")
EVERYTHING = {"with_stack": True, "record_shapes": True, "profile_memory": True}


def trace_of(folder, action, **options):
    with torch.profiler.profile(**options) as profiler:
        action()
    profiler.export_chrome_trace(str(folder / "trace.json"))
    return folder / "trace.json"


def cli(*words, code=0):
    done = subprocess.run([CLI, *map(str, words)], capture_output=True, text=True, timeout=60)
    assert done.returncode == code, done.stderr
    return done


def test_a_trace_can_be_read_during_a_recording(tmp_path):
    """The parser's library and the extension then allocate from different heaps."""
    trace = trace_of(tmp_path, lambda: train(mlp()), **EVERYTHING)
    with layerscope.record():
        within = layerscope.load(trace)
    assert within.rows("tree") == layerscope.load(trace).rows("tree") != []


MODELS = {
    "grouped": lambda: (nn.Conv2d(4, 8, (3, 2), stride=(2, 1), padding=1, dilation=2, groups=2), (2, 4, 11, 9)),
    "unbatched": lambda: (nn.Conv1d(4, 6, 3, stride=2), (4, 17)),
    "same": lambda: (nn.Conv2d(3, 5, 3, padding="same"), (1, 3, 8, 8)),
    "transposed": lambda: (nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), (2, 4, 5, 5)),
    "volume": lambda: (nn.Conv3d(2, 3, 2), (1, 2, 4, 4, 4)),
    "encoder": lambda: (nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True), (2, 5, 16)),
    "lstm": lambda: (nn.LSTM(6, 7, 2, bidirectional=True), (5, 3, 6)),
    "gru": lambda: (nn.GRU(6, 7), (5, 3, 6)),
    "einsum": lambda: (Lambda(lambda _, x: torch.einsum("bij,bkj->bik", x, x)), (2, 3, 4)),
    "broadcast": lambda: (Lambda(lambda _, x: x.unsqueeze(1) @ x.mT @ x[0, :, 0]), (2, 3, 4)),
}


@pytest.mark.parametrize("name", MODELS)
def test_macs_from_shapes_are_those_of_a_recording(tmp_path, name):
    model, shape = MODELS[name]()

    def step():
        output = model(torch.rand(shape, requires_grad=True))
        (output[0] if isinstance(output, tuple) else output).sum().backward()

    with layerscope.record(model) as recording:
        step()
    found, expected = (
        tree_of(layerscope.load(trace_of(tmp_path, step, **EVERYTHING)))[""],
        tree_of(recording.profile)[""],
    )
    assert (found["macs"], found["backward_macs"]) == (expected["macs"], expected["backward_macs"])
    assert found["macs"] > 0


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_checkpointing_counts_as_the_modules_backward(tmp_path, is_reentrant):
    inner = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    model = Lambda(lambda self, x: checkpoint(self.inner, x, use_reentrant=is_reentrant), inner=inner)
    file = trace_of(tmp_path, lambda: model(torch.rand(2, 4, requires_grad=True)).sum().backward(), **EVERYTHING)
    row = tree_of(layerscope.load(file))["Lambda_0.Sequential_0.Linear_0"]
    assert (row["calls"], row["macs"], row["backward_macs"]) == (1, 32, 96)


def test_a_scheduled_training_loop(tmp_path):
    model = mlp()
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.profiler.schedule(wait=1, warmup=1, active=3, repeat=1)
    handler = torch.profiler.tensorboard_trace_handler(str(tmp_path), use_gzip=True)
    with torch.profiler.profile(schedule=schedule, on_trace_ready=handler, **EVERYTHING) as profiler:
        for x in torch.utils.data.DataLoader(torch.rand(48, 16), batch_size=8):
            optimizer.zero_grad()
            with torch.profiler.record_function("loss"):
                loss = model(x).square().mean()
            loss.backward()
            optimizer.step()
            profiler.step()
    profile = layerscope.load(next(tmp_path.glob("*.gz")))
    assert [row["name"] for row in ranges_of(profile, "iteration")] == ["2", "3", "4"]
    assert [len(ranges_of(profile, kind)) for kind in ("data", "user", "backward", "optimizer")] == [3] * 4
    tree = tree_of(profile)
    first = tree["Sequential_0.Linear_0"]
    assert (first["layer_bytes"], first["macs"], first["backward_macs"]) == (8 * 32 * 4, 4096, 4096)
    assert first["settings"] == "in_features=16, out_features=32, bias=True"
    assert first["params"] is None and first["output_bytes"] is None
    assert tree["(optimizer)"]["type"] == "Adam" and summary_of(profile)["origin"] == "trace"


def test_an_export_has_the_real_starts(tmp_path):
    file = trace_of(tmp_path, lambda: train(mlp(), iterations=2), **EVERYTHING)

    def starts(events, is_wanted):
        found = sorted(event["ts"] for event in events["traceEvents"] if is_wanted(event))
        return found[1] - found[0]

    exported = json.loads(cli("report", file, "--format", "trace").stdout)
    real = starts(json.loads(file.read_text()), lambda event: event["name"] == "nn.Module: Linear_1")
    found = starts(exported, lambda event: event["name"].endswith("Linear_1") and event["cat"] == "forward")
    assert found == pytest.approx(real, abs=1000)  # a short gap goes to the step after it


def test_the_command_line_takes_traces(tmp_path):
    file = trace_of(tmp_path, lambda: train(mlp()), **EVERYTHING)
    packed = tmp_path / "no ending"
    packed.write_bytes(gzip.compress(file.read_bytes()))
    table = cli("report", file, "--view", "tree", "--format", "json", "--save", tmp_path / "run.lsprof").stdout
    for other in (packed, tmp_path / "run.lsprof"):
        assert cli("report", other, "--view", "tree", "--format", "json").stdout == table
    compared = by("path", json.loads(cli("compare", file, tmp_path / "run.lsprof", "--format", "json").stdout))
    assert compared["Sequential_0.Linear_1"]["time_change_pct"] == 0
    assert "report" in cli("profile", file, code=1).stderr
    assert "It has: cpu." in cli("report", file, "--device", "cuda:1", code=2).stderr
    cli("report", file, "--save", file, code=2)
    packed.write_bytes(packed.read_bytes()[:-9])
    assert "is cut off" in cli("report", packed, code=1).stderr


def test_loading_needs_no_pytorch(tmp_path):
    file = trace_of(tmp_path, lambda: train(mlp()))
    source = f"""
        import sys, layerscope
        print(layerscope.load({os.fspath(file)!r}))
        assert "torch" not in sys.modules and "libtorch" not in open("/proc/self/maps").read()
    """
    assert "record_shapes=True" in python(tmp_path, "run.py", source=source).stdout
