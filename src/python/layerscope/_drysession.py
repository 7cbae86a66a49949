"""The recording of a dry run, within the process that _protection.py has started."""

from __future__ import annotations

import dataclasses
import json
import time
from traceback import walk_tb
from typing import Any

import torch
from torch import nn

from . import _drysetup, _native, _probe
from ._guesses import Guesses, place_in
from ._modules import largest_model, weight_bytes_of
from ._options import Options
from ._profile import Profile, as_json
from ._scriptsession import Owner, ScriptSession
from ._session import Session, causes_of, outcome_of

# Without an optimiser's step, the script is ended at the first of these limits. The time runs from the first call.
_MOST_CALLS = 2000
_MOST_SECONDS = 120


def _out_of_memory_in(error: BaseException | None) -> BaseException | None:
    return next((cause for cause in causes_of(error) if isinstance(cause, torch.OutOfMemoryError)), None)


class DrySession(ScriptSession):
    def __init__(self, options: Options, owner: Owner, is_fresh: bool) -> None:
        assert options.dry_run is not None
        _drysetup.check_has_cuda()
        limit = -1 if options.memory_limit is None else options.memory_limit
        self._plan = json.loads(_native.plan_dry_run(options.dry_run, limit, options.world_size or 1))
        _native.prepare_virtual_gpu(as_json(self._plan))
        self._guesses = Guesses()
        _probe.attach(is_fresh)
        _drysetup.compute_values(self._guesses.note)
        _drysetup.spare_host_memory()
        _drysetup.play_all_ranks()
        super().__init__(dataclasses.replace(options, memory_limit=None), owner)
        self.device.wants_kernels = self.device.wants_times = False
        self._wish["awaitsTraining"] = True
        self._deadline: float | None = None
        self._is_cut_short = False
        self._has_caught_oom = False

    def make_room(self) -> None:
        raise _native.Error("Layerscope cannot measure within a dry run. Remove that call from the script.")

    def _is_complete(self) -> bool:
        self._deadline = self._deadline or time.monotonic() + _MOST_SECONDS
        is_late = time.monotonic() > self._deadline and not torch.is_grad_enabled()  # a step may be accumulating
        is_at_limit = not self._options.last and (is_late or self._turn_count >= _MOST_CALLS)
        self._is_cut_short = (is_at_limit and not self.choice.is_training) or _native.fullness() >= 1
        return self.choice.is_complete or self._is_cut_short

    def start_at_end(self, error: BaseException | None) -> None:
        """For a script that has called no model. Its weights alone may have filled the GPU."""
        if self._has_used_gpu(error):
            model = largest_model()
            _native.call_own(
                lambda: self.module_found(model if model is not None and weight_bytes_of(model) else nn.Module())
            )

    @staticmethod
    def _has_used_gpu(error: BaseException | None) -> bool:
        has_memory = torch.cuda.is_initialized() and torch.cuda.max_memory_reserved() > 0
        return has_memory or _out_of_memory_in(error) is not None

    def finish(self, error: BaseException | None) -> Profile | None:
        if self.device.accelerator is None and not self._has_used_gpu(error):
            self.close()
            self.warn("The script put nothing on the GPU, so there is no verdict. Check that it selects a CUDA device.")
            return None
        if self.device.use([] if self.device.accelerator else [torch.device("cuda", torch.cuda.current_device())]):
            _native.call_own(self._take_stock)
        if isinstance(error, SystemExit) and error.code and outcome_of(error) == "done":
            error = RuntimeError().with_traceback(error.__traceback__)  # what it left undone might not have fitted
        if error is not None and outcome_of(error) != "done":
            failure = _out_of_memory_in(error) or error  # a library may have raised another error for it
            frames = [*walk_tb(error.__traceback__), *walk_tb(failure.__traceback__)]
            self._plan["failedSource"] = place_in(reversed(frames))
        else:
            self._has_caught_oom = torch.cuda.memory_stats(self.device.accelerator).get("num_ooms", 0) > 0
        return super().finish(error)

    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = Session.details(self) | {"modelFile": self._options.target}
        doubts = self._guesses.warnings()
        if self._has_caught_oom:
            doubts.append("Memory ran out, but the script caught that error and continued, perhaps with less work.")
        if self._is_cut_short:
            coverage = "cut_short"
        else:
            coverage = "training" if self.choice.is_complete else "whole" if self.choice.is_training else "inference"
        return details | {
            "dryRun": self._plan | {"coverage": coverage, "isExact": not doubts},
            "warnings": doubts + details["warnings"],
            "reservedBytes": torch.cuda.max_memory_reserved(self.device.accelerator),
            "allocatedBytes": torch.cuda.max_memory_allocated(self.device.accelerator),
        }
