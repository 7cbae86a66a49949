"""Prepares PyTorch in a dry run's own process. None of this is ever undone."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import threading
import zipfile
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qs, urlparse

import torch

from . import _compat, _native
from ._importhook import ImportHook
from ._patching import replace

_LARGE_BYTES = 2**20  # as in src/probes/knownvalues.cpp


def check_has_cuda() -> None:
    if torch.version.cuda is None:
        raise _native.Error(
            f"A dry run needs a CUDA build of PyTorch (but no GPU), and {torch.__version__} in {sys.prefix} is not "
            "one. On Linux, `pip install --force-reinstall torch` installs one."
        )


def compute_values(on_guess: Callable[[int], None]) -> None:
    """On this thread, and on those that Python starts later."""

    def begin_thread(*_: object) -> None:
        sys.setprofile(None)
        _native.compute_values(on_guess)

    _compat.let_higher_order_operators_pass_outermost_key()
    _native.compute_values(on_guess)
    threading.setprofile(begin_thread)


def spare_host_memory() -> None:
    """A large parameter on the host takes no memory until it is written."""

    def on_parameter(module: object, name: str, parameter: object) -> None:
        _native.skip_initialisation(parameter)

    def unless_large(initialise: Callable[..., Any], tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        is_skipped = isinstance(tensor, torch.nn.Parameter) and tensor.nbytes > _LARGE_BYTES and tensor.is_cpu
        return tensor if is_skipped else initialise(tensor, *args, **kwargs)

    def mapped(load: Callable[..., Any], f: Any, *args: Any, **kwargs: Any) -> Any:
        can_map = isinstance(f, str | os.PathLike) and zipfile.is_zipfile(f)
        return load(f, *args, **({"mmap": True} if can_map else {}) | kwargs)

    torch.nn.modules.module.register_module_parameter_registration_hook(on_parameter)
    for name in ("trunc_normal_", "orthogonal_"):  # which work on copies
        replace(torch.nn.init, name, unless_large)
    replace(torch, "load", mapped)
    ImportHook("transformers.modeling_utils", _skip_loading_in_transformers)


def _skip_loading_in_transformers() -> None:
    def without_large_copies(load: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        _native.skip_large_copies(True)
        try:
            return load(*args, **kwargs)
        finally:
            _native.skip_large_copies(False)

    models = sys.modules["transformers.modeling_utils"].PreTrainedModel
    load = models.from_pretrained.__func__
    models.from_pretrained = classmethod(functools.wraps(load)(functools.partial(without_large_copies, load)))


def play_all_ranks() -> None:
    """This rank waits for no other. The virtual GPU's NCCL answers for them, and Gloo gives way to a fake."""
    if not torch.distributed.is_available():
        return

    def meet_nobody(url: str, **_: object) -> Iterator[tuple[object, int, int]]:
        given = parse_qs(urlparse(url).query)
        rank, size = (int(given.get(name, [""])[0] or os.environ[name.upper()]) for name in ("rank", "world_size"))
        yield torch.distributed.HashStore(), rank, size  # type: ignore[attr-defined]

    def without_peers(make: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        size, rank, ranks, backend, *rest = args
        importlib.import_module(_compat.FAKE_PROCESS_GROUP)
        backend = "cpu:gloo,cuda:nccl" if backend == "undefined" else backend
        kwargs.pop("device_id", None)  # with which NCCL would split its groups by what the other ranks say
        return make(size, rank, ranks, torch.distributed.Backend(backend.replace("gloo", "fake")), *rest, **kwargs)

    _compat.rendezvous_handlers().update(dict.fromkeys(("env", "tcp", "file"), meet_nobody))
    replace(torch.distributed.distributed_c10d, _compat.PROCESS_GROUP_MAKER, without_peers)
