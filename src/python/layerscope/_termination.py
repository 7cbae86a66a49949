"""When one rank fails, torchrun ends the others with SIGTERM. Their profiles are saved first."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator


class Termination:
    """It acts only where the signal would have ended the process at once."""

    def __init__(self, save: Callable[[], None]) -> None:
        self._save = save
        self._is_saving = False
        self._is_due = False
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, self._on_signal)
            os.register_at_fork(after_in_child=self._withdraw)

    @contextlib.contextmanager
    def put_off(self) -> Iterator[None]:
        """For the saving, after which the signal is the script's again."""
        self._is_saving = True
        try:
            yield
        finally:
            self._is_saving = False
            self._withdraw()
            if self._is_due:
                os.kill(os.getpid(), signal.SIGTERM)

    def _is_handler(self) -> bool:
        return bool(signal.getsignal(signal.SIGTERM) == self._on_signal)

    def _withdraw(self) -> None:
        if self._is_handler() and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _on_signal(self, number: int, frame: object) -> None:
        # A later handler of the script's may call this one too, and then decides itself how to end.
        self._is_due = self._is_handler()
        if not self._is_saving:
            self._save()
