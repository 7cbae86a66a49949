"""Cost by line and function, and the findings that name a line."""

import json
import os
import sys
import textwrap
import threading
import time
import zipfile

import layerscope
import pytest
import torch
from common import QUICK, by, python, summary_of
from torch import nn

PRELUDE = """
import json, signal, sys, time, torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
model = nn.Sequential(nn.Linear(16, 256), nn.Tanh(), nn.Linear(256, 8))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
def train(x=None):
    optimizer.zero_grad()
    output = model(torch.rand(4, 16) if x is None else x)  # forward
    output.sum().backward()
    optimizer.step()
    return output
"""
LOADER = """
class Items(Dataset):
    def __len__(self):
        return 1000
    def __getitem__(self, index):
        time.sleep(0.02)  # decode
        return torch.rand(16)
if __name__ == "__main__":
    for x in DataLoader(Items(), 4, {}):
        train(x)
"""


class Run:
    def __init__(self, folder, body, *options, **variables):
        self.source = PRELUDE + textwrap.dedent(body)
        self.done = python(folder, "-m", "layerscope", *options, "run.py", source=self.source, **variables)
        self.profile = layerscope.load(folder / "run.lsprof")

    def place(self, tag):
        lines = self.source.splitlines()
        return f"run.py:{1 + next(number for number, line in enumerate(lines) if line.endswith('# ' + tag))}"

    def line(self, tag):
        return next(row for row in self.profile.rows("lines") if row["source"].endswith(self.place(tag)))

    def finding(self, kind, tag):
        rows = self.profile.rows("findings")
        return next(row for row in rows if row["kind"] == kind and row["source"].endswith(self.place(tag)))


def here():
    return f"{__file__}:{sys._getframe(1).f_lineno}"


def findings_of(profile):
    return by("kind", profile.rows("findings"))


def test_every_moment_and_every_byte_lands_on_a_line(tmp_path):
    body = """
        while True:
            train()
            time.sleep(0.05), "a-made-up-secret"  # sleep
        """
    run = Run(tmp_path, body, "--stop")
    lines, summary = run.profile.rows("lines"), summary_of(run.profile)
    assert sum(row["total_time_ns"] for row in lines) == pytest.approx(summary["time_ns"], abs=len(lines))
    assert sum(row["held_bytes"] for row in lines) == summary["peak_bytes"]
    assert run.line("sleep")["total_time_ns"] > 45e6 and run.line("sleep")["operators"] == 0
    assert run.line("forward")["total_macs"] == summary["total_macs"] == 4 * (2 * 16 * 256 + 3 * 256 * 8)
    assert run.line("forward")["function"] == "train" and run.line("forward")["syncs"] is None
    assert "outside PyTorch's operators" in run.finding("hot_line", "sleep")["text"]
    with zipfile.ZipFile(tmp_path / "run.lsprof") as archive:
        assert not any(b"made-up-secret" in archive.read(name) for name in archive.namelist())


def test_plain_python_of_a_few_milliseconds_is_not_blamed_on_the_next_operator(tmp_path):
    body = """
        def busy():
            end = time.thread_time() + 0.003
            while time.thread_time() < end: pass  # busy
        before = sys.getswitchinterval()
        for _ in range(12):
            for _ in range(10):
                busy()
                torch.zeros(1)  # next
            train()
        print(sys.getswitchinterval() == before)
        """
    run = Run(tmp_path, body)
    assert run.line("busy")["total_time_ns"] > 3 * run.line("next")["total_time_ns"]
    assert run.done.stdout.splitlines()[-1] == "True"


def test_a_library_that_runs_everything_is_told_by_function(tmp_path):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "trainer.py").write_text(
        "import time\nclass Trainer:\n def log(self):\n  time.sleep(0.05)\n"
        " def train(self, model, optimizer, x):\n  while True:\n"
        "   model(x).sum().backward(); optimizer.step(); self.log()\n"
    )
    body = "import trainer\ntrainer.Trainer().train(model, optimizer, torch.rand(4, 16))  # all"
    run = Run(tmp_path, body, "--stop", PYTHONPATH=os.pathsep.join([os.environ["PYTHONPATH"], str(library)]))
    assert run.line("all")["total_pct"] == pytest.approx(100)
    functions = by("function", run.profile.rows("functions"))
    assert functions["Trainer.log"]["total_time_ns"] > 45e6 and functions["Trainer.train"]["total_macs"] > 0
    assert "in Trainer.log" in run.finding("hot_line", "all")["text"]


