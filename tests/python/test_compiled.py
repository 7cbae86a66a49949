"""Models under torch.compile. tests/cuda/test_inductor.py has what needs PyTorch 2.16."""

import time

import layerscope
import pytest
import torch
from common import QUICK, by, summary_of, tree_of, warnings_of
from torch import nn


class Breaking(nn.Module):
    def forward(self, x):
        x = x.sin()
        torch._dynamo.graph_break()
        return x.cos()


class Net(nn.Module):
    def __init__(self, middle):
        super().__init__()
        self.block = nn.Sequential(nn.Linear(16, 32), middle, nn.Tanh())
        self.head = nn.Linear(32, 4)

    def forward(self, x):
        return self.head(self.block(x))


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def test_compiling_is_not_the_models_time_and_a_recompile_is_named():
    def slow_backend(graph, _):
        time.sleep(1)
        return graph.forward

    model = torch.compile(Net(nn.ReLU()), backend=slow_backend, dynamic=False)
    start = time.monotonic_ns()
    with layerscope.record(model) as recording:
        model(torch.rand(8, 16))
        model(torch.rand(9, 16))
    assert summary_of(recording.profile)["time_ns"] < time.monotonic_ns() - start - 2e9
    finding = by("kind", recording.profile.rows("findings"))["recompile"]
    assert "1 time" in finding["text"] and "expected 8, actual 9" in finding["text"] and finding["layers"] == "(model)"
    assert "measured as a whole" in warnings_of(recording.profile)
    assert "install_callbacks" not in vars(torch._dynamo.callback_handler)


def test_a_graph_break_names_its_module():
    profile = layerscope.profile(torch.compile(Net(Breaking()), backend="eager"), torch.rand(8, 16), **QUICK)
    findings = by("kind", profile.rows("findings"))
    assert findings["graph_break"]["layers"] == "block.1" and "test_compiled.py:" in findings["graph_break"]["text"]
    assert "recompile" not in findings


def test_a_model_that_was_compiled_before_is_one_layer():
    model, x = torch.compile(Net(nn.ReLU()), backend="eager"), torch.rand(8, 16)
    model(x)
    with layerscope.record(model) as recording:
        model(x)
    assert "compiled before the recording began" in warnings_of(recording.profile)
    assert tree_of(recording.profile)[""]["self_macs"] == 8 * 16 * 32 + 8 * 32 * 4
