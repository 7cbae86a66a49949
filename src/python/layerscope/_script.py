"""Runs a script as `python` would, with a recording around it."""

from __future__ import annotations

import atexit
import builtins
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
from ._options import Options, parse_options, say

if TYPE_CHECKING:
    from ._scriptsession import ScriptSession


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
    def __init__(self, options: Options) -> None:
        self._options = options
        self._process = os.getpid()
        self._session: ScriptSession | None = None

    def watch(self, is_fresh: bool) -> None:
        from ._scriptsession import ScriptSession

        if os.getpid() == self._process:
            self._session = ScriptSession(self._options)
            self._session.wait_for_modules(is_fresh)

    def end(self, error: BaseException | None) -> None:
        session = self._session
        is_ours = os.getpid() == self._process
        was_open = session is not None and session.is_open
        if session is not None and was_open:
            session.save(error)
        if error is not None and not isinstance(error, SystemExit):
            _show(error)
        if not is_ours:
            return
        if session is None or not session.has_started:
            say("No PyTorch module was called in this process, so there is no profile.")
            return
        session.speak()
        if not was_open and type(error).__name__ == "OutOfMemoryError":
            say("Memory ran out after the recording had ended. To see why, run it again with --last.")


def main() -> None:
    if sys.argv[1:2] == ["doctor"] and not os.path.exists("doctor"):
        from ._doctor import diagnose

        sys.exit(diagnose(sys.argv[2:]))
    options = parse_options(sys.argv[1:])
    try:
        _native.check_writable(os.fsencode(options.save), os.fsencode(options.target))
    except _native.Error as error:
        sys.exit(f"layerscope: {error}")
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
