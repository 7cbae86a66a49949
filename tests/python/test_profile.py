"""layerscope.profile(): one pass of a live module, repeated."""

import collections
import copy
import dataclasses
import json
import pickle
import random
import subprocess
import time
import types

import layerscope
import numpy as np
import pytest
import torch
from common import CLI, QUICK, Lambda, by, bytes_by_kind, mlp, python, same_state, summary_of, tree_of, warnings_of
from torch import nn


def profiled(model, *arguments, **options):
    return layerscope.profile(model, arguments, **QUICK | options)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.convs = nn.ModuleList([nn.Conv2d(3, 3, 3, padding=1, bias=False)])
        self.relu = nn.ReLU()
        self.idle = nn.Linear(2, 2)

    def forward(self, x):
        y = self.relu(self.convs[0](x))
        return self.relu(x + y)


def test_steps_have_paths_settings_lines_and_exact_figures():
    profile = profiled(Residual(), torch.rand(2, 3, 8, 8))
    steps = profile.rows("calls")[1:]
    assert [(s["path"], s["op"]) for s in steps] == [("convs.0", ""), ("relu", ""), ("", "aten::add"), ("relu", "")]
    first = Residual.forward.__code__.co_firstlineno
    assert [s["source"] for s in steps] == [f"{__file__}:{first + line}" for line in (1, 1, 2, 2)]
    assert steps[0]["settings"] == "3, 3, kernel_size=(3, 3), stride=(1, 1), padding=(1, 1), bias=False"
    assert [(s["macs"], s["layer_bytes"]) for s in steps] == [(384 * 27, 1536), (0, 1536), (0, 1536), (0, 1536)]
    tree = tree_of(profile)
    assert [(path, row["calls"]) for path, row in tree.items()] == [
        ("", 1),
        ("convs", 0),
        ("convs.0", 1),
        ("relu", 2),
        ("idle", 0),
    ]
    assert profile.rows("calls")[0]["live_bytes"] == 4 * (81 + 6) + 1536
    assert profile.rows("inputs") == [{"name": "x", "text": "float32[2,3,8,8]", "source": "given"}]
    assert sum(bytes_by_kind(profile).values()) == summary_of(profile)["peak_bytes"]


def test_a_shared_module_counts_under_the_path_that_was_taken():
    shared = nn.Linear(4, 4)
    model = nn.Sequential(nn.Sequential(shared, nn.ReLU(), shared), nn.Sequential(shared))
    tree = tree_of(profiled(model, torch.rand(1, 4)))
    assert [tree[path]["calls"] for path in ("0.0", "0.2", "1.0")] == [1, 1, 1]
    assert tree[""]["params"] == 20


def test_training_counts_the_gradients_that_are_made():
    profile = profiled(mlp(), torch.rand(8, 16), mode="training")
    tree = tree_of(profile)
    assert (tree["0"]["backward_macs"], tree["3"]["backward_macs"]) == (4096, 2 * 1024)
    assert all(tree[path]["backward_time_ns"] > 0 for path in "0123")
    assert summary_of(profile)["gradient_bytes"] == tree[""]["param_bytes"]
    assert "code path" not in warnings_of(profile)


@pytest.mark.parametrize(
    ("layer", "shape", "macs", "backward"),
    [
        (lambda: nn.LSTM(4, 8), (5, 2, 4), 10 * 32 * 12, 2),
        (lambda: nn.Conv1d(2, 3, 3), (1, 2, 7), 15 * 6, 1),
        (
            lambda: Lambda(
                lambda m, x: nn.functional.scaled_dot_product_attention(x * m.w, x * m.w, x * m.w),
                w=nn.Parameter(torch.ones(1)),
            ),
            (2, 3, 5, 8),
            6 * 25 * 16,
            2,
        ),
        (
            lambda: Lambda(lambda m, x: torch.einsum("ij,jk->ik", x, m.w), w=nn.Parameter(torch.ones(3, 4))),
            (2, 3),
            24,
            1,
        ),
        (
            lambda: Lambda(lambda m, x: torch.vmap(lambda row: row @ m.w)(x), w=nn.Parameter(torch.ones(3, 4))),
            (7, 3),
            84,
            1,
        ),
    ],
)
def test_macs_of_both_phases(layer, shape, macs, backward):
    root = profiled(layer(), torch.rand(shape), mode="training").rows("tree")[0]
    assert (root["macs"], root["backward_macs"]) == (macs, backward * macs)


