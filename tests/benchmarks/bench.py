"""Measures Layerscope beside its peers, and prints a Markdown table. docs/dev/benchmarking.md has the method."""

import argparse
import sys
import time
from pathlib import Path

from figures import HEADER, markdown
from livecode import launches, live
from passes import overhead, shares
from processes import large, process, scaling
from rig import Failure, Rig, say
from scriptverdicts import scripts
from tracefiles import traces
from verdicts import verdicts
from window import window

GROUPS = {
    group.__name__: group
    for group in (overhead, shares, verdicts, scripts, live, launches, traces, process, scaling, large, window)
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="packaging/quickstart bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)}; all if none is named")
    parser.add_argument("--device", default="auto", help="as layerscope-cli takes it; CUDA where there is one")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--models", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for name in arguments.groups:
        if name not in GROUPS:
            parser.error(f"There is no group {name!r}. Choose from: {', '.join(GROUPS)}.")
    return arguments


def main():
    arguments = parse_arguments()
    rig = Rig(arguments.build, arguments.models or arguments.build, arguments.device)
    lines = [rig.describe(), "", HEADER]
    results = []
    try:
        for name in arguments.groups or GROUPS:
            start = time.perf_counter()
            for row in GROUPS[name](rig):
                lines.append(markdown(row))
                results.append(row.is_met)
            say(f"{name} took {time.perf_counter() - start:.0f} s")
    finally:
        print("\n".join(lines))  # in one piece, and even if a later group fails
    print(f"\n{sum(results)} of {len(results)} targets met.")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
