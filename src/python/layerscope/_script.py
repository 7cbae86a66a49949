"""Runs a script as `python` would, with a recording around it."""

from __future__ import annotations

import atexit
import builtins
import contextlib
import io
import os
import pkgutil
import runpy
import sys
import threading
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native, _probe
from ._options import Options, parse_options
from ._processes import Children, end_without_handlers
from ._profile import as_json
from ._saving import save
from ._terminal import TRIAL_MARKER, Terminal
from ._termination import Termination

if TYPE_CHECKING:
    from ._scriptsession import Earlier, ScriptSession
    from ._trial import Trial

_ONLY_INFERENCE = (
    "The script was stopped before any optimiser step, so this is a profile of inference. If it goes on to train, "
    "run it to its end: with --last, or under the window's settings button."
)


def _execute(options: Options) -> None:
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    sys.modules["__main__"] = main
    sys.argv[:] = ["-m" if options.is_module else options.target, *options.arguments]
    run_as_main = vars(runpy)["_run_module_as_main"]  # what `python -m` itself calls
    if options.is_module:
        run_as_main(options.target)
        return
    file = os.path.join(os.getcwd(), options.target)
    is_package = pkgutil.get_importer(file) is not None  # a folder or a zip archive
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = file if is_package else os.path.dirname(os.path.realpath(file))
    if is_package:
        run_as_main("__main__", alter_argv=False)
        return
    vars(main).update(__file__=file, __cached__=None, __loader__=SourceFileLoader("__main__", file))
    with io.open_code(file) as source:
        code = compile(source.read(), file, "exec", dont_inherit=True)
    exec(code, vars(main))


def _show(error: BaseException) -> None:
    """As Python would, and so without our frames."""
    traceback = error.__traceback__
    while traceback is not None and traceback.tb_frame.f_code.co_filename == __file__:
        traceback = traceback.tb_next
    sys.excepthook(type(error), error.with_traceback(traceback), traceback)


class _Run:
    """Owns one script's recordings. One of inference is followed by another, in case the script goes on to train."""

    def __init__(self, options: Options) -> None:
        self.terminal = Terminal()
        self._options = options
        self._process = os.getpid()
        self._children = Children()
        self._termination: Termination | None = None
        self._session: ScriptSession | None = None
        self._trial: Trial | None = None
        self._has_recorded = False
        self._last_words = ""  # for the very end of the terminal's output
        if options.last:
            self._save_at_sigterm()

    def watch(self, is_fresh: bool, earlier: Earlier | None = None) -> None:
        from ._scriptsession import ScriptSession

        if os.getpid() == self._process:
            is_dry = self._options.dry_run is not None
            self._session = self._dry_session(is_fresh) if is_dry else ScriptSession(self._options, self, earlier)
            self._session.wait_for_modules(is_fresh)
            if self._options.trial is not None and self._trial is None:
                from ._trial import Trial

                self._trial = Trial(self._options.trial["changes"], keeps_losses=not is_dry)
            self._session.rates_half_types = self._trial is not None and not self._trial.changes

    def _dry_session(self, is_fresh: bool) -> ScriptSession:
        from ._drysession import DrySession

        try:
            return DrySession(self._options, self, is_fresh)
        except _native.Error as error:  # the script must not run on anything else
            self.terminal.say(str(error))
            end_without_handlers()

    def has_begun(self, session: ScriptSession) -> None:
        if session.rank.number is not None and self._termination is None:
            self._save_at_sigterm()

    def is_complete(self, session: ScriptSession) -> None:
        from ._scriptsession import Earlier

        if self._options.stop and self._options.dry_run is None:
            session.unless_training = _ONLY_INFERENCE
        self._save(None)
        if self._options.stop:
            end_without_handlers()
        if not session.choice.is_training and not self._options.last:
            model_bytes = max(session.choice.model_bytes, session.earlier.model_bytes if session.earlier else 0)
            self.watch(False, Earlier(model_bytes, session.had_gradients or session.earlier is not None))

    def make_room(self) -> None:
        if self._session is not None and (self._session.has_started or not self._has_recorded):
            self.terminal.say("The script uses Layerscope itself, so this recording of it ends here.")
        self._save(None)
        self._has_recorded = True

    def end(self, error: BaseException | None) -> None:
        session = self._session
        was_recording = session is not None and session.is_open and session.has_started
        if os.getpid() == self._process:
            self._save(error, speaks=False)  # the traceback comes first
        is_out_of_memory = type(error).__name__ == "OutOfMemoryError"
        is_result = is_out_of_memory and self._options.in_series and was_recording
        if error is not None and not isinstance(error, SystemExit) and not is_result:
            _show(error)
        if os.getpid() != self._process:
            return
        if not self._has_recorded and not (session and session.has_started):
            self.terminal.say(self._children.warning())
            self.terminal.say("No PyTorch module was called in this process, so there is no profile.")
            return
        self._speak()
        if is_out_of_memory and not was_recording:
            self.terminal.say("Memory ran out after the recording had ended. To see why, run it again with --last.")

    def _save_at_sigterm(self) -> None:
        self._termination = Termination(lambda: self._save(KeyboardInterrupt()))

    def _save(self, error: BaseException | None, speaks: bool = True) -> None:
        """Ends the recording. An earlier file stays if nothing was recorded, or nothing better."""
        session = self._session
        if session is None or not session.is_open:
            return
        if not session.has_started:
            session.start_at_end(error)
        if not session.has_started:
            return session.close(keeps_limit=session.keeps_limit)
        termination, self._termination = self._termination, None
        with contextlib.nullcontext() if termination is None else termination.put_off():
            if (children := self._children.warning()) and not session.choice.is_training:
                session.device.warnings.append(children)
            profile = session.finish(error)
            self._has_recorded = True
            if profile is None or not (_native.outcome(profile._handle) or _outdoes_earlier(session)):
                return
            if self._trial is not None:
                self.terminal.say(as_json({"facts": self._trial.facts(error)}), prefix=TRIAL_MARKER)
            if self._options.protected_file is not None:
                return profile.save(self._options.protected_file)
            if session.earlier is not None:
                self.terminal.say("The script went on to other work, whose profile replaces the one above.")
            self._last_words = save(profile, self._options, session.rank.number, self.terminal.width())
            if speaks:
                self._speak()

    def _speak(self) -> None:
        words, self._last_words = self._last_words, ""
        self.terminal.say(words, prefix="")


