"""The manual's links lead somewhere, and its Python examples run, given the names that they take for granted."""

import re
import zipfile
from pathlib import Path

import layerscope
import numpy
import pytest
import torch
from common import QUICK, train
from torch import nn

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if section else [""]
        assert section in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], file


class Generating(nn.Sequential):
    def generate(self, prompt):
        return [self(prompt), self(prompt[:1]), self(prompt[:1])]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    shown = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(layerscope.Profile, "show", lambda profile: shown.append(profile))
    monkeypatch.setattr(torch, "compile", lambda model: model)  # which would take most of a minute
    model, x = Generating(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)), torch.rand(8, 16)
    layerscope.profile(model, x, **QUICK).save("run.lsprof")
    names = {"layerscope": layerscope, "torch": torch, "numpy": numpy, "zipfile": zipfile}
    names |= {"model": model, "x": x, "prompt": x, "example_input": x, "loader": [x] * 3, "loss_of": torch.sum}
    names |= {"optimizer": torch.optim.SGD(model.parameters()), "train_some_steps": lambda: train(model)}
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(example, names)
    files = {file.name for file in tmp_path.iterdir()} - {"run.lsprof"}
    assert capsys.readouterr().out or shown or files or len(names["peaks"]) == 3
