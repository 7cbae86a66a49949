"""A finished measurement. Its figures and views are the C++ code's."""

from __future__ import annotations

import html
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from . import _native
from ._rows import ComparisonRow, Row, Values, View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FileName = str | os.PathLike[str]


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _options(**options: object) -> str:
    kinds = {"view": str, "sort": str, "filter": str, "values": str, "top": int, "depth": int, "width": int}
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if not isinstance(value, kinds.get(name, object)):
            raise TypeError(f"{name} must be of type {kinds[name].__name__}, not {type(value).__name__}")
    return as_json(given)


def _steps_text(steps: tuple[int, int] | None) -> str | None:
    if steps is None:
        return None
    first, last = steps
    return f"{first}..{last}"


class Profile:
    """What `profile()`, `record()` and `load()` give. It never changes. Printing it gives the overview."""

    def __init__(self, handle: _native._Profile) -> None:
        self._handle = handle

    def rows(
        self,
        view: View,
        *,
        sort: str | None = None,
        reverse: bool = False,
        filter: str | None = None,
        top: int | None = None,
        depth: int | None = None,
        values: Values = "pass",
        steps: tuple[int, int] | None = None,
        fold: bool = False,
    ) -> list[Row]:
        """A view as a list of dicts, which `pandas.DataFrame` takes. What was not measured is None.

        Times are in nanoseconds and memory in bytes. `steps` are the numbers of a first and a last call,
        as the ranges view gives them, and `filter` is such as "type:conv time>1ms". With `fold`, repeated blocks
        are one row, such as layers.*.mlp.
        """
        query = {"sort": sort, "reverse": bool(reverse), "filter": filter, "top": top, "depth": depth}
        query["fold"] = bool(fold)
        options = _options(view=view, format="json", values=values, steps=_steps_text(steps), **query)
        rows: list[Row] = json.loads(_native.report(self._handle, options))
        return rows

    def table(
        self,
        view: View | None = None,
        *,
        sort: str | None = None,
        reverse: bool = False,
        filter: str | None = None,
        top: int | None = None,
        depth: int | None = None,
        values: Values = "pass",
        steps: tuple[int, int] | None = None,
        fold: bool = False,
        columns: Sequence[str] | None = None,
        width: int | None = None,
    ) -> str:
        """A view as text, with the options of `rows()`; without one, the overview.

        The lesser columns go if `width` is too small for them. It is the terminal's unless given, and 0 is any.
        """
        query = {"sort": sort, "reverse": bool(reverse), "filter": filter, "top": top, "depth": depth}
        query["fold"] = bool(fold)
        names = [columns] if isinstance(columns, str) else columns and list(columns)
        width = shutil.get_terminal_size((0, 0)).columns if width is None else max(width, 0)
        options = _options(view=view, values=values, steps=_steps_text(steps), columns=names, width=width, **query)
        return _native.report(self._handle, options)

    def plot(self) -> Figure:
        """The window's three charts, as a matplotlib figure."""
        try:
            from ._plot import PLOT_PIXELS, draw
        except ModuleNotFoundError as error:
            raise _native.Error("plot() needs matplotlib. Install it, or use show() for the window.") from error
        return draw(json.loads(_native.charts(self._handle, *PLOT_PIXELS)))

    def save(self, path: FileName) -> None:
        """Writes a .lsprof file, whole or not at all."""
        _native.save(self._handle, os.fsencode(os.path.expanduser(path)))

    def export(
        self,
        path: FileName,
        view: View | None = None,
        *,
        baseline: Profile | FileName | None = None,
        with_source: bool = False,
    ) -> None:
        """Writes an HTML page that opens anywhere, or a view as CSV or JSON. The file's ending chooses.

        baseline: Export the comparison with this earlier profile instead.
        with_source: Put the text of the costliest lines into the page.
        """
        file = os.fsencode(os.path.expanduser(path))
        options = _options(view=view, format=_native.format_of_export(file), with_source=bool(with_source))
        if baseline is None:
            _native.write(file, _native.report(self._handle, options))
        else:
            _native.write(file, _native.compare(_handle_of(baseline), self._handle, options))

    def show(self) -> None:
        """Opens the window on this profile, and returns at once. The window outlives this process."""
        import subprocess
        import tempfile
        import threading

        from ._programs import WINDOW, environment_for, find

        advice = 'Keep the profile with save("run.lsprof"), and open that where the window is.'
        try:
            window = find(WINDOW)
        except _native.Error as error:
            raise _native.Error(f"{error} {advice}") from None
        if not any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")):
            raise _native.Error(f"There is no display for the window. {advice}")
        file = Path(tempfile.mkdtemp(prefix="layerscope-")) / "profile.lsprof"
        self.save(file)
        nothing, variables = subprocess.DEVNULL, environment_for(WINDOW)
        process = subprocess.Popen(
            [window, file], stdin=nothing, stdout=nothing, stderr=nothing, env=variables, start_new_session=True
        )

        def tidy_up() -> None:
            process.wait()
            shutil.rmtree(file.parent, ignore_errors=True)

        threading.Thread(target=tidy_up, daemon=True).start()

    def __str__(self) -> str:
        return self.table().rstrip("\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        page = html.escape(_native.report(self._handle, _options(format="html")))
        style = "width:100%;height:860px;border:0"
        return f'<iframe title="Layerscope" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def __reduce__(self) -> tuple[object, ...]:
        return _decoded, (_native.encode(self._handle),)


def _decoded(content: bytes) -> Profile:
    return Profile(_native.decode(content))


def load(path: FileName, *, device: str | None = None) -> Profile:
    """Opens a .lsprof file or a torch.profiler trace. It needs no PyTorch, and runs nothing.

    device: Of a trace, such as "cuda:1" or "cpu". By default its busiest GPU.
    """
    return Profile(_native.load(os.fsencode(os.path.expanduser(path)), str(device or "")))


def _handle_of(profile: Profile | FileName) -> _native._Profile:
    return (profile if isinstance(profile, Profile) else load(profile))._handle


def compare(before: Profile | FileName, after: Profile | FileName, *, fold: bool = False) -> list[ComparisonRow]:
    """A row for each module, with its time, memory and MACs in both, and a verdict that allows for noise."""
    options = _options(format="json", fold=bool(fold))
    rows: list[ComparisonRow] = json.loads(_native.compare(_handle_of(before), _handle_of(after), options))
    return rows


def check(
    before: Profile | FileName,
    after: Profile | FileName,
    *,
    peak: float | None = None,
    macs: float | None = None,
    time: float | None = None,
) -> None:
    """Raises AssertionError if a cost rose by more than its limit in percent. It names the layers and lines that grew.

    Peak memory and MACs repeat exactly, so their limits can be 0. A rise in time passes if noise could explain it.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    limits = {"peak": peak, "macs": macs, "time": time}
    gate = ",".join(f"{name}={float(limit):f}" for name, limit in limits.items() if limit is not None)
    if breaches := _native.breaches(_handle_of(before), _handle_of(after), gate):
        raise AssertionError(breaches)