@pytest.mark.filterwarnings("ignore")
def test_quantised_weights_count():
    model = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(16, 8), nn.LSTM(8, 4)))
    tree = tree_of(profiled(model, torch.rand(2, 1, 16)))
    assert (tree["0"]["macs"], tree["0"]["params"], tree["0"]["param_bytes"]) == (256, 136, 128 + 32)
    assert (tree["1"]["macs"], tree["1"]["params"]) == (2 * 16 * 12, 16 * 12 + 32)


def test_time_in_a_parent_is_its_own():
    def forward(self, x):
        x = self.first(x)
        time.sleep(0.02)
        return self.second(x)

    steps = profiled(Lambda(forward, first=nn.ReLU(), second=nn.ReLU()), torch.rand(4)).rows("calls")[1:]
    assert [(s["path"], s["op"]) for s in steps] == [("first", ""), ("", "(between operators)"), ("second", "")]
    assert steps[1]["time_ns"] >= 0.02e9


def test_any_arguments_are_passed_on():
    seen, token = [], object()
    model = Lambda(lambda _, pair, *, then, token: seen.append(token) or then(pair["x"]))
    profile = layerscope.profile(model, {"x": torch.rand(3)}, {"then": torch.sin, "token": token}, **QUICK)
    assert set(seen) == {token}
    assert "aten::sin" in by("op", profile.rows("ops"))


def test_everything_is_left_as_it_was():
    class Cache:
        def __init__(self):
            self.keys = []

    lengths = set()

    def forward(self, ids, x, cache):
        lengths.add(len(cache.keys))
        cache.keys.append(x)
        self.count += 1
        self.scale.data.mul_(2)
        random.random()
        return self.body(x.add_(self.table(ids)) * self.scale)

    model = Lambda(
        forward, body=mlp(), table=nn.Embedding(8, 16, max_norm=0.1), scale=nn.Parameter(torch.ones(1)), count=0
    )
    model.body[2].eval()
    gradient = model.scale.grad = torch.ones(1)
    x, cache, before = torch.rand(8, 16), Cache(), copy.deepcopy(model)
    x_before, states, threads = x.clone(), (torch.get_rng_state(), random.getstate()), torch.get_num_threads()
    profiled(model, torch.arange(8), x, cache, mode="training", threads=2)
    assert same_state(model, before) and torch.equal(x, x_before) and not x.requires_grad
    assert (lengths, cache.keys, model.count) == ({0}, [], 0)
    assert model.scale.grad is gradient and gradient.item() == 1 and model.body[0].weight.grad is None
    assert [layer.training for layer in model.body] == [True, True, False, True]
    assert torch.equal(states[0], torch.get_rng_state()) and states[1] == random.getstate()
    assert torch.get_num_threads() == threads


def test_generators_and_arrays_are_left_as_they_were():
    def make_generators():
        return torch.Generator().manual_seed(1), random.Random(1), np.random.default_rng(1), np.random.RandomState(1)

    def draw(torchs, *others):
        return torch.rand(1, generator=torchs).item(), *(generator.random() for generator in others)

    def forward(self, array, generator):
        draws.add(draw(generator, *self.generators))
        return torch.from_numpy(array).mul_(2)

    (generator, *others), array, draws = make_generators(), np.ones(4), set()
    profiled(Lambda(forward, generators=others, system=random.SystemRandom()), array, generator)
    assert draws == {draw(generator, *others)} == {draw(*make_generators())}
    assert array.tolist() == [1] * 4


