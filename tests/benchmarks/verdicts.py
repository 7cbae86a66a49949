"""How often `compare` raises a false alarm, and how often it misses a change."""

import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile

from catalog import input_text
from figures import Row
from rig import run

TRIALS = 20
SAVED_RUNS = 6
# Works and rests in turn, so that the machine also drifts.
LOAD = """
import random, time
data = bytearray(32 << 20)
while True:
    until = time.monotonic() + random.uniform(0.1, 1)
    while time.monotonic() < until:
        bytes(data)
    time.sleep(random.uniform(0, 0.3))
"""


@contextlib.contextmanager
def other_load():
    processes = [subprocess.Popen([sys.executable, "-c", LOAD]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def compared(rig, *arguments):
    return run(rig.program("layerscope-cli"), "compare", *arguments, "--format", "json").json()


def in_turn(rig, condition):
    options = ("--input", input_text("stack-20"), "--device", rig.device, "--threads", 1)
    same, longer = (
        [compared(rig, rig.model("stack-20"), rig.model(name), *options)[0] for _ in range(TRIALS)]
        for name in ("stack-20", "stack-21")
    )
    alarms = sum(root["verdict"] != "same" for root in same)
    misses = sum(root["verdict"] != "slower" for root in longer)
    change = statistics.median(root["time_change_pct"] for root in longer)
    yield Row(f"False alarms in turn, {condition}", f"{alarms} of {TRIALS}", "≤ 1", alarms <= 1)
    yield Row(
        f"A 5% change missed, {condition}", f"{misses} of {TRIALS}", "≤ 2", misses <= 2, f"found as {change:+.1f}%"
    )


def saved_runs(rig):
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{index}.lsprof" for index in range(SAVED_RUNS)]
        for file in files:
            rig.profile("mobilenet", "--save", file)
        tables = [compared(rig, *pair) for pair in itertools.combinations(files, 2)]
    shares = [100 * statistics.mean(row["verdict"] != "same" for row in table) for table in tables]
    beside = f"{statistics.mean(shares):.1f}% on average over {len(shares)} pairs"
    return Row(
        "Rows called changed in two saved runs of MobileNet", f"{max(shares):.1f}%", "≤ 2%", max(shares) <= 2, beside
    )


def verdicts(rig):
    yield from in_turn(rig, "idle")
    with other_load():
        yield from in_turn(rig, "beside other load")
    yield saved_runs(rig)
