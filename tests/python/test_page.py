"""The HTML report, worked with clicks and keys in Firefox."""

import os
import re
import subprocess
import sys
from pathlib import Path

import layerscope
import pytest
import torch
from common import CLI, QUICK, mlp, python
from selenium import webdriver
from selenium.webdriver.common.by import By

ODD_NAME = "</script><img src=x onerror=document.title=1>"
SCRIPT = f"""
import sys, time, torch
from torch import nn
torch.manual_seed(0)
width = int(sys.argv[1])
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(*[nn.Sequential(nn.Linear(64, 64), nn.Tanh()) for _ in range(3)])
        self.odd = type({ODD_NAME!r}, (nn.ReLU,), {{}})()
        self.head = nn.Linear(64, width)
    def forward(self, x):
        return self.head(self.odd(self.blocks(x)))
model = Net()
optimizer = torch.optim.SGD(model.parameters())
for _ in range(20):
    time.sleep(0.03)  # source-secret
    model(torch.rand(512, 64)).square().mean().backward()
    optimizer.step()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Jo Doe") / "my work"
    folder.mkdir()
    for name, width in (("before", 2048), ("run", 4096)):
        words = ("--stop", "--save", f"{name}.lsprof", folder / "run.py", width, "argument-secret")
        python(folder, "-m", "layerscope", *words, source=SCRIPT)
    return folder


@pytest.fixture(scope="module")
def browser():
    programs = Path(sys.executable).parent
    options = webdriver.FirefoxOptions()
    options.binary_location = str(programs / "FirefoxApp" / "firefox")
    options.add_argument("--headless")
    variables = os.environ | {"LD_LIBRARY_PATH": str(programs.parent / "lib")}
    with webdriver.Firefox(options, webdriver.FirefoxService(str(programs / "geckodriver"), env=variables)) as firefox:
        firefox.set_window_size(1280, 900)
        yield firefox


class Page:
    def __init__(self, browser, file):
        self.browser = browser
        self.source = file.read_text()
        browser.get(file.as_uri())

    def all(self, selector):
        return [element for element in self.browser.find_elements(By.CSS_SELECTOR, selector) if element.is_displayed()]

    def texts(self, selector):
        return [element.text for element in self.all(selector)]

    def click(self, selector, start):
        next(element for element in self.all(selector) if element.text.startswith(start)).click()

    def column(self, title):
        return self.texts(f"tbody td:nth-child({self.texts('th').index(title) + 1})")

    def marks(self):
        return [path.get_attribute("d") for path in self.browser.find_elements(By.CSS_SELECTOR, ".marks")]


@pytest.fixture
def page_of(browser, folder):
    def opened(*words):
        subprocess.run([CLI, *words, "-o", "page.html"], cwd=folder, check=True)
        return Page(browser, folder / "page.html")

    return opened


def test_it_shows_the_figures_of_the_text_report(page_of, folder):
    page, profile = page_of("report", "run.lsprof"), layerscope.load(folder / "run.lsprof")
    assert all(figure in str(profile) for figure in page.texts(".tiles b")) and len(page.texts(".tiles b")) == 3
    assert page.texts(".findings > p")[0].startswith(profile.rows("findings")[0]["text"])
    layers = profile.rows("layers", sort="total_time_ns", fold=True)
    assert page.column("Time share") == [f"{row['total_pct']:.1f}%" for row in layers]
    assert page.texts("figcaption b") == ["Layer memory", "Cumulative memory", "Execution time"]
    assert len(page.all("svg .fill")) >= 5
    page.click("[role=tab]", "Lines")
    assert "run.py:17" in page.column("Line")
    page.click("[role=tab]", "Memory")
    assert "8.00 MiB" in page.column("Size")


def test_the_table_sorts_by_amount_and_filters_by_name(page_of):
    page = page_of("report", "run.lsprof")
    page.click("th button", "Total MACs")
    assert page.column("Layer")[:2] == ["head", "blocks.*.0"]
    page.click("th button", "Total MACs")
    assert page.column("Layer")[-2:] == ["blocks.*.0", "head"]
    page.all("input")[0].send_keys("LINEAR bl*.0")
    assert page.column("Layer") == ["blocks.*.0"]
    page.all("input")[0].send_keys(" (")
    assert page.column("Layer") == [] and page.texts(".footer")[0].startswith("0 of")


def test_the_tree_the_table_and_the_charts_are_linked(page_of):
    page = page_of("report", "run.lsprof")
    assert page.marks() == ["", "", ""]
    page.click("tbody td", "head")
    assert page.texts(".node.chosen .name") == ["head Linear"]
    marks = page.marks()
    assert marks[0].count("M") == 2 and marks == [marks[0]] * 3  # forward and backward
    page.click(".name", "blocks")
    # A container has a row too, if a pause happened to fall between its layers.
    related = {text for text in page.texts("tr.related td:first-child") if not text.endswith("(self)")}
    assert related == {"blocks.*.0", "blocks.*.1"}

    page.click("tbody td", "head")
    chart, box = (
        page.all("svg")[2],
        page.browser.execute_script("return document.querySelectorAll('svg')[2].viewBox.baseVal.width"),
    )
    start, end = map(int, re.findall(r"M(\d+) 0V\d+H(\d+)", marks[0])[1])
    page.click("tbody td", "head")
    assert page.marks() == ["", "", ""]
    offset = (((start + end) / 2 + 44) / box - 0.5) * chart.size["width"]
    webdriver.ActionChains(page.browser).move_to_element_with_offset(chart, offset, 0).click().perform()
    assert page.texts(".node.chosen .name") == ["head Linear"]
    assert page.texts(".reading")[0].startswith("head (backward): ")
    page.all("select")[0].send_keys("All")
    assert page.marks()[0].count("M") > 2


def test_names_stay_text_and_nothing_private_is_in_it(page_of, folder):
    page = page_of("report", "run.lsprof")
    assert ODD_NAME in page.column("Type") and not page.browser.find_elements(By.TAG_NAME, "img")
    assert page.browser.title == "run.py"
    assert not re.search(r"secret|Jo.Doe|my work|/tmp/", page.source)
    assert page.browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    page = page_of("report", "run.lsprof", "--with-source", "--view", "lines")
    assert "time.sleep(0.03)  # source-secret" in page.column("Code")
    assert "argument-secret" not in page.source


def test_a_comparison_has_its_verdict_its_table_and_the_baseline_in_the_charts(page_of, folder):
    page = page_of("compare", "before.lsprof", "run.lsprof")
    assert "Peak memory" in page.texts(".verdict")[0]
    assert dict(zip(page.column("Layer"), page.column("MACs ±"), strict=True))["head"] == "+100.0%"
    assert all(line.get_attribute("d") for line in page.browser.find_elements(By.CSS_SELECTOR, ".lines"))
    layerscope.load(folder / "run.lsprof").export(folder / "same.html", baseline=folder / "before.lsprof")
    assert (folder / "same.html").read_text() == page.source


def test_tuning_lists_each_change_with_its_code(browser, tmp_path):
    rows = layerscope.tune(mlp(), torch.rand(8, 16), budget=2, export=tmp_path / "tuning.html")
    page = Page(browser, tmp_path / "tuning.html")
    assert page.column("Change") == [row["change"] for row in rows]
    assert page.column("Code") == [row["code"] for row in rows]
    assert len(page.all("svg")) == 3


def test_a_notebook_shows_the_same_page(browser, tmp_path):
    profile = layerscope.profile(mlp(), torch.rand(8, 16), **QUICK)
    (tmp_path / "cell.html").write_text("<meta charset=utf-8>" + profile._repr_html_())
    profile.export(tmp_path / "page.html")
    page = Page(browser, tmp_path / "cell.html")
    assert page.all("iframe")[0].get_attribute("srcdoc") == (tmp_path / "page.html").read_text()
    browser.switch_to.frame(0)
    assert sorted(page.column("Layer")) == ["0", "1", "2", "3"]


def test_an_export_refuses_what_it_cannot_write(folder):
    profile = layerscope.load(folder / "run.lsprof")
    with pytest.raises(layerscope.UsageError, match="names no format"):
        profile.export(folder / "run.py")
    profile.export(folder / "lines.csv", "lines")
    assert (folder / "lines.csv").read_text().startswith("source,")
