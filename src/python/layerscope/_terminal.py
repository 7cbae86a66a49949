"""Layerscope's own words during a script. They go where standard error led at the start, whatever the script does."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys

TRIAL_MARKER = "\x1elayerscope-trial "  # begins a line of JSON for src/launch/scriptworkload.cpp
_FIRST_DESCRIPTOR = 100  # clear of those that the script will get


class Terminal:
    def __init__(self) -> None:
        self._descriptor = -1
        with contextlib.suppress(OSError):  # there may be no standard error
            self._status = os.fstat(2)
            self._descriptor = fcntl.fcntl(2, fcntl.F_DUPFD_CLOEXEC, _FIRST_DESCRIPTOR)
        os.register_at_fork(after_in_child=self._close)

    def say(self, text: str, prefix: str = "layerscope: ") -> None:
        if not text or not self._is_open():
            return
        flush_streams()
        encoding = getattr(sys.__stderr__, "encoding", None) or "utf-8"
        with contextlib.suppress(OSError), open(self._descriptor, "wb", closefd=False) as stream:
            stream.write((prefix + text.rstrip("\n") + "\n").encode(encoding, "backslashreplace"))

    def width(self) -> int:
        try:
            return os.get_terminal_size(self._descriptor).columns or 120
        except OSError:
            return 120

    def _is_open(self) -> bool:
        """A script that closes all descriptors may have got ours for a file of its own."""
        try:
            return os.path.samestat(os.fstat(self._descriptor), self._status)
        except OSError:
            return False

    def _close(self) -> None:
        if self._is_open():
            os.close(self._descriptor)
        self._descriptor = -1


def flush_streams() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
        with contextlib.suppress(Exception):  # the script may have closed or replaced it
            stream.flush()
