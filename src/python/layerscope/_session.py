"""One recording, from its start to its profile. A failure of ours ends the recording, never the user's code."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from traceback import walk_tb
from typing import Any, ClassVar, TypeVar

import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook

from . import _compat, _native, _probe, _sources
from ._compiler import Compiler
from ._device import Device, accelerators_of
from ._iterations import Choice, choose
from ._labels import Labels
from ._modules import Modules, Tree
from ._optimizers import Optimizers
from ._profile import Profile, as_json
from ._ranks import Rank
from ._workers import Workers

_Session = TypeVar("_Session", bound="Session")


def contained(method: Callable[[_Session, Any], None]) -> Callable[[_Session, Any], None]:
    """For what the recorder calls in the middle of the user's code."""

    @functools.wraps(method)
    def run(session: _Session, argument: Any) -> None:
        try:
            if session.is_open:
                with _compat.without_torch_function():
                    method(session, argument)
        except Exception as error:
            session.abandon(error)

    return run


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def _is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or (
        type(error) is RuntimeError and "can't allocate memory" in str(error)
    )


def outcome_of(error: BaseException | None) -> str:
    if error is None or isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code):
        return "done"
    if any(isinstance(cause, KeyboardInterrupt) for cause in causes_of(error)):
        return "interrupted"
    if any(map(_is_out_of_memory, causes_of(error))):
        return "out_of_memory"
    # An exit code is the script's own message, and says nothing of its iterations.
    return "done" if isinstance(error, SystemExit) else "failed"


