"""The command line of `python -m layerscope`."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from . import _native


@dataclass
class Options:
    target: str  # a script's path, or a module's name
    is_module: bool
    arguments: list[str]
    save: Path
    warmup: int
    iterations: int
    stop: bool
    last: bool
    memory_limit: int | None
    dry_run: str | None  # a GPU's name
    world_size: int | None
    protected_file: str | None  # within a dry run's or a trial's own process: where its profile goes
    trial: dict[str, Any] | None  # see ScriptWorkload in src/launch/scriptworkload.cpp
    for_window: bool  # which shows the progress and the result itself
    in_series: bool  # one of the runs of a sweep or a tuning, which expects some to run out of memory


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"layerscope: {message}\nSee python -m layerscope --help.\n")


def _count(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.strip().isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return read


def _size(text: str) -> int:
    try:
        return _native.parse_size(text)
    except _native.Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _gpu(text: str) -> str:
    try:
        return str(json.loads(_native.plan_dry_run(text, -1, 1))["gpu"])
    except _native.Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


_WITH_VALUE = (
    "--save",
    "--warmup",
    "--iterations",
    "--memory-limit",
    "--dry-run",
    "--world-size",
    "--protected-file",
    "--trial",
)
_LARGEST_WORLD_SIZE = 1_000_000


def _parser() -> _Parser:
    parser = _Parser(
        prog="python -m layerscope",
        usage="%(prog)s [OPTIONS] SCRIPT.py [ITS ARGUMENTS]\n       %(prog)s [OPTIONS] -m MODULE [ITS ARGUMENTS]\n"
        "       %(prog)s doctor",
        description="Runs a PyTorch script as it is, and records the time, memory and MACs of every layer. "
        "An iteration ends after the optimisers' steps, or without any, after each call of the model.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"layerscope {_native.version}")
    add("--save", metavar="FILE", help="default: SCRIPT.lsprof, in the current folder")
    add("--warmup", metavar="N", type=_count(0), default=2, help="warm-up iterations to skip (default: 2)")
    add("--iterations", metavar="N", type=_count(1), default=5, help="iterations to record (default: 5)")
    when = parser.add_mutually_exclusive_group().add_argument
    when("--stop", action="store_true", help="end the script once the profile is saved")
    when("--last", action="store_true", help="keep the last iterations before the script ends or fails")
    add("--memory-limit", metavar="SIZE", type=_size, help="fail as a device of that size would, such as 8GiB")
    add(
        "--dry-run",
        metavar="GPU",
        type=_gpu,
        help="check whether the script fits a GPU, such as L4, without having one",
    )
    add("--world-size", metavar="N", type=_count(1), help="in a dry run: simulate rank 0 of a torchrun job")
    add("--protected-file", help=argparse.SUPPRESS)
    add("--trial", type=json.loads, help=argparse.SUPPRESS)
    add("--for-window", action="store_true", help=argparse.SUPPRESS)
    add("--in-series", action="store_true", help=argparse.SUPPRESS)
    return parser


def parse_options(words: list[str]) -> Options:
    """Ours come first. Whatever follows the script is its own."""
    own = 0
    while own < len(words) and words[own].startswith("-") and words[own] != "--" and not words[own].startswith("-m"):
        own += 2 if words[own] in _WITH_VALUE else 1
    parser = _parser()
    given = parser.parse_args(words[:own])
    if given.world_size is not None and (given.dry_run is None or given.world_size > _LARGEST_WORLD_SIZE):
        parser.error(f"--world-size takes up to {_LARGEST_WORLD_SIZE:,} ranks, and only with --dry-run GPU.")
    if given.dry_run is not None and given.protected_file is None and "TORCHELASTIC_RUN_ID" in os.environ:
        parser.error("A dry run simulates one rank in one process. Leave torchrun out, and give --world-size N.")
    given.stop |= given.dry_run is not None and not given.last
    rest = words[own + 1 :] if words[own : own + 1] == ["--"] else words[own:]
    is_module = words[own : own + 1] != ["--"] and bool(rest) and rest[0].startswith("-m")
    if is_module:
        rest = [*filter(None, [rest[0][2:]]), *rest[1:]]
    if not rest:
        parser.error("No script was given.")
    target, *arguments = rest
    if not is_module and not os.path.exists(target):
        parser.error(f"The script {target!r} does not exist.")
    if not is_module and Path(target).suffix in (".pt", ".pt2", ".pth", ".lsprof", ".ipynb"):
        parser.error(f"{target!r} is not a Python script. layerscope-cli takes models and profiles.")
    name = target.removesuffix(".__main__").rpartition(".")[2] if is_module else Path(os.path.abspath(target)).stem
    # The script may change folders.
    given.save = Path(os.path.abspath(os.path.expanduser(given.save or f"{name}.lsprof")))
    return Options(target, is_module, arguments, **vars(given))