@pytest.mark.parametrize("place", ["save_data", "restore"])
def test_ctrl_c_while_saving_or_restoring_loses_no_gradient(monkeypatch, place):
    from layerscope._snapshot import _SavedTensor

    def interrupt_once(_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    def forward(self, x):
        monkeypatch.setattr(_SavedTensor, place, interrupt_once)
        raise ValueError

    model = Lambda(forward, scale=nn.Parameter(torch.ones(1)))
    gradient = model.scale.grad = torch.ones(1)
    if place == "save_data":
        monkeypatch.setattr(_SavedTensor, place, interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        profiled(model, torch.ones(1))
    assert model.scale.grad is gradient


def test_plain_holders_of_state_are_left_as_they_were():
    @dataclasses.dataclass(slots=True)
    class Cache:
        total: torch.Tensor
        length: int = 0
        last: object = dataclasses.field(init=False)

    def forward(self, cache, batch):
        self.counts += 1
        self.options.calls += 1
        cache.length += 1
        cache.last = batch.pop("x")
        return cache.total.add_(cache.last)

    model = Lambda(forward, counts=np.zeros(1), options=types.SimpleNamespace(calls=0))
    cache, batch = Cache(torch.zeros(1)), collections.UserDict(x=torch.ones(1))
    profiled(model, cache, batch)
    assert (model.counts[0], model.options.calls, cache.length, cache.total.item(), list(batch)) == (0, 0, 0, 0, ["x"])
    assert not hasattr(cache, "last")


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_frozen_script_has_no_mode_to_set():
    frozen = torch.jit.freeze(torch.jit.script(nn.Linear(16, 4).eval()))
    assert summary_of(profiled(frozen, torch.rand(8, 16)))["macs"] == 512
    assert not hasattr(frozen, "training")


def test_arguments_that_share_a_block_are_all_put_back():
    array, block = np.ones(4), torch.ones(4, 4)
    arguments = torch.from_numpy(array), torch.from_numpy(array[:1]), block[1:, 1], block[0]
    profiled(Lambda(lambda _, *tensors: [tensor.mul_(2) for tensor in tensors]), *arguments)
    assert array.tolist() == [1] * 4 and torch.equal(block, torch.ones(4, 4))


def test_a_batch_can_be_a_slice_of_a_read_only_file_that_is_larger_than_memory(tmp_path):
    source = """
        import numpy, torch, layerscope
        numpy.memmap("rows", "float32", "w+", shape=(2**30, 16))  # 64 GiB, none of it on the disk
        rows = torch.from_numpy(numpy.memmap("rows", "float32", "r", shape=(2**30, 16)))
        print(layerscope.profile(torch.nn.Linear(16, 4), rows[8:16], iterations=2).rows("tree")[0]["macs"])
    """
    try:
        assert python(tmp_path, "run.py", source=source).stdout == "512\n"
    finally:
        (tmp_path / "rows").unlink(missing_ok=True)


def test_an_arguments_own_graph_survives():
    source = torch.ones(8, 16, requires_grad=True)
    x = source.exp()
    profiled(mlp(), x, mode="training")
    assert source.grad is None
    x.sum().backward()
    assert torch.equal(source.grad, x)


def test_a_model_that_needs_gradients_gets_them():
    def forward(self, x):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(self.energy(x).sum(), x)

    assert summary_of(profiled(Lambda(forward, energy=nn.Linear(3, 1)), torch.rand(2, 3)))["mode"] == "autograd"


def test_the_models_exception_passes_and_nothing_stays_on():
    model = mlp()
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        profiled(model, torch.rand(8, 5))
    assert model.training
    assert summary_of(profiled(model, torch.rand(8, 16)))["macs"] == 5120


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda: layerscope.profile(mlp().state_dict()), "state_dict"),
        (lambda: layerscope.profile(nn.Linear), "make an instance"),
        (lambda: layerscope.profile(mlp(), mode="train"), "inference, autograd, training"),
        (lambda: layerscope.profile(mlp(), iterations=0), "from 1 to"),
        (lambda: layerscope.profile(nn.LazyLinear(2), torch.rand(2)), "lazy"),
        (lambda: profiled(nn.ReLU(), torch.rand(2), mode="training"), "cannot be trained"),
        (lambda: profiled(nn.ReLU(), torch.rand(2)).rows("trees"), "calls, tree"),
        (lambda: profiled(nn.ReLU(), torch.rand(2)).rows("tree", sort="speed"), "no column"),
        (lambda: profiled(nn.ReLU(), torch.rand(2)).rows("tree", top="3"), "type int"),
        (lambda: profiled(nn.ReLU(), torch.rand(2)).rows("tree", steps=(5, 9)), "from 1 to 1"),
        (lambda: layerscope.load("missing.lsprof"), "does not exist"),
    ],
)
def test_misuse_is_explained(misuse, words):
    with pytest.raises((layerscope.Error, TypeError), match=words):
        misuse()


