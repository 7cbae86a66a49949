"""The types of the views' names and rows. src/analysis/tables/columns.cpp defines the columns."""

from typing import Literal, TypedDict

View = Literal[
    "calls",
    "tree",
    "layers",
    "types",
    "ops",
    "mixed",
    "peak",
    "owners",
    "ranges",
    "lines",
    "functions",
    "loader",
    "findings",
    "summary",
    "inputs",
]
Values = Literal["pass", "call", "total"]


class Row(TypedDict, total=False):
    """A row of a view, with that view's columns as keys. None means not measured."""

    path: str
    type: str
    op: str
    phase: str
    kind: str
    name: str
    key: str
    text: str
    action: str
    settings: str
    source: str
    function: str
    transform: str
    code: str
    content: str
    origin: str  # only in a dry run
    limit: str | None
    input_shapes: str
    output_shapes: str
    last_use_path: str | None
    odd_copy: str | None
    value: str | float | None
    layers: str | int | None
    no: int | None
    first_no: int | None
    last_no: int | None
    last_use_no: int | None
    calls: int | None
    backward_calls: int | None
    copies: int | None
    blocks: int | None
    alive_steps: int | None
    params: int | None
    start_ns: int | None
    time_ns: int | None
    self_time_ns: int | None
    backward_time_ns: int | None
    host_time_ns: int | None
    kernel_time_ns: int | None
    backward_kernel_time_ns: int | None
    idle_time_ns: int | None
    ideal_time_ns: int | None
    gain_ns: int | None
    total_time_ns: int | None
    sync_idle_ns: int | None
    operators: float | None
    syncs: float | None
    held_bytes: int | None
    total_macs: int | None
    total_pct: float | None
    held_pct: float | None
    bytes: int | None
    layer_bytes: int | None
    self_layer_bytes: int | None
    scratch_bytes: int | None
    live_bytes: int | None
    peak_bytes: int | None
    param_bytes: int | None
    input_bytes: int | None
    output_bytes: int | None
    gain_bytes: int | None
    macs: int | None
    self_macs: int | None
    backward_macs: int | None
    macs_per_s: int | None
    macs_per_byte: float | None
    time_pct: float | None
    self_time_pct: float | None
    with_children_pct: float | None
    time_spread_pct: float | None
    memory_pct: float | None
    bytes_pct: float | None
    efficiency_pct: float | None


class ComparisonRow(TypedDict, total=False):
    path: str
    type: str
    verdict: str | None
    copies: int | None
    saved_time_ns: int | None
    before_time_ns: int | None
    after_time_ns: int | None
    before_backward_time_ns: int | None
    after_backward_time_ns: int | None
    before_kernel_time_ns: int | None
    after_kernel_time_ns: int | None
    before_layer_bytes: int | None
    after_layer_bytes: int | None
    before_peak_bytes: int | None
    after_peak_bytes: int | None
    before_macs: int | None
    after_macs: int | None
    before_total_time_ns: int | None
    after_total_time_ns: int | None
    before_held_bytes: int | None
    after_held_bytes: int | None
    before_total_macs: int | None
    after_total_macs: int | None
    total_time_change_pct: float | None
    held_change_pct: float | None
    total_macs_change_pct: float | None
    noise_pct: float | None
    time_change_pct: float | None
    backward_time_change_pct: float | None
    kernel_time_change_pct: float | None
    memory_change_pct: float | None
    peak_change_pct: float | None
    macs_change_pct: float | None
    low_change_pct: float | None
    high_change_pct: float | None


class TuningRow(TypedDict):
    change: str
    verdict: str | None
    code: str
    outcome: str
    time_ns: int | None
    peak_bytes: int | None
    speedup: float | None
    low_speedup: float | None
    high_speedup: float | None
    output_error_pct: float | None
    source: str
    fits: str
    reserved_bytes: int | None
    macs_change_pct: float | None
