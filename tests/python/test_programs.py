"""The programs as a wheel has them: inside the package, and on the PyTorch of the Python that starts them."""

import shutil
from pathlib import Path

import layerscope
import pytest
import torch
from common import CLI, mlp, python

RELEASE = ".".join(torch.__version__.split(".")[:2])
SAMPLE = Path(__file__).parents[2] / "resources" / "samples" / "residual-cnn.pt"


@pytest.fixture
def wheel(tmp_path):
    """The build's package, laid out as a wheel with one engine."""
    package = tmp_path / "site" / "layerscope"
    shutil.copytree(Path(layerscope.__file__).parent, package)
    (package / "bin").mkdir()
    (package / "lib").mkdir()
    shutil.copy(CLI, package / "bin")
    (package / "lib" / f"engine-{RELEASE}.so").symlink_to(CLI.parents[1] / "lib" / "liblayerscope.so")
    return package


def start(wheel, function, *words, code=0, flags=()):
    source = f"from layerscope._programs import {function}; {function}()"
    return python(wheel.parents[1], *flags, "-c", source, *words, code=code, PYTHONPATH=str(wheel.parent))


def pretend_pytorch(wheel, version):
    (wheel.parent / "torch").mkdir()
    (wheel.parent / "torch" / "__init__.py").write_text("raise SystemExit('PyTorch was imported')")
    (wheel.parent / "torch" / "version.py").write_text(f"__version__ = {version!r}")


@pytest.mark.parametrize("options", [[], ["--isolate"]])
def test_a_model_file_runs_on_this_pytorch(wheel, options):
    done = start(wheel, "run_command_line", "profile", SAMPLE, "--iterations", 2, "--view", "tree", *options)
    assert "Conv2d" in done.stdout


@pytest.mark.parametrize("version", ["2.99.0", f"{RELEASE}.0a0+1f2e3d.nv26.05"])
def test_without_an_engine_the_error_says_what_works(wheel, version):
    pretend_pytorch(wheel, version)
    said = start(wheel, "run_command_line", "profile", SAMPLE, code=1).stderr
    assert f"no engine for model files on PyTorch {version}" in said
    assert f"release of PyTorch {RELEASE}" in said and "layerscope.profile(model, x)" in said


def test_an_engine_that_does_not_fit_keeps_the_loaders_words_for_verbose(wheel):
    pretend_pytorch(wheel, "2.99.0")
    (wheel / "lib" / "engine-2.99.so").write_bytes(b"?" * 100)
    said = start(wheel, "run_command_line", "profile", SAMPLE, code=1).stderr
    assert "does not load with this build of PyTorch 2.99.0" in said and "ELF" not in said
    assert "ELF" in start(wheel, "run_command_line", "profile", SAMPLE, "--verbose", code=1).stderr


def test_without_pytorch_a_profile_still_opens(wheel, tmp_path):
    layerscope.profile(mlp(), torch.rand(8, 16), iterations=1).save(tmp_path / "run.lsprof")
    assert "Linear" in start(wheel, "run_command_line", "report", "run.lsprof", flags=["-S"]).stdout
    assert "needs PyTorch" in start(wheel, "run_command_line", "profile", SAMPLE, code=1, flags=["-S"]).stderr
    assert "No PyTorch" in python(tmp_path, "-S", "-m", "layerscope", "doctor", PYTHONPATH=str(wheel.parent)).stdout


def test_without_the_window_it_names_the_wheel(wheel):
    assert "Install the wheel layerscope-window" in start(wheel, "run_window", code=1).stderr


def test_the_doctor_checks_python_code_and_then_the_engine(wheel, tmp_path):
    (wheel / "lib" / f"engine-{RELEASE}.so").unlink()  # its checks of times would depend on the machine's load
    done = python(tmp_path, "-m", "layerscope", "doctor", code=1, PYTHONPATH=str(wheel.parent))
    assert f"PyTorch {torch.__version__}" in done.stdout and "ok      Python code" in done.stdout
    assert f"-C torch={RELEASE}" in done.stderr