def test_a_saved_profile_is_the_same_everywhere(tmp_path):
    profile = profiled(mlp(), torch.rand(8, 16), mode="training")
    profile.save(tmp_path / "run.lsprof")
    command = [CLI, "report", tmp_path / "run.lsprof", "--view", "mixed", "--format", "json", "--steps", "2..6"]
    assert json.loads(subprocess.check_output(command)) == profile.rows("mixed", steps=(2, 6))
    assert str(pickle.loads(pickle.dumps(profile))) == str(profile)
    assert {row["verdict"] for row in layerscope.compare(profile, tmp_path / "run.lsprof")} == {"same"}
    without_torch = (
        "import sys, layerscope; print(layerscope.load('run.lsprof').rows('tree')[0]['macs'], 'torch' in sys.modules)"
    )
    assert python(tmp_path, "-c", without_torch).stdout == "5120 False\n"


def test_saving_never_replaces_a_model(tmp_path):
    torch.save(mlp().state_dict(), tmp_path / "model.pt")
    with pytest.raises(layerscope.Error, match="model.pt"):
        profiled(nn.ReLU(), torch.rand(2)).save(tmp_path / "model.pt")
    assert "0.weight" in torch.load(tmp_path / "model.pt")


def test_a_notebook_shows_names_as_text(tmp_path):
    model = nn.Sequential()
    model.add_module("<i>$\\bad{$\x1b", nn.Linear(64, 64))
    profile = profiled(model, torch.rand(8, 64))
    assert "u003ci&gt;" in profile._repr_html_() and "<i>" not in profile._repr_html_()
    assert "\x1b" not in str(profile)
    figure = profile.plot()
    assert [axes.get_title("left") for axes in figure.axes] == ["Layer memory", "Cumulative memory", "Execution time"]
    assert figure.axes[0].patches[0].get_height() == 2048
    assert figure.axes[2].texts[0].get_text().startswith("<i>$\\bad{$")
    figure.savefig(tmp_path / "charts.png")


def test_show_starts_the_window_on_the_profile(monkeypatch):
    profile, shown = profiled(nn.Linear(2, 3), torch.rand(2)), []
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(layerscope.Error, match="no display"):
        profile.show()

    start = subprocess.Popen

    def exporting(command, **options):
        """The real window, which exits after it has drawn the file."""
        process = start([*command, "--export-charts", f"{command[1]}.svg"], **options)
        shown.append(process.wait())
        return process

    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setattr(subprocess, "Popen", exporting)
    profile.show()
    assert shown == [0]


def test_a_pause_in_one_pass_adds_no_step():
    calls = []

    def forward(self, x):
        calls.append(None)
        x = self.first(x)
        if len(calls) == pausing:
            time.sleep(0.05)
        return self.second(x)

    model = Lambda(forward, first=nn.Tanh(), second=nn.Tanh())
    for pausing in range(3, 8):  # noqa: B007 (whichever of these are the hooked passes)
        calls.clear()
        steps = layerscope.profile(model, torch.rand(1), warmup=0, iterations=2).rows("calls")
        assert all(step["time_ns"] < 20e6 for step in steps if step["path"] == "" and step["time_ns"])
