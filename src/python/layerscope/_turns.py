"""Times two runs of a script in turn, without a recording, so that whatever slows the machine slows both.

Each side has a process of its own. While one takes its turn, the other is stopped with all that it has started, so
that its DataLoader's workers neither get ahead nor take a processor.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from . import _native, _probe
from ._options import Options
from ._processes import end_without_handlers
from ._protection import start_protected
from ._terminal import TRIAL_MARKER, Terminal

_WARMUP_ITERATIONS = 2
_FEWEST_PAIRS = 6


class _Side:
    def __init__(self, options: Options, side: dict[str, Any], undo: contextlib.ExitStack) -> None:
        scratch = undo.enter_context(tempfile.TemporaryDirectory(prefix="layerscope-", ignore_cleanup_errors=True))
        (their_orders, orders), (answers, their_answers) = os.pipe(), os.pipe()
        os.set_inheritable(their_orders, True)
        os.set_inheritable(their_answers, True)
        trial = json.dumps(side | {"pipes": [their_orders, their_answers]})
        words = ["--trial", trial, "--", side["file"], *options.arguments]
        self._process = start_protected(options, Path(scratch).resolve() / "unused", words, is_own_group=True)
        with contextlib.suppress(OSError):  # unless it has done so itself
            os.setpgid(self._process, self._process)
        undo.callback(self._end)
        os.close(their_orders)
        os.close(their_answers)
        self._orders = undo.enter_context(open(orders, "wb", buffering=0))  # noqa: SIM115
        self._answers = undo.enter_context(open(answers, "rb"))  # noqa: SIM115

    def wait(self) -> int | None:
        """The time of its turn, or None if the script has ended."""
        answer = self._answers.readline().strip()
        os.killpg(self._process, signal.SIGSTOP)
        return int(answer) if answer else None

    def take_turn(self, iterations: int, lead_in: int = 0) -> int | None:
        if lead_in > 0 and self.take_turn(lead_in) is None:
            return None
        with contextlib.suppress(BrokenPipeError):
            self._orders.write(b"%d\n" % iterations)
        os.killpg(self._process, signal.SIGCONT)
        return self.wait()

    def _end(self) -> None:
        os.killpg(self._process, signal.SIGKILL)
        os.waitpid(self._process, 0)


def _together(options: Options, plan: dict[str, Any]) -> list[list[int]]:
    times: list[list[int]] = [[], []]
    with contextlib.ExitStack() as undo:
        sides = [_Side(options, side, undo) for side in plan["sides"]]
        if None in [side.wait() for side in sides]:
            return times
        deadline = time.monotonic() + plan["seconds"]
        iterations = plan["leastIterations"]
        while len(times[0]) < _FEWEST_PAIRS or time.monotonic() < deadline:
            order = ((0, 1), (1, 0))[len(times[0]) % 2]
            turns = {index: sides[index].take_turn(iterations, plan["leadInIterations"]) for index in order}
            if turns[0] is None or turns[1] is None:
                break
            times[0].append(turns[0] // iterations)
            times[1].append(turns[1] // iterations)
            if _native.are_enough_turns(json.dumps(times)):
                break
            iterations *= 2 if min(turns[0], turns[1]) < plan["shortestTurnNs"] and len(times[0]) % 2 == 0 else 1
    return times


def _apart(options: Options, plan: dict[str, Any]) -> list[list[int]]:
    """For a job that the device cannot hold twice."""
    times: list[list[int]] = [[], []]
    for own, side in zip(times, plan["sides"], strict=True):
        with contextlib.ExitStack() as undo:
            running = _Side(options, side, undo)
            is_running = running.wait() is not None
            deadline = time.monotonic() + plan["seconds"] / 2
            while is_running and (len(own) < _FEWEST_PAIRS or time.monotonic() < deadline):
                turn = running.take_turn(plan["leastIterations"])
                is_running = turn is not None
                own += [] if turn is None else [turn // plan["leastIterations"]]
    return [own[: min(map(len, times))] for own in times]


def time_in_turn(options: Options) -> int:
    """Tells each side's nanoseconds for an iteration, turn by turn."""
    assert options.trial is not None
    terminal = Terminal()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    times = (_together if options.trial["isTogether"] else _apart)(options, options.trial)
    terminal.say(json.dumps({"turnsNs": times}), prefix=TRIAL_MARKER)
    return 0


class _Turns:
    """Within a side. It counts the steps of the first optimiser, or without training the calls of the first model."""

    def __init__(self, trial: dict[str, Any]) -> None:
        from torch.optim.optimizer import register_optimizer_step_post_hook

        from ._trial import Trial

        self._orders, self._answers = trial["pipes"]
        self._left = _WARMUP_ITERATIONS
        self._start_ns = time.perf_counter_ns()
        self._optimizer: int | None = None
        Trial(trial["changes"], keeps_losses=False, after_call=None if trial["isTraining"] else self._after_iteration)
        if trial["isTraining"]:
            register_optimizer_step_post_hook(self._after_step)

    def _after_step(self, optimizer: object, args: object, kwargs: object) -> None:
        self._optimizer = self._optimizer or id(optimizer)
        if id(optimizer) == self._optimizer:
            self._after_iteration()

    def _after_iteration(self) -> None:
        self._left -= 1
        if self._left > 0:
            return
        if (cuda := sys.modules["torch"].cuda).is_initialized():
            cuda.synchronize()
        os.write(self._answers, b"%d\n" % (time.perf_counter_ns() - self._start_ns))
        self._left = int(os.read(self._orders, 64) or end_without_handlers())
        self._start_ns = time.perf_counter_ns()


def take_turns(trial: dict[str, Any], execute: Callable[[], None]) -> NoReturn:
    """Runs the script as one side. Its output has been seen already, when it was recorded."""
    silence = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(silence, stream)
    for pipe in trial["pipes"]:
        os.set_inheritable(pipe, False)
    os.register_at_fork(after_in_child=lambda: os.dup2(silence, trial["pipes"][1]))  # or a worker would hold it open

    def begin(_: bool) -> None:
        _Turns(trial)  # its hooks keep it

    _probe.when_torch_is_imported(begin)
    try:
        execute()
    finally:
        end_without_handlers()
