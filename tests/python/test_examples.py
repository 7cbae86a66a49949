"""The manual's worked examples and recipes that need no CUDA, run from their own text."""

import csv

from manualpages import Reader

MODEL = """
from torch import nn
def make_model():
    return nn.Sequential(nn.Linear(256, {0}), nn.ReLU(), nn.Linear({0}, 8))
"""


def test_my_training_is_slow(tmp_path):
    reader = Reader(tmp_path).follow("slow-training.md")
    found = reader.command("--stop train.py")
    found.assert_prints_quoted(r"train.py:\d+ runs [\d,]+ small operators|Apply the operators to the whole batch")
    assert f"{reader.source_of('train.py', 'keepdim')} runs" in found.quoted
    reader.command("--view lines").assert_prints_quoted(r"train.py:13 ")
    reader.command("compare").assert_prints_quoted(r"turns: faster|The losses are the same")
    reader.command("tune").assert_prints_quoted(r"fused-optimizer|none")
    assert (tmp_path / "train.html").read_text().lower().startswith("<!doctype html>")


def test_which_layer_costs_most(tmp_path):
    reader = Reader(tmp_path).follow("costliest-layer.md")
    reader.command("--save").assert_prints_quoted(r"float32\[\S+|\S+ GMAC,|822 M")
    assert [line.split()[0] for line in reader.command("--sort").stdout.splitlines()[1:3]] == ["stem.0", "middle.0"]
    with (tmp_path / "layers.csv").open() as file:
        assert max(csv.DictReader(file), key=lambda row: int(row["total_macs"]))["path"] == "middle.0"


def test_the_recipe_for_pytest_guards_a_model(tmp_path):
    reader, pytest = Reader(tmp_path), "python -B -m pytest -q test_budget.py"
    reader.follow("ci.md", "In pytest")
    (tmp_path / "model.py").write_text(MODEL.format(512))
    assert "There was no baseline" in reader.run(pytest, code=1).stdout
    reader.run(pytest)
    (tmp_path / "model.py").write_text(MODEL.format(1024))
    failure = reader.run(pytest, code=1).stdout
    assert "Peak memory changed by +" in failure and "Total MACs changed by +100.0%" in failure
