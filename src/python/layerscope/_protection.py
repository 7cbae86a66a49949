"""Starts a dry run, or a trial of a changed script, in a process that cannot change the user's files."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import tempfile
from pathlib import Path

from . import _native
from ._options import Options
from ._profile import as_json, load
from ._programs import COMMAND_LINE, find
from ._saving import save
from ._terminal import Terminal

_TRACKERS_OFF = {
    "WANDB_MODE": "disabled",
    "COMET_START_ONLINE": "0",
    "COMET_AUTO_LOG_DISABLE": "1",
    "NEPTUNE_MODE": "offline",
    "CLEARML_OFFLINE_MODE": "1",
    "SWANLAB_MODE": "disabled",
    "DVC_STUDIO_OFFLINE": "true",
}
_GPUS_IN_A_MACHINE = 8


def _folder(variable: str, default: Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.environ.get(variable) or default)))


def _rank_variables(world_size: int | None) -> dict[str, str]:
    """As torchrun sets them for rank 0."""
    if world_size is None:
        return {}
    local_size = max(count for count in range(1, _GPUS_IN_A_MACHINE + 1) if world_size % count == 0)
    return dict.fromkeys(("RANK", "LOCAL_RANK", "GROUP_RANK", "ROLE_RANK"), "0") | {
        "WORLD_SIZE": str(world_size),
        "ROLE_WORLD_SIZE": str(world_size),
        "LOCAL_WORLD_SIZE": str(local_size),
        "GROUP_WORLD_SIZE": str(world_size // local_size),
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(local_size))),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "29500",
        "TORCHELASTIC_RUN_ID": "dry-run",
    }


def _protect_files(options: Options, scratch: Path) -> dict[str, str]:
    """Returns the variables that the script needs then. Only downloads and what is compiled outlast the run."""
    cache = _folder("XDG_CACHE_HOME", Path("~/.cache"))
    hugging_face = _folder("HF_HOME", cache / "huggingface")
    is_dry = options.dry_run is not None
    # They are kept apart, since autotuning on the virtual GPU chooses at random.
    compiled = cache / "layerscope" / ("dry-runs" if is_dry else "trials")
    caches = [
        _folder("HF_HUB_CACHE", hugging_face / "hub"),
        _folder("TORCH_HOME", cache / "torch") / "hub",
        cache / "layerscope" / "probes",
        compiled,
        *([] if is_dry else [Path("/dev/shm")]),  # an overlay would slow the batches of a DataLoader's workers
    ]
    script = Path() if options.is_module else Path(options.target)
    folders = [Path.cwd(), (script if script.is_dir() else script.resolve().parent).resolve()]
    movable = {"HF_DATASETS_CACHE": hugging_face / "datasets", "HF_MODULES_CACHE": hugging_face / "modules"}
    variables: dict[str, str] = json.loads(
        _native.protect_files(
            os.fsencode(scratch),
            list(map(os.fsencode, folders)),
            [os.fsencode(folder.resolve()) for folder in caches],
            as_json({name: str(_folder(name, default)) for name, default in movable.items()}),
            is_dry,
        )
    )
    compiled = compiled if os.access(compiled, os.W_OK) else scratch
    return variables | {
        "TORCHINDUCTOR_CACHE_DIR": str(compiled / "inductor"),
        "TRITON_CACHE_DIR": str(compiled / "triton"),
        "HF_XET_CACHE": str(scratch / "xet"),
        "MLFLOW_TRACKING_URI": f"sqlite:///{scratch}/mlflow.db",
    }


def start_protected(options: Options, file: Path, words: list[str], is_own_group: bool = False) -> int:
    """Starts Layerscope again with these words, and returns the process's id. Its scratch copy is beside the file."""
    variables = dict(_TRACKERS_OFF)
    if options.trial is not None:
        variables["PYTHONHASHSEED"] = os.environ.get("PYTHONHASHSEED", "0")
    if options.dry_run is not None:
        programs = os.fsencode(Path(find(COMMAND_LINE)).resolve().parent)
        variables |= json.loads(_native.virtual_gpu_variables(options.dry_run, programs))
        variables |= _rank_variables(options.world_size)
    if child := os.fork():
        return child
    try:
        if is_own_group:
            os.setpgid(0, 0)
        variables |= _protect_files(options, file.parent)
        own_count = len(sys.orig_argv) - len(sys.argv) + 1  # Python's own words, and those that name Layerscope
        command = [sys.executable, *sys.orig_argv[1:own_count], "--protected-file", str(file), *words]
        os.execve(sys.executable, command, os.environ | variables)
    except (_native.Error, OSError) as error:
        Terminal().say(str(error))
    finally:
        os._exit(1)


def _wait_for(child: int, is_patient: bool) -> int:
    """Returns its exit code, as a shell would give it, or 1 if we killed it. Ctrl+C reaches it from the terminal."""
    was_killed = False

    def pass_on(number: int, _: object) -> None:
        nonlocal was_killed
        was_killed = not is_patient
        os.kill(child, signal.SIGKILL if was_killed else number)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, pass_on)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    for number in (signal.SIGTERM, signal.SIGHUP):  # before its id is free again
        signal.signal(number, signal.SIG_IGN)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return 1 if was_killed else code if code >= 0 else 128 - code


def launch(options: Options) -> int:
    """Records the script. Returns the exit code, which is 0 only if it ran well, and so fits."""
    terminal = Terminal()
    if not options.in_series:
        terminal.say("This is a dry run. " + _native.protection_note())
    with tempfile.TemporaryDirectory(prefix="layerscope-", ignore_cleanup_errors=True) as scratch:
        file = Path(scratch).resolve() / "run.lsprof"
        # A trial has nothing to save, and may have hung.
        code = _wait_for(start_protected(options, file, sys.argv[1:]), is_patient=options.trial is None)
        if not file.exists():
            if code > 128:
                with contextlib.suppress(ValueError):
                    what = "The dry run" if options.trial is None else "The trial"
                    terminal.say(f"{what} ended with {signal.Signals(code - 128).name}, so there is no verdict.")
            return code or 1
        profile = load(file)
        terminal.say(save(profile, options, None, terminal.width()), prefix="")
    return 1 if _native.outcome(profile._handle) else 0
