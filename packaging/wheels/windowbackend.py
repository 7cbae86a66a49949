"""Builds the wheel `layerscope-window` for pip: scikit-build-core, and then the Qt that it was built with."""

import platform
import shutil
import tempfile
from pathlib import Path

import bundling
import toolchain
from scikit_build_core import build

_ROOT = Path(__file__).resolve().parents[2]


def build_wheel(
    wheel_directory: str, config_settings: toolchain.Settings | None = None, metadata_directory: str | None = None
) -> str:
    prefix = toolchain.environment("window")
    settings = dict(config_settings or {}) | toolchain.use(prefix, _ROOT)
    settings["wheel.tags"] = f"py3-none-manylinux_2_28_{platform.machine()}"  # which add_programs() checks
    with tempfile.TemporaryDirectory() as work:
        build_folder = Path(str(settings.setdefault("build-dir", f"{work}/build")))
        name: str = build.build_wheel(work, settings)
        with bundling.opened(Path(work, name), wheel_directory) as files:
            bundling.add_programs(files, build_folder, prefix, "window/lib", data=("fonts/DejaVuSans.ttf",))
            for licence in (_ROOT / "LICENSE", *(_ROOT / "LICENSES").iterdir()):
                shutil.copy(licence, next(files.glob("*.dist-info")) / "licenses")
    return name
