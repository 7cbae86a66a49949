"""Tuning a script, and comparing two in turn. The scripts sleep, so that what a change gains is known."""

import ast
import json
import subprocess
import sys
import textwrap

import pytest
from common import CLI, by, python

PRELUDE = """
import os, random, time, torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
"""
LOADING = """
class Samples(Dataset):
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        {in_worker}
        time.sleep(0.05)
        return torch.rand(8) * random.random()

net = nn.Linear(8, 1)
optimizer = torch.optim.SGD(net.parameters(), 0.1)
for x in DataLoader(Samples(), batch_size=2, shuffle=True):  # loader
    optimizer.zero_grad()
    net(x).square().mean().backward()
    optimizer.step()
    open("model.pt", "w").write("garbage")
"""
BLOCKS = """
net = nn.Sequential(*[nn.Sequential(nn.Linear(32, 512), nn.GELU(), nn.Linear(512, 32)) for _ in range(6)])
optimizer = torch.optim.SGD(net.parameters(), 0.1)  # optimizer
while True:
    optimizer.zero_grad()
    net(torch.rand(512, 32)).square().mean().backward()
    optimizer.step()
"""


def cli(folder, source, *words, code=0):
    (folder / "run.py").write_text(PRELUDE + textwrap.dedent(source))
    done = subprocess.run(
        [CLI, *words, "--python", sys.executable], cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == code, done.stderr
    return done


def tuned(folder, source, *words):
    return json.loads(cli(folder, source, "tune", "run.py", "--format", "json", *words).stdout)


def line_at(folder, source):
    return (folder / "run.py").read_text().splitlines()[int(source.rpartition(":")[2]) - 1]


def test_a_slow_loader_gets_workers_and_the_same_losses_and_no_file_changes(tmp_path):
    (tmp_path / "model.pt").write_text("a week of training")
    best = tuned(tmp_path, LOADING.format(in_worker=""))[0]
    assert best["change"].startswith("workers=") and best["verdict"] == "faster"
    # Workers that went on during the other side's turns would seem far faster than their number allows.
    assert 1.3 < best["speedup"] < 1.5 * int(best["change"].partition("=")[2].partition("+")[0])
    assert best["output_error_pct"] == 0
    assert ast.parse(best["code"]) and line_at(tmp_path, best["source"]).endswith("# loader")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["model.pt", "run.py"]
    assert (tmp_path / "model.pt").read_text() == "a week of training"


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        ("raise ValueError('no workers here')", "ValueError"),
        ("os.kill(os.getppid(), 9)", "SIGKILL"),
        ("time.sleep(1000)", "The trial hung|The time was up"),
        ("return 100 * torch.ones(8)", "alters the losses too much|infinities"),
    ],
)
def test_a_trial_that_goes_wrong_is_a_row_with_its_reason(tmp_path, action, reason):
    source = LOADING.format(in_worker=f"if torch.utils.data.get_worker_info(): {action}")
    done = cli(tmp_path, source, "tune", "run.py", "--format", "json", *["--budget", "25"] * ("sleep" in action))
    assert ("SIGKILL" in done.stderr) == (reason == "SIGKILL")  # and not where tune stopped the trial itself
    rows = json.loads(done.stdout)
    (row,) = (row for row in rows if row["change"].startswith("workers="))
    assert any(words in row["outcome"] for words in reason.split("|")) and row is not rows[0]


def test_a_script_that_fails_by_itself_is_an_error(tmp_path):
    done = cli(tmp_path, "nn.Linear(2, 2)(torch.rand(2))\n1 / 0", "tune", "run.py", code=1)
    assert "The script failed. ZeroDivisionError" in done.stderr


def test_the_code_that_makes_it_fit_gives_the_promised_peak(tmp_path):
    rows = tuned(tmp_path, BLOCKS, "--fit-memory", "10MiB")
    assert by("change", rows)["none"]["fits"] == "no" and rows[0]["fits"] == "yes"
    assert by("change", rows)["checkpoint=*"]["macs_change_pct"] > 10
    row = next(row for row in rows if row["change"].startswith("checkpoint=0"))
    assert row["fits"] == "yes" and row["output_error_pct"] == 0
    assert "far slower" in row["outcome"] if row["low_speedup"] is None else row["low_speedup"] < row["high_speedup"]

    line = line_at(tmp_path, row["source"])
    assert line.endswith("# optimizer")
    pasted = BLOCKS.replace(line, row["code"] + "\n" + line)
    words = ("profile", "run.py", "--memory-limit", "10MiB", "--view", "summary", "--format", "json")
    summary = by("key", json.loads(cli(tmp_path, pasted, *words).stdout))
    assert summary["peak_bytes"]["value"] == pytest.approx(row["peak_bytes"], rel=0.001)


@pytest.mark.parametrize("is_alone", [False, True])
def test_compare_times_an_edit_in_turn(tmp_path, is_alone):
    """A job that cannot run twice at once, as on a GPU that it fills, runs one side after the other."""
    lock = f"import socket; held = socket.socket(socket.AF_UNIX); held.bind('\\0{tmp_path}')\n" * is_alone
    source = lock + BLOCKS + "    time.sleep({})\n"
    (tmp_path / "new.py").write_text(PRELUDE + source.format(0.05))
    text = " ".join(cli(tmp_path, source.format(0.3), "compare", "run.py", "new.py", "--budget", "3").stdout.split())
    assert (
        "The time changed by \N{MINUS SIGN}" in text
        and "interleaved turns: faster." in text
        and "The losses are the same" in text
    )


@pytest.mark.parametrize("change", ["bfloat16", "channels-last", "fused-optimizer", "compile"])
def test_each_change_is_really_made(tmp_path, change):
    source = PRELUDE + textwrap.dedent("""
        torch.compile = lambda function, **_: function  # there may be no compiler
        net = nn.Conv2d(2, 2, 2)
        optimizer = torch.optim.AdamW(net.parameters(), foreach=True)
        for _ in range(2):
            output = net(torch.rand(1, 2, 4, 4))
            output.sum().backward()
            made = {
                "bfloat16": output.dtype == torch.bfloat16 and not torch.is_autocast_enabled("cpu"),
                "channels-last": not output.is_contiguous(),
                "fused-optimizer": optimizer.defaults["fused"],
                "compile": net._compiled_call_impl is not None,
            }
            print("made:", *(name for name, is_made in made.items() if is_made))
            optimizer.step()
    """)
    done = python(tmp_path, "-m", "layerscope", "--trial", json.dumps({"changes": [change]}), "run.py", source=source)
    assert done.stdout.splitlines() == [f"made: {change}"] * 2
