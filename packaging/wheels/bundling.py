"""Gives a wheel's programs the libraries that they load, with the licences of those.

auditwheel cannot: it leaves libstdc++ and GLib to the system, whose versions are too old for this compiler and Qt.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

_NEWEST_GLIBC = 28  # of manylinux_2_28


def run(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@contextlib.contextmanager
def opened(wheel: Path, destination: str) -> Iterator[Path]:
    """The wheel's files. Afterwards they are packed again, under the same name, into the destination."""
    with tempfile.TemporaryDirectory() as work:
        run(sys.executable, "-m", "wheel", "unpack", "--dest", work, wheel)
        files = next(Path(work).iterdir())
        yield files
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", destination, files)


def add_programs(files: Path, build: Path, prefix: Path, libraries: str, data: tuple[str, ...] = ()) -> None:
    """`libraries` is their folder in the package. `data` are the other files that were taken from the environment."""
    before = set(files.rglob("*"))
    run(prefix / "bin" / "cmake", "--install", build, "--strip", "--component", "programs", "--prefix", files)
    programs = [file for file in sorted(set(files.rglob("*")) - before) if _is_elf(file)]
    folder = files / "layerscope" / libraries
    folder.mkdir(parents=True, exist_ok=True)
    needed = {library for program in programs for library in _loaded_from(prefix, program)}
    for library in needed:
        shutil.copy(library, folder)
        if library.name.startswith(("libstdc++", "libgcc_s")):  # the others come without debugging information
            run(next((prefix / "bin").glob("*-strip")), folder / library.name)
    for file in {*programs, *folder.glob("*.so*")}:
        # An RPATH, unlike a RUNPATH, wins over the user's LD_LIBRARY_PATH.
        run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{os.path.relpath(folder, file.parent)}", file)
        _check_glibc(file, prefix)
    _add_licences({*needed, *(prefix / name for name in data)}, prefix, next(files.glob("*.dist-info")) / "licenses")


def _is_elf(file: Path) -> bool:
    return file.is_file() and file.read_bytes().startswith(b"\x7fELF")


def _loaded_from(prefix: Path, program: Path) -> set[Path]:
    """PyTorch's libraries, those that only they need, and glibc stay behind."""
    found: set[Path] = set()
    unread = [program]
    while unread:
        needed = {prefix / "lib" / name for name in run("patchelf", "--print-needed", unread.pop()).split()}
        unread += [file for file in needed - found if file.exists()]
        found |= {file for file in needed if file.exists()}
    return found


def _check_glibc(file: Path, prefix: Path) -> None:
    readelf = next((prefix / "bin").glob("*-readelf"))
    newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", run(readelf, "--version-info", file))), default=0)
    if newest > _NEWEST_GLIBC:
        sys.exit(f"{file.name} needs glibc 2.{newest}, and the wheel promises 2.{_NEWEST_GLIBC}.")


def _add_licences(taken: set[Path], prefix: Path, folder: Path) -> None:
    names = {str(file.resolve().relative_to(prefix.resolve())) for file in taken}
    lines = []
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text(encoding="utf-8"))
        if names.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']} {package['build']}: {package.get('license')}\n")
        if (texts := Path(package["extracted_package_dir"], "info", "licenses")).is_dir():
            shutil.copytree(texts, folder / package["name"])
    folder.mkdir(exist_ok=True)
    heading = "This wheel holds files of these conda-forge packages, whose recipes name their sources.\n\n"
    (folder / "BUNDLED.txt").write_text(heading + "".join(lines), encoding="utf-8")
