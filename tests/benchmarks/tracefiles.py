"""The group about large traces of torch.profiler's."""

import functools
import gzip
import shutil
import sys
import tempfile
from pathlib import Path

from figures import at_least, at_most, megabytes, ratios, seconds
from processes import durations, peaks
from rig import HERE, in_turn, run

BARE_LOAD = "import json, os, sys; json.load(open(sys.argv[1])); os._exit(0)"


def traces(rig):
    with tempfile.TemporaryDirectory(dir=rig.store) as folder:
        small, large, packed = (Path(folder, name) for name in ("small.json", "large.json", "large.json.gz"))
        for file, size in ((small, 10**8), (large, 10**9)):
            run(sys.executable, HERE / "maketrace.py", size, file)
        with large.open("rb") as source, gzip.open(packed, "wb", compresslevel=6) as target:
            shutil.copyfileobj(source, target)
        report = functools.partial(run, rig.program("layerscope-cli"), "report")
        actions = [functools.partial(report, file) for file in (small, large, packed)]
        of_small, ours, of_packed, theirs = in_turn(3, *actions, lambda: run(sys.executable, "-c", BARE_LOAD, large))
        size = large.stat().st_size

    what = "A 1 GB trace, file to table"
    beside = f"{seconds(durations(ours))} against {seconds(durations(theirs))}; gzipped {seconds(durations(of_packed))}"
    yield at_least(
        f"{what}: times as fast as `json.load`", ratios(durations(theirs), durations(ours)), 10, 1, "×", beside
    )
    beside = f"{megabytes(peaks(ours))} against {megabytes(peaks(theirs))}"
    yield at_most(f"{what}: memory ÷ the file's size", [peak / size for peak in peaks(ours)], 0.5, 2, "", beside)
    beside = f"{seconds(durations(of_small))} to {seconds(durations(ours))}"
    yield at_most("0.1 to 1 GB of trace: time", ratios(durations(ours), durations(of_small)), 12, 1, "×", beside)
