"""The private parts of PyTorch that Layerscope uses, checked on 2.10, 2.11, 2.13 and 2.16.

Where one is missing, a recording stops with a warning and the user's code runs on. Only the compiler's are elsewhere:
_compiler.py and _compiledcalls.py check for theirs, and without them compiled code counts as a whole.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import torch
import torch.autograd.profiler_legacy
from torch import nn
from torch._C._profiler import ProfilerActivity, ProfilerConfig, ProfilerState, _ExperimentalConfig
from torch.optim import Optimizer
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.data._utils.fetch import _IterableDatasetFetcher, _MapDatasetFetcher
from torch.utils.data._utils.worker import _worker_loop
from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter

__all__ = ["tree_leaves", "tree_map_only"]

TensorBase = torch._C.TensorBase
without_torch_function = torch._C.DisableTorchFunction
set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame
launch_empty_kernel = torch.cuda._sleep

# What torch.profiler calls to take Kineto, and to take the thread's place for a profiler.
KINETO_TAKER = (torch.autograd.profiler, "_prepare_profiler")
PLACE_TAKERS = (
    (torch.autograd.profiler, "_enable_profiler"),
    (torch.autograd.profiler_legacy, "_enable_profiler_legacy"),
)

# The waits for a GPU that are no operators. The functions of torch.cuda and torch.accelerator call the first two.
EXPLICIT_WAITS = (
    (torch._C, "_cuda_synchronize"),
    (torch._C, "_accelerator_synchronizeDevice"),
    (torch.cuda.Stream, "synchronize"),
    (torch.cuda.Event, "synchronize"),
)

# What a DataLoader's worker runs, the file in which that fetches a batch, and what waits for it.
worker_loop = _worker_loop
FETCHER_FILE = "/data/_utils/fetch.py"
WorkerIterator = _MultiProcessingDataLoaderIter


def worker_count_of(iterator: WorkerIterator) -> int:
    return getattr(iterator, "_num_workers", -1)


def has_forward_hooks(module: nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks)


# For trials alone, which have a process of their own. Their method `fetch` makes one batch.
FETCHERS = (_MapDatasetFetcher, _IterableDatasetFetcher)

# For dry runs alone, which have a process of their own.
PROCESS_GROUP_MAKER = "_new_process_group_helper"
FAKE_PROCESS_GROUP = "torch.testing._internal.distributed.fake_pg"  # importing it registers the backend


def rendezvous_handlers() -> dict[str, Any]:
    handlers: dict[str, Any] = sys.modules["torch.distributed.rendezvous"]._rendezvous_handlers
    return handlers


def let_higher_order_operators_pass_outermost_key() -> None:
    """Python dispatches those, such as flex attention. See outermostKey in src/probes/compat.h."""
    key = torch._C._dispatch_key_parse("TESTING_ONLY_GenericMode")
    torch._ops._HIGHER_ORDER_OP_DEFAULT_FALLTHROUGH_DISPATCH_KEYS.append(key)
    for operator in torch._ops._higher_order_ops.values():
        operator.fallthrough(key)


def watched_functions() -> tuple[Any, Any]:
    """Those that each call of a module, and the end of each optimiser's step, goes through."""
    return nn.Module._call_impl, Optimizer._optimizer_step_code


def members_of(module: nn.Module, kind: str) -> Mapping[str, Any]:
    """Its own "parameters", "buffers" or "modules". The public lists leave out repeats, and can be overridden."""
    members: Mapping[str, Any] = getattr(module, f"_{kind}")
    return members


def write_count_of(tensor: torch.Tensor) -> int:
    return tensor._version


def is_in_fake_mode() -> bool:
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None


def kineto_for_gpu_alone() -> tuple[Any, Any, Any]:
    """Three functions: to prepare it, to start it, and to stop it and get its trace."""
    config = ProfilerConfig(ProfilerState.KINETO, False, False, False, False, False, _ExperimentalConfig())
    autograd, activities = torch._C._autograd, {ProfilerActivity.CUDA}
    return (
        lambda: autograd._prepare_profiler(config, activities),
        lambda: autograd._enable_profiler(config, activities),
        autograd._disable_profiler,
    )
