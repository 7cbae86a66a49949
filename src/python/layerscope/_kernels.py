"""Kineto's record of the kernels that a GPU runs during a recording."""

from __future__ import annotations

import contextlib
import os
import queue
import tempfile
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch._C._profiler import ProfilerActivity, ProfilerConfig, ProfilerState, _ExperimentalConfig

from ._modules import instances_of


class Kineto:
    """A session without operators. It is on a thread of its own, since a thread has one place for a profiler."""

    def __init__(self, activity: ProfilerActivity) -> None:
        config = ProfilerConfig(ProfilerState.KINETO, False, False, False, False, False, _ExperimentalConfig())
        self._is_wanted = threading.Event()
        self._results: queue.SimpleQueue[Any] = queue.SimpleQueue()
        torch._C._autograd._prepare_profiler(config, {activity})  # Kineto wants its first use on the importing thread
        threading.Thread(target=self._run, args=(config, activity), name="layerscope-kineto", daemon=True).start()
        self._result()

    def stop(self, file: str | None = None) -> None:
        self._is_wanted.set()
        trace = self._result()
        if file is not None:
            trace.save(file)

    def _run(self, config: ProfilerConfig, activity: ProfilerActivity) -> None:
        try:
            torch._C._autograd._enable_profiler(config, {activity})
            self._results.put(None)
            self._is_wanted.wait()
            self._results.put(torch._C._autograd._disable_profiler())
        except Exception as error:
            self._results.put(error)

    def _result(self) -> Any:
        if isinstance(result := self._results.get(), Exception):
            raise result
        return result


def session_for(device: torch.device) -> Kineto | None:
    return Kineto(ProfilerActivity.CUDA) if device.type == "cuda" else None


class Kernels:
    """Whatever goes wrong here costs only the kernel times."""

    def __init__(self, warnings: list[str]) -> None:
        self._warnings = warnings
        self._session: Kineto | None = None

    def start(self, device: torch.device) -> None:
        if os.environ.get("LAYERSCOPE_KERNELS") == "0":
            return
        # One that is warming up has Kineto too.
        if any(
            other.entered and other.kineto_results is None for other in instances_of(torch.autograd.profiler.profile)
        ):
            return self._give_up("torch.profiler was on.")
        try:
            self._session = session_for(device)
        except Exception as error:
            self._give_up(f"Kineto did not start. {error}")

    def cancel(self, why: str = "") -> None:
        session, self._session = self._session, None
        if session is not None:
            with contextlib.suppress(Exception):
                session.stop()
            if why:
                self._give_up(why)

    @contextlib.contextmanager
    def trace(self, device: torch.device | None) -> Iterator[str]:
        """Ends the session. Gives its file, or nothing."""
        with contextlib.ExitStack() as tidy:
            file = ""
            try:
                if self._session is not None:
                    folder = tidy.enter_context(tempfile.TemporaryDirectory(prefix="layerscope-"))
                    if device is not None and device.type == "cuda":
                        torch.cuda.synchronize(device)
                    session, self._session = self._session, None
                    session.stop(os.path.join(folder, "kernels.json"))
                    file = os.path.join(folder, "kernels.json")
            except Exception as error:
                self._give_up(str(error))
            yield file

    def _give_up(self, why: str) -> None:
        self._warnings.append(f"Kernel times were not measured: {why.strip().partition(os.linesep)[0][:300]}")
