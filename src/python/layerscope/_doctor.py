"""`python -m layerscope doctor`: checks this Python, and then lets layerscope-cli check the devices."""

import platform
import subprocess
import sys
from collections.abc import Callable

from . import _programs
from ._measuring import profile
from ._native import Error
from ._versions import installed_pytorch


def _recording() -> str:
    import torch

    rows, inputs, outputs = 8, 64, 32
    layer = profile(torch.nn.Linear(inputs, outputs), torch.ones(rows, inputs), iterations=3).rows("tree")[0]
    measured, known = (layer["macs"], layer["layer_bytes"]), (rows * inputs * outputs, rows * outputs * 4)
    if measured != known:
        raise Error(f"A known layer's MACs and bytes were measured as {measured}, not {known}.")
    return "Python code: a known layer's MACs and memory are exact"


def _check(action: Callable[[], str]) -> bool:
    try:
        print(f"  {'ok':<8}{action()}")
    except Exception as error:
        print(f"  {'FAILED':<8}{error}")
        return False
    return True


def diagnose(arguments: list[str]) -> int:
    """Returns the exit code. The arguments are those of `layerscope-cli doctor`."""
    pytorch = installed_pytorch()
    print(f"Python {platform.python_version()} in {sys.prefix}")
    if pytorch is None:
        print("No PyTorch. Saved profiles and traces open without it; to measure here, install it.")
    else:
        print(f"PyTorch {pytorch.version} in {pytorch.folder}")
    is_healthy = pytorch is None or _check(_recording)
    try:
        print(f"The window is {_programs.find(_programs.WINDOW)}")
    except Error as error:
        print(error)
    if pytorch is None and not arguments:
        return 0
    print(flush=True)
    try:
        command = [_programs.find(_programs.COMMAND_LINE), "doctor", *arguments]
    except Error as error:
        sys.exit(f"error: {error}")
    code = subprocess.call(command, env=_programs.environment_for(_programs.COMMAND_LINE))
    return code or int(not is_healthy)