@pytest.mark.parametrize(
    ("settings", "count"), [("", 0), ("num_workers=1", 1), ("num_workers=1, multiprocessing_context='spawn'", 1)]
)
def test_the_loader_names_its_costliest_line(tmp_path, settings, count):
    (tmp_path / "temporary").mkdir()
    run = Run(tmp_path, LOADER.format(settings), "--stop", TMPDIR=str(tmp_path / "temporary"))
    assert f"with num_workers={count}." in run.finding("data_wait", "decode")["text"]
    assert run.profile.rows("loader")[0]["function"] == "Items.__getitem__"
    assert "child processes" not in run.done.stderr and not list((tmp_path / "temporary").glob("layerscope*"))


def test_an_installed_transform_is_named_by_the_line_that_makes_it(tmp_path):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "augment.py").write_text("import time\nclass Blur:\n def __call__(self):\n  time.sleep(0.02)\n")
    body = "import augment\nblur = augment.Blur()  # blur" + LOADER.format("num_workers=1")
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(library)])
    run = Run(tmp_path, body.replace("time.sleep(0.02)", "blur()"), "--stop", PYTHONPATH=path)
    assert "The costliest part is Blur at" in run.finding("data_wait", "blur")["text"]


def test_workers_from_before_the_recording_are_not_guessed_at():
    def slowly(items):
        time.sleep(0.05)
        return torch.stack(items)

    model = nn.Linear(4, 4)
    batches = iter(torch.utils.data.DataLoader([torch.ones(4)] * 8, num_workers=1, collate_fn=slowly))
    with layerscope.record(model) as recording:
        for _ in range(6):
            model(next(batches))
    text = findings_of(recording.profile)["data_wait"]["text"]
    assert "num_workers=1" in text and "started before the recording" in text


@pytest.mark.parametrize(
    ("loop", "advice"),
    [
        ("for old, new in pairs: old.lerp_(new, 0.1)", "torch._foreach_lerp_"),
        ("for old, new in pairs: old.add_(new)", "torch._foreach_add_"),
        ("for index in range(2000): rows[index].sum()", "the whole batch"),
        ("for old, _ in pairs: old.item()", "tolist()"),
        ("[row.sum() for row in rows.repeat(2, 1)[2:]]", "the whole batch"),
        ("for old, _ in pairs: old.sin()\nrows.lerp_(rows, 0.1)", "one larger tensor"),
    ],
)
def test_a_loop_of_small_operators_is_told_what_to_write(loop, advice):
    model, names = nn.Linear(4, 4), {"pairs": [(torch.ones(1), torch.ones(1))] * 4000, "rows": torch.ones(2000, 4)}
    with layerscope.record(model) as recording:
        model(torch.ones(4))
        exec(compile(loop, "loop.py", "exec"), names)
    finding = findings_of(recording.profile)["hot_line"]
    assert finding["text"].startswith("loop.py:1 runs 4,00") and advice in finding["action"]


@pytest.mark.parametrize("model", [nn.Sequential(nn.Linear(256, 4)), nn.Linear(256, 4)], ids=["parent", "leaf"])
def test_the_tree_and_the_layers_both_give_a_dataset_to_the_loader(model):
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(torch.ones(4096, 256)), batch_size=1024)
    with layerscope.record(model) as recording:
        for (x,) in loader:
            model(x)
            recording.step()
    tree, layers = (
        {row["path"]: row["held_bytes"] for row in recording.profile.rows(view)} for view in ("tree", "layers")
    )
    assert tree["(data)"] >= 4 * 2**20
    assert all(tree[path] == size for path, size in layers.items() if path)


def test_a_layer_that_is_called_often_is_no_loop():
    model = nn.Linear(4, 4)
    with layerscope.record(model) as recording, torch.no_grad():
        for x in [torch.ones(4)] * 2000:
            model(x)
        recording.step()
    assert "small operators" not in findings_of(recording.profile).get("hot_line", {"text": ""})["text"]


def test_a_hook_has_its_own_line():
    model, lines = nn.Sequential(nn.Linear(4, 4)), []
    model[0].register_forward_hook(lambda _, __, output: lines.append(here()) or output.abs())
    with layerscope.record(model) as recording:
        model(torch.ones(4))
    assert by("source", recording.profile.rows("lines"))[lines[0]]["operators"] == 1


