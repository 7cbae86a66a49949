"""Models under torch.compile. Kernels find their modules only on PyTorch 2.16, which packaging/check-installs has."""

import time

import layerscope
import pytest
import torch
from common import QUICK, by, python, summary_of, tree_of, warnings_of
from torch import nn
from torch._inductor import debug

needs_provenance = pytest.mark.skipif(not hasattr(debug, "_inductor_kernel_module_fqn"), reason="before PyTorch 2.16")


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
    assert "count as a whole" in warnings_of(recording.profile)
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


SCRIPT = """
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = torch.compile(nn.Sequential(nn.Linear(16, 32), nn.Sequential(nn.GELU(), nn.Tanh()), nn.Linear(32, 4)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(8):
        optimizer.zero_grad()
        loss = model(torch.rand(8, 16)).square().mean()
        loss.backward()
        optimizer.step()
    print(loss.item().hex(), torch._dynamo.utils.counters["inductor"]["fxgraph_cache_miss"])
"""


@needs_provenance
def test_kernels_land_on_their_modules_also_from_the_cache(tmp_path):
    cache = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    loss, _ = python(tmp_path, "run.py", source=SCRIPT, **cache).stdout.split()
    kernels = set(tmp_path.glob("cache/**/*.so"))
    for misses in ("2", "0"):
        assert python(tmp_path, "-m", "layerscope", "run.py", **cache).stdout.split() == [loss, misses]
        profile = layerscope.load(tmp_path / "run.lsprof")
        tree = tree_of(profile)
        assert [(tree[path]["macs"], tree[path]["backward_macs"]) for path in "02"] == [(4096, 4096), (1024, 2048)]
        assert tree["0"]["layer_bytes"] == 8 * 32 * 4
        assert any(step["path"] == "1" and step["settings"] == "1.0, 1.1" for step in profile.rows("calls"))
        assert summary_of(profile)["compiled_owned_pct"] > 90 and "as a whole" not in warnings_of(profile)
    assert set(tmp_path.glob("cache/**/*.so")) == kernels


@needs_provenance
def test_profile_sees_inside_too():
    tree = tree_of(layerscope.profile(torch.compile(Net(nn.ReLU())), torch.rand(8, 16), **QUICK))
    assert (tree["block"]["macs"], tree["head"]["macs"]) == (4096, 1024) and tree["head"]["time_ns"] > 0
