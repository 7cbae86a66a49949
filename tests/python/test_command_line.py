"""Scripts as the command line's input."""

import json
import subprocess
import sys

import layerscope
import pytest
from common import CLI, TRAINING, summary_of

SCRIPT = (
    TRAINING + "print('arguments', sys.argv[1:])\nwhile True: step(int(sys.argv[-1].split('=')[-1])); optimizer.step()"
)


@pytest.fixture
def cli(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/run.py").write_text(SCRIPT)

    def run(command, *words, code=0):
        words = [CLI, command, "code/run.py", "--python", sys.executable, *words]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == code, done.stderr
        return done

    return run


def test_profile_keeps_the_scripts_output_apart_and_a_good_profile_safe(cli, tmp_path):
    done = cli("profile", "--save", "a.lsprof", "--view", "tree", "--format", "json", "--", "--view", "a b", "2")
    assert json.loads(done.stdout)[0]["macs"] == 2 * 16 * 256
    assert "arguments ['--view', 'a b', '2']" in done.stderr

    done = cli("profile", "--save", "a.lsprof", "--memory-limit", "1MiB", "--", "4096", code=1)
    assert "Out of memory in 0" in done.stderr and "a.previous.lsprof" in done.stderr
    outcomes = [summary_of(layerscope.load(tmp_path / name))["outcome"] for name in ("a.lsprof", "a.previous.lsprof")]
    assert outcomes == ["out_of_memory", "done"]


def test_sweep_puts_each_value_into_the_arguments(cli):
    words = ("--vary", "N=2,8,4096", "--memory-limit", "1MiB", "--format", "json", "--", "--batch={N}")
    small, large, too_large = json.loads(cli("sweep", *words).stdout)
    assert (small["macs"], large["macs"], too_large["outcome"]) == (2 * 4096, 8 * 4096, "out of memory")
    assert large["items_per_s"] == pytest.approx(8e9 / large["time_ns"], rel=0.01)


def test_sweep_finds_the_largest_batch_within_a_budget(cli):
    rows = json.loads(cli("sweep", "--vary", "N", "--fit-memory", "128KiB", "--format", "json", "--", "{N}").stdout)
    assert 128 * 1024 - 4096 < rows[-1]["peak_bytes"] <= 128 * 1024


def test_compare_runs_two_scripts(cli, tmp_path):
    (tmp_path / "wider.py").write_text(SCRIPT.replace("256", "512"))
    assert (
        json.loads(cli("compare", "wider.py", "--budget", "1", "--format", "json", "--", "2").stdout)[0][
            "macs_change_pct"
        ]
        == 100
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["profile", "--mode", "training"], "--mode is for a model file"),
        (["sweep", "--vary", "N=1,2", "--", "N"], "None of the script's arguments has {N}"),
        (["compare", "saved.lsprof"], "only be compared with another"),
    ],
)
def test_wrong_usage_runs_nothing(cli, words, message):
    errors = cli(*words, code=2).stderr
    assert message in errors and "arguments [" not in errors
