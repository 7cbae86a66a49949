"""Whether a script or a model file fits, and what its profile then says."""

import csv
import io
import os
import subprocess
import sys
import textwrap

import layerscope
import pytest
import torch
from common import MIB, by, python, summary_of, tree_of, warnings_of
from dryruns import GIB, PRELUDE, WITHOUT_GPU, dry_run, line_of, start

L4_CAPACITY = (22565 - 800) * MIB
TRAINING = """
with torch.device("cuda"):
    model = nn.Sequential(*[nn.Sequential(nn.Linear(1024, 4096), nn.GELU(), nn.Linear(4096, 1024)) for _ in range(3)])
{}
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(8):
    optimizer.zero_grad()
    loss = model(torch.rand(int(os.environ.get("ROWS") or sys.argv[1]), 1024, device="cuda")).mean()  # forward
    loss.backward()
    optimizer.step()
print(torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved())
"""


def cli(folder, *words, code=0):
    command = [os.environ["CUDA_PROGRAMS"] + "/layerscope-cli", *map(str, words)]
    variables = os.environ | WITHOUT_GPU | {"XDG_CACHE_HOME": str(folder.parent / "cache")}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == code, done.stderr
    return done


def table(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.mark.parametrize("settings", ["", "expandable_segments:True"])
def test_the_figures_are_the_allocators_own_and_no_time_is_made_up(tmp_path, settings):
    variables = {"ROWS": "3000", "PYTORCH_ALLOC_CONF": settings}
    profile, done = dry_run(tmp_path, TRAINING.format(""), **variables)
    plain = python(tmp_path, "run.py", LAYERSCOPE_VIRTUAL_GPUS="L4", CUDA_VISIBLE_DEVICES="0", **variables)
    summary = summary_of(profile)
    assert [summary["peak_bytes"], summary["reserved_bytes"]] == list(map(int, plain.stdout.split()))
    parts = [summary[f"reserved_{part}_bytes"] for part in ("tensor", "cache", "fragmented")]
    assert sum(parts) == summary["reserved_bytes"] and parts[0] == summary["peak_bytes"]
    assert (parts[2] == 0) == bool(settings)
    assert (summary["origin"], summary["capacity_bytes"], summary["exact"]) == ("dry_run", L4_CAPACITY, "yes")
    assert done.stderr.split("\n\n")[1].startswith("Verdict  It fits the L4, with 2")
    assert "800 MiB for the CUDA context" in summary["verdict"] and "first 7 iterations" in summary["verdict"]

    first = tree_of(profile)["0.0"]
    assert first["ideal_time_ns"] == round(3000 * 1024 * 4096 / (30.3e12 / 2) * 1e9)
    assert summary["total_ideal_time_ns"] > 2.5 * 6 * first["ideal_time_ns"]
    for view in ("calls", "tree", "layers", "types", "ops", "mixed", "peak", "owners", "ranges", "findings"):
        for row in profile.rows(view):
            assert row["origin"] == "dry_run"
            assert {value for key, value in row.items() if key.endswith("_ns") and key != "ideal_time_ns"} <= {None}
        assert "dry run" in profile.table(view).lower() or view == "findings"
    assert summary["time_ns"] is None


def test_one_that_does_not_fit_names_the_layer_and_the_line(tmp_path):
    profile, done = dry_run(tmp_path, TRAINING.format(""), "--memory-limit", "1GiB", ROWS="32768", code=1)
    summary = summary_of(profile)
    assert (summary["outcome"], summary["capacity_bytes"]) == ("out_of_memory", GIB)
    assert (summary["failed_path"], summary["requested_bytes"]) == ("0.1", 32768 * 4096 * 4)
    assert summary["failed_source"] == line_of(tmp_path, "forward")
    assert f"It does not fit 1.00 GiB of the L4. Out of memory in 0.1 at {summary['failed_source']}" in done.stderr


def test_weights_that_are_too_large_give_a_verdict_before_any_call(tmp_path):
    body = "model = nn.Sequential(*[nn.Linear(32768, 32768, bias=False) for _ in range(5)])\nmodel.cuda()  # moves\n"
    summary = summary_of(dry_run(tmp_path, body, gpu="t 4", code=1)[0])
    assert (summary["outcome"], summary["failed_source"]) == ("out_of_memory", line_of(tmp_path, "moves"))
    assert (summary["param_bytes"], summary["peak_bytes"]) == (20 * GIB, 12 * GIB)


def test_inference_runs_on_until_training_or_a_limit(tmp_path):
    model = "model = nn.Linear(1024, 1024).cuda()\n"
    growing = "with torch.no_grad():\n    for rows in range(1, 31): model(torch.rand(rows * 1024, 1024).cuda())\n"
    summary = summary_of(dry_run(tmp_path, model + growing)[0])
    assert summary["reserved_tensor_bytes"] > 240 * MIB and "inference only" in summary["verdict"]

    training = "optimizer = torch.optim.SGD(model.parameters())\nwhile True:\n"
    training += "    model(torch.rand(8, 1024).cuda()).sum().backward(); optimizer.step()"
    summary = summary_of(dry_run(tmp_path, model + growing + training)[0])
    assert summary["mode"] == "training" and summary["reserved_bytes"] > 240 * MIB

    endless = "with torch.no_grad():\n    while True: model(torch.rand(1, 1024, device='cuda'))"
    assert "limit, after 2,000 iterations" in summary_of(dry_run(tmp_path, model + endless)[0])["verdict"]


def test_what_is_no_verdict_never_passes(tmp_path):
    model = "model = nn.Linear(8, 8).cuda()\nmodel(torch.rand(8).cuda())\n"
    for ending in ("raise ValueError  # ends", "sys.exit(3)  # ends"):
        summary = summary_of(dry_run(tmp_path, model + ending, code=1)[0])
        assert "cannot tell" in summary["verdict"] and summary["failed_source"] == line_of(tmp_path, "ends")
    (tmp_path / "run.py").write_text(PRELUDE + "nn.Linear(8, 8)(torch.rand(8))")
    assert "put nothing on the GPU" in start(tmp_path, "L4", "run.py", code=1).stderr
    caught = "try: torch.empty(2**40, device='cuda')\nexcept torch.OutOfMemoryError: pass"
    assert "caught that error" in warnings_of(dry_run(tmp_path, model + caught)[0])


def test_wrong_usage_says_what_to_do(tmp_path):
    (tmp_path / "run.py").write_text("")
    assert "A100-80GB or A100-80GB-PCIe or A100-40GB" in start(tmp_path, "a100", "run.py", code=2).stderr
    assert "--world-size N" in start(tmp_path, "L4", "run.py", code=2, TORCHELASTIC_RUN_ID="1").stderr
    assert "--dry-run" in python(tmp_path, "-m", "layerscope", "--world-size", "2", "run.py", code=2).stderr


def test_a_rank_of_a_job_for_torchrun(tmp_path):
    job = """
    import torch.distributed as dist
    from torch.distributed.fsdp import fully_shard
    dist.init_process_group(device_id=torch.device("cuda", int(os.environ["LOCAL_RANK"])))
    count, names = torch.ones(1).cuda(), [None] * 64
    dist.all_reduce(count)
    dist.all_gather_object(names, "name")
    dist.barrier(dist.new_group(backend="gloo"))
    assert (count.item(), names[63], torch.cuda.device_count()) == (64, "name", 8)
    """
    weights = 3 * (2 * 1024 * 4096 + 4096 + 1024) * 4
    for wrapping, state in (("model = nn.parallel.DistributedDataParallel(model)", 2), ("fully_shard(model)", 2 / 64)):
        body = TRAINING.format(textwrap.dedent(job) + wrapping)
        summary = summary_of(dry_run(tmp_path, body, "--world-size", "64", ROWS="8")[0])
        assert summary["optimizer_bytes"] == pytest.approx(state * weights, rel=0.01)
        assert summary["verdict"].startswith("Rank 0 of 64 fits") and summary["exact"] == "yes"
        assert summary["capacity_bytes"] == L4_CAPACITY - GIB


def test_sweep_finds_the_largest_batch_of_a_script(tmp_path):
    body = "model = nn.Linear(2**14, 2**14, bias=False, device='cuda').requires_grad_(False)\n"
    (tmp_path / "run.py").write_text(
        PRELUDE + body + "model(torch.empty(int(sys.argv[1]), 2**14, 2**14, device='cuda'))"
    )
    search = ("--python", sys.executable, "--dry-run", "T4", "--vary", "N", "--format", "csv", "--", "{N}")
    done = cli(tmp_path, "sweep", "run.py", *search)
    assert (table(done)[-1]["value"], table(done)[-1]["origin"]) == ("6", "dry_run")  # 1 + 2 N GiB, of 13.9
    assert "the largest N that fits the T4 (13.8 GiB) is 6. At N=7: Out of memory" in done.stderr
    assert done.stderr.count("trackers") == 1 and "Traceback" not in done.stderr


def test_model_files(tmp_path):
    model = torch.nn.Sequential(torch.nn.Linear(1024, 1024, bias=False), torch.nn.ReLU())
    sizes = ({0: torch.export.Dim("rows")},)
    torch.export.save(torch.export.export(model, (torch.rand(8, 1024),), dynamic_shapes=sizes), tmp_path / "model.pt2")
    training = ("--mode", "training", "--optimizer", "adamw", "--save", "run.lsprof")
    assert cli(tmp_path, "profile", "model.pt2", "--dry-run", "l4", *training).stdout.startswith(
        "Verdict  It fits the L4"
    )
    summary = summary_of(layerscope.load(tmp_path / "run.lsprof"))
    assert (summary["origin"], summary["time_ns"], summary["optimizer_bytes"]) == ("dry_run", None, 8 * MIB)
    assert "no times" in cli(tmp_path, "report", "run.lsprof", "--format", "trace", code=2).stderr

    small = ("model.pt2", "--dry-run", "L4", "--memory-limit", "1GiB", "--via", "env", "--remote-cli")
    small += (os.environ["CUDA_PROGRAMS"] + "/layerscope-cli", "--format", "csv", "--input")
    largest = int(table(cli(tmp_path, "sweep", *small, "float32[N,1024]", "--vary", "N"))[-1]["value"])
    assert 0.95 * GIB < 3 * 4096 * largest < GIB
    failed = cli(tmp_path, "profile", *small, f"float32[{largest + 1},1024]", code=1)
    assert "Out of memory" in failed.stderr and "1.00 GiB of the L4" in failed.stderr
    assert by("name", table(cli(tmp_path, "gpus", "--format", "csv")))["L4"]["capacity_bytes"] == str(L4_CAPACITY)