def test_repeated_passes_have_lines_too():
    places = []

    class Net(nn.Linear):
        def forward(self, x):
            _, x = places.append(here()), x @ self.weight
            return x.relu()

    model = Net(8, 8)
    profile = layerscope.profile(model, torch.ones(2, 8), **QUICK)
    lines = by("source", profile.rows("lines"))
    assert (lines[places[0]]["total_macs"], lines[places[0]]["function"]) == (128, "Net.forward")
    assert sum(row["total_pct"] for row in lines.values()) == pytest.approx(100, abs=0.1)
    assert lines[places[0]]["code"] == "_, x = places.append(here()), x @ self.weight"


def test_a_leak_names_the_line_that_made_it():
    model, kept = nn.Linear(4, 4), []
    with layerscope.record(model) as recording:
        for _ in range(5):
            model(torch.ones(4))
            line, _ = here(), kept.append(torch.ones(4096))
            recording.step()
    assert findings_of(recording.profile)["growth"]["source"] == line


def test_logits_that_set_the_peak_are_named():
    model, labels = nn.Linear(8, 4000), torch.zeros(512, dtype=torch.int64)
    with layerscope.record(model) as recording:
        line, _ = here(), nn.functional.cross_entropy(model(torch.ones(512, 8)), labels).backward()
    finding = findings_of(recording.profile)["logits"]
    assert finding["source"] == line and finding["gain_bytes"] % (512 * 4000 * 4) == 0 and "512×4000" in finding["text"]


@pytest.mark.parametrize(("dtype", "gain"), [(torch.float32, 2 * 4096 * 2048), (torch.bfloat16, None)])
def test_frozen_weights_are_told_to_be_narrower(dtype, gain):
    model = nn.Sequential(nn.Linear(4096, 2048, bias=False).requires_grad_(False), nn.Linear(2048, 2)).to(dtype)
    with layerscope.record(model) as recording:
        model(torch.ones(4096, dtype=dtype)).sum().backward()
    assert findings_of(recording.profile).get("frozen_weights", {}).get("gain_bytes") == gain


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_code_is_shown_only_while_its_file_is_unchanged(tmp_path, encoding, newline):
    script = tmp_path / "run.py"
    script.write_text(
        "import torch; torch.nn.Linear(2, 2)(torch.ones(2))\ntorch.ones(2)  # é\n", encoding, newline=newline
    )
    python(tmp_path, "-m", "layerscope", "run.py")

    def code():
        rows = layerscope.load(tmp_path / "run.lsprof").rows("lines", values="total")
        return {row["code"] for row in rows if row["source"]}

    assert code() == {"import torch; torch.nn.Linear(2, 2)(torch.ones(2))", "torch.ones(2)  # é"}
    script.write_bytes(script.read_bytes().replace(b"ones", b"rand"))
    assert code() == {""}


def test_a_file_that_was_saved_after_it_was_loaded_shows_no_code(tmp_path):
    body = """
        time.sleep(0.05)
        text = open(__file__).read()
        open(__file__, "w").write("# A new first line." + chr(10) + text)
        while True:
            train()
        """
    assert Run(tmp_path, body, "--stop").line("forward")["code"] == ""


def test_the_programs_signals_timers_and_trace_functions_stay_its_own(tmp_path):
    body = """
        ticks, traced = [], []
        signal.signal(signal.SIGALRM, lambda *_: ticks.append(1))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        def tracer(frame, event, _):
            traced.append(frame.f_code.co_name)
        sys.settrace(tracer)
        for _ in range(4):
            train()
            time.sleep(0.03)  # sleep
        print(json.dumps([len(ticks) > 3, traced.count("train"), sys.gettrace() is tracer, sys.getprofile()]))
        signal.setitimer(signal.ITIMER_REAL, 0)
        """
    run = Run(tmp_path, body)
    assert json.loads(run.done.stdout) == [True, 4, True, None] and run.line("sleep")["total_time_ns"] > 15e6


def test_no_thread_is_left_behind():
    def names():
        return [open(f"/proc/self/task/{task}/comm").read().strip() for task in os.listdir("/proc/self/task")]  # noqa: SIM115

    model, count = nn.Linear(4, 4), threading.active_count()
    with layerscope.record(model):
        model(torch.ones(4))
        time.sleep(0.05)
        assert "layerscope-line" in names() and threading.active_count() == count
    time.sleep(0.05)
    assert "layerscope-line" not in names()
