"""The ways to measure live code. PyTorch is imported only when one is used."""

from __future__ import annotations

import os
import weakref
from collections.abc import Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._profile import FileName, Profile
from ._rows import TuningRow

if TYPE_CHECKING:
    from torch import nn

    from ._session import Session


def _check_module(model: object, name: str = "model") -> None:
    from torch import nn

    if not isinstance(model, nn.Module):
        hint = (
            "That looks like a state_dict: load it into its module."
            if isinstance(model, Mapping)
            else "That is a class: make an instance of it."
            if isinstance(model, type)
            else "For any other code, use `with layerscope.record():`."
        )
        raise TypeError(f"{name} must be a torch.nn.Module, not {type(model).__name__}. {hint}")


def size_in_bytes(size: int | str) -> int:
    return _native.parse_size(str(size))


def _arguments_of(args: Any, kwargs: Mapping[str, Any] | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """A named tuple, such as a PackedSequence, is one value."""
    return args if type(args) is tuple else (args,), dict(kwargs or {})


def profile(
    model: nn.Module,
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    mode: Literal["inference", "autograd", "training"] | None = None,
    warmup: int | None = None,
    iterations: int | None = None,
    threads: int | None = None,
    optimizer: Literal["none", "sgd", "momentum", "adam", "adamw"] = "none",
) -> Profile:
    """Measures `model(*args, **kwargs)` by repeating it, on the device that the model is on.

    `args` is a tuple of arguments, or a single one. The model, its gradients, the arguments and the random state
    are left as they were.

    mode: "inference" (the default) is eval() without gradients. "autograd" keeps what a backward pass would need.
        "training" is train(), and backward from the sum of the floating-point outputs.
    warmup, iterations: The number of warm-up passes and of timed passes. By default Layerscope runs passes until the
        time is stable, which takes a few seconds.
    threads: The number of CPU threads that PyTorch's operators use during this call.
    optimizer: In training mode, each pass ends with a step of this optimiser. The weights stay unchanged.
    """
    _check_module(model)
    if mode not in (None, "inference", "autograd", "training"):
        raise _native.UsageError(f"There is no mode {mode!r}. Choose one of: inference, autograd, training.")
    if optimizer not in ("none", "sgd", "momentum", "adam", "adamw"):
        raise _native.UsageError(
            f"There is no optimizer {optimizer!r}. Choose one of: none, sgd, momentum, adam, adamw."
        )
    if optimizer != "none" and mode != "training":
        raise _native.UsageError('An optimiser step runs only in training mode. Add mode="training".')
    for name, count, least in (("warmup", warmup, 0), ("iterations", iterations, 1), ("threads", threads, 1)):
        most = 1024 if name == "threads" else 1_000_000
        if count is not None and not (isinstance(count, int) and least <= count <= most):
            raise _native.UsageError(f"{name} must be a whole number from {least} to {most:,}, not {count!r}.")
    from ._repeating import PassOptions, profile_repeatedly

    return profile_repeatedly(
        model, *_arguments_of(args, kwargs), PassOptions(mode, warmup, iterations, threads, optimizer)
    )


def tune(
    model: nn.Module,
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    budget: float = 60,
    export: FileName | None = None,
) -> list[TuningRow]:
    """Tries ways to make `model(*args, **kwargs)` faster in inference, and times each against the original.

    Returns a row for each change, the fastest first, with its `speedup`, `peak_bytes`, `output_error_pct` and the
    `code` that makes the change. It works on copies of the model, so it needs memory for two more sets of weights.

    budget: The total time limit in seconds. It is checked between passes, so a running compilation can overrun it.
    export: Also write the results to this .html, .csv or .json file.
    """
    _check_module(model)
    if export_file := os.fsencode(os.path.expanduser(export or "")):
        _native.format_of_export(export_file)  # so that a typo does not cost the trials
    if not (isinstance(budget, (int, float)) and budget > 0):
        raise _native.UsageError(f"budget must be a number of seconds above 0, not {budget!r}.")
    from . import _probe
    from ._tuning import tune_copies

    _probe.attach()
    return tune_copies(model, _arguments_of(args, kwargs), budget, export_file)


class Recording:
    """The recording that `record()` returns. Use it in a `with` statement."""

    def __init__(self, models: dict[str | None, nn.Module], memory_limit: int | None) -> None:
        self._models: Mapping[str | None, nn.Module] = models
        self._memory_limit = memory_limit
        self._session: Session | None = None
        self._profile: Profile | None = None
        self._why_no_profile = "The profile is available once the `with` block has ended."

    def __enter__(self) -> Recording:
        from ._session import Session

        session = Session(self._memory_limit)
        session.record(dict(self._models))
        self._session = session
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        session, self._session = self._session, None
        if session is None:
            return
        try:
            # A recording that is kept must not hold their memory.
            self._models = weakref.WeakValueDictionary(self._models)
            self._profile = session.finish(error)
            self._why_no_profile = session.failure
        finally:
            session.close()  # Ctrl+C can come before finish() has begun

    def step(self) -> None:
        """Ends an iteration. Without such calls, iterations end after the optimisers' steps."""
        if self._session is None:
            raise _native.Error("Call step() inside the `with` block.")
        self._session.step()

    @property
    def profile(self) -> Profile:
        """The recorded profile. It is available even if the block raised an exception."""
        if self._profile is None:
            raise _native.Error(self._why_no_profile)
        return self._profile


def record(
    model: nn.Module | None = None, *, memory_limit: int | str | None = None, **named_models: nn.Module
) -> Recording:
    """Records the code in a `with` block as it runs, and changes nothing that it computes.

    If you pass no model, it records the models that the code calls. Pass several models as keyword arguments, and
    each is listed under its keyword.

    memory_limit: A number of bytes, or a size such as "8GiB". Above this limit the code gets torch.OutOfMemoryError,
        as it would on a device of that size.
    """
    models: dict[str | None, nn.Module] = {} if model is None else {None: model}
    for name, given in (*models.items(), *named_models.items()):
        _check_module(given, name or "model")
        models[name] = given
    return Recording(models, None if memory_limit is None else size_in_bytes(memory_limit))
