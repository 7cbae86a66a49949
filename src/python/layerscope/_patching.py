"""For dry runs and trials, which have a process of their own. A recording patches nothing this way."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


def replace(owner: object, name: str, around: Callable[..., Any]) -> None:
    """`around` gets the original first."""
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(lambda *args, **kwargs: around(original, *args, **kwargs)))