def _outdoes_earlier(session: ScriptSession) -> bool:
    earlier = session.earlier
    return earlier is None or session.choice.is_training or session.choice.model_bytes > 2 * earlier.model_bytes


def _expand_segments() -> None:
    """PyTorch reads this while it is imported."""
    name = "PYTORCH_ALLOC_CONF" if "PYTORCH_ALLOC_CONF" in os.environ else "PYTORCH_CUDA_ALLOC_CONF"
    os.environ[name] = ",".join(filter(None, [os.environ.get(name), "expandable_segments:True"]))


def main() -> None:
    if sys.argv[1:2] == ["doctor"] and not os.path.exists("doctor"):
        from ._doctor import diagnose

        sys.exit(diagnose(sys.argv[2:]))
    options = parse_options(sys.argv[1:])
    try:
        if options.protected_file is None:
            _native.check_writable(os.fsencode(options.save), os.fsencode(options.target))
        if options.protected_file is None and options.trial is not None and "sides" in options.trial:
            from ._turns import time_in_turn

            sys.exit(time_in_turn(options))
        if options.protected_file is None and (options.dry_run is not None or options.trial is not None):
            from ._protection import launch

            sys.exit(launch(options))
    except _native.Error as error:
        sys.exit(f"layerscope: {error}")
    if options.trial is not None and "expandable-segments" in options.trial["changes"]:
        _expand_segments()
    if options.trial is not None and "pipes" in options.trial:
        from ._turns import take_turns

        take_turns(options.trial, lambda: _execute(options))
    run = _Run(options)
    _probe.when_torch_is_imported(run.watch)
    try:
        _execute(options)
    except BaseException as error:
        run.end(error)
        if not isinstance(error, SystemExit):
            sys.excepthook = lambda *_: None  # it has been shown, and Python still chooses the exit code
        raise
    # The model may be running in a thread that Python has yet to wait for.
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.current_thread()):
        atexit.register(run.end, None)
    else:
        run.end(None)
