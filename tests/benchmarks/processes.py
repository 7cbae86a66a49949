"""The groups about whole processes: against a torch.profiler script, at ten times the size, and on a large model."""

import functools
import sys

from catalog import TITLES, input_text, input_words
from figures import at_least, at_most, megabytes, ratios, seconds
from rig import HERE, Failure, in_turn, run

WARMUP, PASSES = 3, 10


def durations(runs):
    return [finished.seconds for finished in runs]


def peaks(runs):
    return [finished.peak_bytes for finished in runs]


def check_macs(ours, theirs):
    """That the two did the same job."""
    totals = [sum(row.get("macs") or 0 for row in finished.json()) for finished in (ours, theirs)]
    if totals[0] != round(totals[1]):
        raise Failure(f"Layerscope counted {totals[0]:,} MACs, but the torch.profiler script {totals[1]:,.0f}.")


def process(rig):
    for name, target in (("mobilenet", 4), ("resnet", 2)):
        options = ["--view", "layers", "--warmup", WARMUP, "--iterations", PASSES]
        script = [HERE / "profilerscript.py", rig.model(name), rig.device, WARMUP, PASSES, *input_words(name)]
        actions = functools.partial(rig.profile, name, *options), functools.partial(run, sys.executable, *script)
        # The first round fills the system's file cache and Python's bytecode cache.
        ours, theirs = (runs[1:] for runs in in_turn(5, *actions))
        check_macs(ours[0], theirs[0])
        what = f"File to figures, {TITLES[name]}"
        beside = f"{seconds(durations(ours))} against {seconds(durations(theirs))}"
        yield at_least(f"{what}: times as fast", ratios(durations(theirs), durations(ours)), target, 1, "×", beside)
        beside = f"{megabytes(peaks(ours))} against {megabytes(peaks(theirs))}"
        yield at_most(f"{what}: share of the memory", ratios(peaks(ours), peaks(theirs)), 0.5, 2, "", beside)


# The rounds, and then the model and the timed passes of the smaller and the larger run.
SCALES = {
    "10,000 to 100,000 modules": (2, ("modules-10k", 3), ("modules-100k", 3)),
    "100,000 to 1,000,000 steps": (2, ("steps-100k", 3), ("steps-1m", 3)),
    "100 to 1,000 passes": (2, ("tiny", 100), ("tiny", 1000)),
}


def scaling(rig):
    def cost(name, passes):
        return run(rig.program("layerscope_scale_benchmark"), rig.model(name), rig.device, passes, input_text(name))

    for what, (rounds, *sizes) in SCALES.items():
        runs = in_turn(rounds, *(functools.partial(cost, *size) for size in sizes))
        small, large = ([sum(finished.json()["seconds"].values()) for finished in of_size] for of_size in runs)
        yield at_most(f"{what}: time", ratios(large, small), 12, 1, "×", f"{seconds(small)} to {seconds(large)}")
        small, large = ([finished.json()["bytes"] for finished in of_size] for of_size in runs)
        yield at_most(f"{what}: memory", ratios(large, small), 12, 1, "×", f"{megabytes(small)} to {megabytes(large)}")


def large(rig):
    once = [rig.program("layerscope_pass_benchmark"), rig.model("large"), rig.device, 0, *input_words("large")]
    ours, plain = in_turn(2, lambda: rig.profile("large", "--warmup", 1, "--iterations", 3), lambda: run(*once))
    beside = f"{megabytes(peaks(ours))} against {megabytes(peaks(plain))}"
    yield at_most("Peak memory ÷ one plain run, 2 GB model", ratios(peaks(ours), peaks(plain)), 1.2, 2, "", beside)
