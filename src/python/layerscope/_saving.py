"""Saves a script's profile, and tells what it found."""

from __future__ import annotations

import contextlib
import os
import shlex
import tempfile
from pathlib import Path

from . import _native
from ._options import Options
from ._profile import Profile


def save(profile: Profile, options: Options, rank: int | None, width: int) -> str:
    """Returns the words for the terminal. Of several ranks, only the first speaks, and any that has failed."""
    file = options.save if rank is None else options.save.with_stem(f"{options.save.stem}.rank{rank}")
    outcome = _native.outcome(profile._handle)
    is_saved, lines = _write(profile, file, has_failed=bool(outcome))
    if is_saved and (options.for_window or (rank and not outcome)):
        return ""
    if is_saved and rank == 0:
        files = f"{shlex.quote(str(options.save.with_suffix('')))}.rank*{shlex.quote(file.suffix) * bool(file.suffix)}"
        lines[-1] = f"Each rank saves its profile. To see them side by side: layerscope-cli ranks {files}"
    outcome = "" if options.dry_run else outcome  # its verdict has come first
    for start in ("In use", "The largest owners"):
        outcome = outcome.replace(f". {start}", f".\n{start}", 1)
    overview = "" if rank else f"\n{profile.table(width=width)}\n"
    return overview + "".join(f"layerscope: {line}\n" for line in [*lines, *outcome.splitlines()])


def _write(profile: Profile, file: Path, has_failed: bool) -> tuple[bool, list[str]]:
    try:
        aside = os.fsdecode(_native.set_good_aside(os.fsencode(file))) if has_failed else ""
        profile.save(file)
    except _native.Error as error:
        with contextlib.suppress(OSError, _native.Error):
            spare = Path(tempfile.mkdtemp(prefix="layerscope-")) / file.name
            profile.save(spare)
            return False, [f"{error} The profile is in {shlex.quote(str(spare))} instead."]
        return False, [str(error)]
    moved = (
        [f"This run failed or was interrupted, so the earlier profile is kept as {shlex.quote(aside)}"] if aside else []
    )
    return True, [*moved, f"Saved the profile. To open it: layerscope {shlex.quote(str(file))}"]
