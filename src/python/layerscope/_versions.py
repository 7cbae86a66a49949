"""Which PyTorch is installed, and which of the package's libraries were built for it."""

import importlib.util
import re
import runpy
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).resolve().parent


class PyTorch(NamedTuple):
    version: str
    folder: Path


def installed_pytorch() -> PyTorch | None:
    """It does not import PyTorch, which takes seconds."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None or not (file := Path(spec.origin).with_name("version.py")).exists():
        return None
    return PyTorch(runpy.run_path(str(file))["__version__"], file.parent)


def minor_release(version: str) -> str | None:
    """Such as 2.13 for 2.13.1+cu130. A nightly or a vendor's build has no release's ABI, whatever its number."""
    found = re.fullmatch(r"(\d+\.\d+)\.\d+(\.post\d+)?(\+(cpu|xpu|cu\d+|rocm[\d.]+))?", version)
    return found and found[1]


def built_for_releases(prefix: str) -> dict[str | None, Path]:
    """The package's files PREFIX-2.13.so and so on, by release, the oldest first."""
    files = {file.stem.rpartition("-")[2]: file for file in PACKAGE.glob(f"{prefix}-*.so")}
    return {release: files[release] for release in sorted(files, key=lambda text: [*map(int, text.split("."))])}