class Session:
    """The recorder's listener. See src/python/extension/watch.h."""

    _current: ClassVar[Session | None] = None
    _opening: ClassVar = threading.RLock()

    def __init__(self, memory_limit: int | None = None) -> None:
        self.modules = Modules()
        self.labels = Labels(self.modules)
        self.device = Device(memory_limit)
        self.failure = "The recording was made in another process."
        self.finds_models = True
        self.keeps_limit = False  # once the profile is made
        self.explicit_ends: list[int] = []
        self.rank = Rank()
        self.is_abstract = False  # the model has no data
        self.rates_half_types = False  # the CPU's peak rates are measured for those too
        self.unless_training = ""  # a warning
        self._optimizers = Optimizers(self.labels)
        self._workers = Workers()
        self._undo = contextlib.ExitStack()

    @property
    def is_open(self) -> bool:
        return Session._current is self

    def open(self, is_fresh: bool = False) -> None:
        """The caller closes it, also if this raises."""
        with Session._opening:
            if Session._current is not None:
                Session._current.make_room()
            _probe.attach(is_fresh)
            Session._current = self
            module_call, step = _compat.watched_functions()
            if sys.version_info < (3, 12):  # which inlines that call, whatever the function says
                hook = register_optimizer_step_post_hook(_after_optimizer_step)
                self._undo.callback(hook.remove)
            watched_step = step if sys.version_info >= (3, 12) else None
            _native.open_watch(module_call, watched_step, _compat.set_eval_frame, self, as_json(_sources.folders()))
            self.device.open()
            device = self.device  # a cycle through `self` would keep a model and its copies until the collector runs
            self.compiler = Compiler(self.modules, lambda: device.accelerator is None)
            self._undo.callback(self.compiler.close)

    def open_for_recording(self, is_fresh: bool = False) -> None:
        """As open(), for code that runs once."""
        self.open(is_fresh)
        self.device.note_explicit_waits()
        if self.device.wants_times:
            self._undo.callback(self._workers.close)
            self._workers.watch()

    def make_room(self) -> None:
        raise _native.Error("A recording is already in progress, and only one can run at a time. End it first.")

    def close(self, keeps_limit: bool = False) -> None:
        if self.is_open:
            Session._current = None
            _native.close_watch()
            self.modules.forget_all()
            self.device.close(keeps_limit)
            self._undo.close()

    def abandon(self, error: Exception) -> None:
        self.close()
        self.failure = f"Layerscope has stopped recording, and your code keeps running. {type(error).__name__}: {error}"
        self.warn(self.failure)

    def warn(self, text: str) -> None:
        with contextlib.suppress(RuntimeWarning):  # even where warnings are errors
            warnings.warn(text, RuntimeWarning, stacklevel=4)

    def record(self, models: dict[str | None, nn.Module]) -> None:
        try:
            self.open_for_recording()
            _native.call_own(lambda: self._start_with(models))
        except BaseException:
            self.close()
            raise

    def _start_with(self, models: dict[str | None, nn.Module]) -> None:
        self.finds_models = not models
        with _compat.without_torch_function():
            self.modules.add_given(models)
            self.start()
        _native.listen(False, True, False)

    def note_data(self) -> None:
        """A model on the meta device may get its data before it is called."""
        models = [tree for tree in self.modules.trees if tree.is_model and not tree.is_deleted]
        self.is_abstract = _compat.is_in_fake_mode() or (bool(models) and all(tree.has_no_data() for tree in models))
        _native.set_abstract(self.is_abstract)

    def start(self) -> None:
        self.rank.look()
        self.note_data()
        for tree in self.modules.trees:
            self.device.use(accelerators_of(tree))
        self.device.limit_host()
        if self.device.wants_times:
            _native.start_sampling()
        _native.start()
        self._take_stock()
        self.device.graphs.note_start_of_log()

    def _take_stock(self) -> None:
        self.device.hold_earlier_blocks()
        self._label_modules()
        _native.count_memory()

    def step(self) -> None:
        if self.is_open and not torch.compiler.is_compiling():
            self.explicit_ends.append(_native.mark())

    @contained
    def module_found(self, module: nn.Module) -> None:
        if tree := self.modules.add_found(module, self.finds_models):
            self.follow(tree)

    @contained
    def transform_found(self, module: nn.Module) -> None:
        self.modules.add_found(module, may_be_model=False)

    @contained
    def module_appeared(self, module: nn.Module) -> None:
        """It was called within a known one, which has changed, or has made it for this call."""
        for tree in self.modules.trees:
            if self.modules.place_of(module) is None and self.modules.update(tree):
                self.follow(tree)

    def follow(self, tree: Tree) -> None:
        if tree.is_model and self.is_abstract != tree.has_no_data():
            self.note_data()
        if self.device.use(accelerators_of(tree)):
            self._take_stock()
        else:
            _native.count_memory()  # another thread may have loaded them
            self.labels.weights(tree)
            self.labels.gradients(tree)

    @contained
    def call_began(self, module: nn.Module) -> None:
        """A model may have been moved to its device since the block began."""
        _native.listen(False, False, False)
        self.note_data()
        self.follow_to_device()

    def follow_to_device(self) -> None:
        for tree in self.modules.trees if self.device.accelerator is None else ():
            if accelerators_of(tree):
                self.follow(tree)

    @contained
    def call_ended(self, module: nn.Module) -> None:
        pass

    def optimizer_stepped(self, optimizer: Optimizer) -> None:
        self.device.graphs.now_or_at_each_replay(functools.partial(self.step_has_run, optimizer))

    @contained
    def step_has_run(self, optimizer: Optimizer) -> None:
        self._optimizers.note_step(optimizer)

    def finish(self, error: BaseException | None) -> Profile | None:
        """Ends the recording. None, with a warning, if that fails."""
        if not self.is_open:
            return None
        try:
            _native.end_timeline()
            is_full = _native.fullness() >= 1
            profile = _native.call_own(lambda: self._profile(error))
        except Exception as own:
            self.abandon(own)
            return None
        finally:
            self.close(self.keeps_limit)
        if is_full:
            self.warn("Layerscope stopped recording at its limit on calls. The profile holds the earlier calls.")
        # Never inside the recording, nor where memory is short or the user wants to stop.
        if (
            self.device.accelerator is None
            and not self.is_abstract
            and outcome_of(error) == "done"
            and not (self.keeps_limit and self.device.has_limit)
        ):
            return Profile(_native.with_peak_rates(profile._handle, self.rates_half_types))
        return profile

    def iterations(self) -> tuple[list[int], int]:
        """Their ends, and how many came before the first."""
        if self.explicit_ends:
            return self.explicit_ends, 0
        choice = choose(hasEnded=True)
        self.warn_if_uneven(choice)
        return choice.ends, 0

    def warn_if_uneven(self, choice: Choice) -> None:
        if choice.is_uneven:
            self.device.warnings.append(
                f"The iterations differ: not every {'optimiser steps' if choice.is_training else 'model runs'} "
                "in each. A row that runs in only a few of them shows its mean over all iterations."
            )

    def details(self) -> dict[str, Any]:
        """As a profile's run holds them."""
        return (
            self.device.details()
            | self.rank.details()
            | {
                "threads": torch.get_num_threads(),
                "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
                "warnings": list(self.device.warnings),
            }
        )

    def compiler_details(self) -> dict[str, Any]:
        """See addCompilerDetails() in src/live/recordedprofile.h."""
        why_whole = self.compiler.why_whole() if self.modules.has_compiled else ""
        return {"events": self.compiler.events(), "whyWhole": why_whole}

    def _label_modules(self) -> int:
        """Returns the bytes of the gradients."""
        for tree in self.modules.trees:
            self.labels.weights(tree)
        return self.labels.gradients(*self.modules.trees)

    def _note_changes(self) -> None:
        for tree in self.modules.trees:
            self.modules.update(tree)
            if paths := tree.changes:
                places = ", ".join(paths[:5]) + (f" and {len(paths) - 5:,} more" if len(paths) > 5 else "")
                self.device.warnings.append(
                    f"{tree.name} changed during the recording, at: {places}. Those rows have all the work at their "
                    "paths, and the parameters and settings from the end."
                )

    def _profile(self, error: BaseException | None) -> Profile:
        outcome = outcome_of(error)
        workers = self._workers.reports()
        ends, passed_over = self.iterations()
        with _compat.without_torch_function():
            self.modules.describe_lazy_ones_anew()
            self._note_changes()
            gradient_bytes = max(self._label_modules(), self._optimizers.gradient_bytes())
            self._optimizers.label_state(of_all=outcome == "out_of_memory")
        state_bytes = self._optimizers.state_bytes()
        failed_node = None if outcome == "done" else self._node_that_raised(error)
        has_finished = self.device.wait(is_patient=outcome == "done")
        self.device.kernels.stop(sys.maxsize)
        run = self.details() | {
            "outcome": outcome,
            "warmup": passed_over,
            "gradientBytes": gradient_bytes or -1,
            "optimizerBytes": -1 if state_bytes is None else state_bytes,
            "loaderWorkers": self._workers.count(),
            "processors": len(os.sched_getaffinity(0)),
        }
        run |= _sources.details(location for worker in workers for location, _ in worker["times"])
        ending = {
            "run": run,
            "iterationEnds": ends,
            "firstIteration": passed_over + 1,
            "failedNode": failed_node,
            "unlessTraining": self.unless_training,
            "hasDeviceFinished": has_finished,
            "compiler": self.compiler_details(),
            "deletedRoots": [tree.root for tree in self.modules.trees if tree.is_deleted],
            "workers": workers,
        }
        return Profile(_native.finish(as_json(ending), self.device.kernels.files()))

    def _node_that_raised(self, error: BaseException | None) -> int | None:
        for cause in causes_of(error):
            if (node := self.modules.innermost_in(reversed(list(walk_tb(cause.__traceback__))))) is not None:
                return node
        return None

    @staticmethod
    def leave_to_parent() -> None:
        """In a forked process, such as a DataLoader's worker. Only the parent may touch the device."""
        Session._opening = threading.RLock()
        if Session._current is not None:
            Session._current = None
            _native.stop_sampling()
            _native.listen(False, False, False)


def _after_optimizer_step(optimizer: Optimizer, args: object, kwargs: object) -> None:
    if not torch.compiler.is_compiling():
        _native.optimizer_stepped(optimizer)


os.register_at_fork(after_in_child=Session.leave_to_parent)
