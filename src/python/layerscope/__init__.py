"""Time, memory and MACs for every layer of PyTorch code, as it is.

    print(layerscope.profile(model, x))              # repeats one pass

    with layerscope.record(model) as recording:      # runs your code once
        train(model)
    recording.profile.show()

`python -m layerscope train.py` records a whole script. Importing this package does not import PyTorch.
"""

import hashlib  # noqa: F401 - loads Python's own OpenSSL, with its certificates, before _native can bring another

from . import _probe
from ._measuring import Recording, profile, record, tune
from ._native import Error, UsageError
from ._native import version as __version__
from ._profile import Profile, check, compare, load
from ._rows import ComparisonRow, Row, TuningRow, View

__all__ = [
    "ComparisonRow",
    "Error",
    "Profile",
    "Recording",
    "Row",
    "TuningRow",
    "UsageError",
    "View",
    "__version__",
    "check",
    "compare",
    "load",
    "profile",
    "record",
    "tune",
]

_probe.when_torch_is_imported(_probe.attach_if_built)
