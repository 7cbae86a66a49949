"""Peak rates and tuning for live models."""

import copy
import json
import os
import subprocess
import sys
import time

import layerscope
import pytest
import torch
from common import QUICK, Lambda, by, mlp, python, same_state, summary_of, tree_of
from layerscope import _device
from torch import nn


@pytest.fixture
def no_compiler(monkeypatch):
    def refuse(model):
        raise RuntimeError("no compiler\nand more")

    monkeypatch.setattr(torch, "compile", refuse)


def test_both_ways_have_peak_rates():
    model, x = mlp().eval(), torch.rand(8, 16)
    with layerscope.record(model) as recording:
        model(x)
    for profile in (recording.profile, layerscope.profile(model, x, **QUICK)):
        assert summary_of(profile)["peak_rates"] == "measured"
        assert tree_of(profile)["0"]["ideal_time_ns"] > 0 and tree_of(profile)["0"]["limit"] == "overhead"


def test_the_users_profiler_and_autocast_never_see_the_measuring():
    model, x = nn.Linear(512, 512), torch.rand(1, 512)
    with torch.autocast("cpu"), torch.profiler.profile() as profiler, layerscope.record(model) as recording:
        model(x)
    assert summary_of(recording.profile)["peak_macs_per_s"] > 0
    assert "aten::sum" not in {event.key for event in profiler.key_averages()}


def test_tune_leaves_everything_as_it_was_and_prints_what_it_ran(no_compiler):
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(144, 8), nn.Dropout())
    x = torch.rand(2, 3, 8, 8)
    before, random_state = copy.deepcopy(model), torch.get_rng_state()
    rows = by("change", layerscope.tune(model, x, budget=600))
    assert same_state(before, model) and model.training and x.dtype == torch.float32 and x.is_contiguous()
    assert torch.equal(random_state, torch.get_rng_state()) and torch.get_num_threads() == 1
    assert rows["none"]["speedup"] == 1 and rows["compile"]["outcome"] == "RuntimeError: no compiler"
    assert rows["int8"]["peak_bytes"] < rows["none"]["peak_bytes"]
    expected = model.eval()(x)
    for change in ("channels-last", "bfloat16", "int8"):
        names = {"torch": torch, "model": copy.deepcopy(model), "x": x}
        exec(rows[change]["code"], names)
        error = (names["model"](names["x"]) - expected).norm() / expected.norm()
        assert rows[change]["output_error_pct"] == pytest.approx(100 * error.item(), abs=1e-3)


def test_a_compile_that_outlasts_the_budget_ends_the_tuning(monkeypatch):
    compiles = []

    def slowly(model):
        compiles.append(model)
        time.sleep(6)
        return model

    monkeypatch.setattr(torch, "compile", slowly)
    rows = by("change", layerscope.tune(mlp(), torch.rand(8, 16), budget=5))
    assert rows["compile"]["outcome"].startswith("The time was up") and len(compiles) <= 1


def test_the_models_own_failure_passes_through():
    with pytest.raises(ZeroDivisionError):
        layerscope.tune(Lambda(lambda self, x: 1 / 0), torch.rand(1))
    with pytest.raises(layerscope.Error, match="budget"):
        layerscope.tune(mlp(), torch.rand(8, 16), budget=0)


def test_the_code_converts_tensors_in_containers(no_compiler):
    model = Lambda(lambda self, x: self.fc(x["image"][x["rows"]]), fc=nn.Linear(16, 4))
    x = {"image": torch.rand(8, 16), "rows": torch.tensor([1, 3])}
    names = {"torch": torch, "model": model, "x": x}
    exec(by("change", layerscope.tune(model, (x,), budget=600))["bfloat16"]["code"], names)
    assert names["model"](names["x"]).dtype == torch.bfloat16


def test_a_pause_in_python_is_no_overhead_of_calls():
    model = Lambda(lambda self, x: (self.fc(x), time.sleep(0.5), self.fc(x)), fc=nn.Linear(4, 4))
    with layerscope.record(model) as recording:
        model(torch.rand(4))
    assert not any("small call" in row["text"] for row in recording.profile.rows("findings"))


@pytest.mark.parametrize(("precision", "use"), [("highest", "convolutions only"), ("high", "on")])
def test_tf32_is_read_from_pytorch(precision, use):
    try:
        torch.set_float32_matmul_precision(precision)
        assert _device._tf32_use() == use
    finally:
        torch.set_float32_matmul_precision("highest")


def test_only_the_first_run_on_a_machine_measures_its_rates(tmp_path):
    code = (
        "import layerscope, torch; torch.set_num_threads(1)\n"
        "profile = layerscope.profile(torch.nn.Linear(64, 64), torch.rand(8, 64), iterations=2)\n"
        "print(profile.rows('tree')[0]['ideal_time_ns'])"
    )

    def ideal_ns():
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        return int(subprocess.check_output([sys.executable, "-c", code], env=environment))

    # A rate from a busy moment is not kept.
    before = next((ns for ns in (ideal_ns() for _ in range(20)) if list(tmp_path.glob("layerscope/rates/*.json"))), 0)
    if not before:
        pytest.skip("The machine was never quiet.")
    [file] = tmp_path.glob("layerscope/rates/*.json")
    file.write_text(json.dumps({key: [rate / 1e4, at] for key, (rate, at) in json.loads(file.read_text()).items()}))
    assert ideal_ns() > 100 * before


@pytest.mark.skipif(not 2 <= os.cpu_count() <= 8, reason="It needs a few processors, half of which it keeps busy.")
def test_a_rate_is_not_kept_while_other_processors_are_busy(tmp_path):
    loop = [sys.executable, "-c", "import os; os.nice(19)\nwhile True: pass"]
    loops = [subprocess.Popen(loop) for _ in range(os.cpu_count() // 2)]
    code = (
        "import layerscope, torch; layerscope.profile(torch.nn.Linear(8192, 4096), torch.rand(1, 8192), iterations=2)"
    )
    try:
        python(tmp_path, "-c", code, XDG_CACHE_HOME=str(tmp_path))
    finally:
        for process in loops:
            process.kill()
            process.wait()
    assert not any("product" in file.read_text() for file in tmp_path.glob("layerscope/rates/*.json"))
