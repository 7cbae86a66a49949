"""Follows torch.compile: keeps its time out of the model's, and has Inductor mark each kernel with its modules.

All of this uses PyTorch's private parts. Where one is missing, compiled code counts as a whole.
"""

from __future__ import annotations

import contextlib
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from traceback import FrameSummary, walk_stack
from typing import Any

import torch

from . import _native
from ._importhook import ImportHook
from ._modules import NO_MODULE, Modules

_CALLBACKS = "torch._dynamo.callback"
# Inductor's own marks reach only torch.profiler. src/live/compiledkernels.cpp reads these.
_BEGIN_RANGE = "torch.autograd._record_function_with_args_enter"
_END_RANGE = "torch.autograd._record_function_with_args_exit"


def _product_of(node: torch.fx.Node) -> str:
    """Flex attention runs as a kernel, with no operator. These lines give its name, sizes and types, as in a trace."""
    name = getattr(node.target, "__name__", "")
    if name not in ("flex_attention", "flex_attention_backward"):
        return ""
    tensors: list[Any] = [operand.meta.get("val") for operand in node.args[:3] if isinstance(operand, torch.fx.Node)]
    if not all(isinstance(tensor, torch.Tensor) and all(type(n) is int for n in tensor.shape) for tensor in tensors):
        return ""
    types = {torch.float16: "c10::Half", torch.bfloat16: "c10::BFloat16", torch.float64: "double"}
    sizes, type_names = [list(t.shape) for t in tensors], [types.get(t.dtype, "float") for t in tensors]
    return f"\nhigher_order::{name}\n{json.dumps(sizes)}\n{json.dumps(type_names)}"


@contextlib.contextmanager
def _marking_kernels() -> Iterator[None]:
    """The marks are lines of the generated wrapper, so the compile cache keeps them. The kernels stay as they are."""
    from unittest.mock import patch

    from torch._inductor import config, debug
    from torch._inductor.codegen.triton import TritonScheduling
    from torch._inductor.codegen.wrapper import PythonWrapperCodegen
    from torch._inductor.virtualized import V

    run_passes = PythonWrapperCodegen.run_wrapper_ir_passes
    define_kernel, comment = TritonScheduling.define_kernel, TritonScheduling.codegen_comment
    last_kernel = ""

    module_of = vars(debug)["innermost_module_fqn"]  # a KeyError before PyTorch 2.16

    def owner_of(node: torch.fx.Node) -> str | None:
        """Inductor leaves out the compiled module itself, and so would give its work to whatever is fused with it."""
        path = module_of(node) or ("." if node.op == "call_function" and node.meta.get("stack_trace") else None)
        return path and f"{node.target}\t{path}\t{_product_of(node)}"

    def note_kernel(*args: Any, **kwargs: Any) -> str:
        nonlocal last_kernel
        return (last_kernel := str(define_kernel(*args, **kwargs)))

    def name_kernel(scheduling: Any, nodes: Any, kernel_name: str | None = None) -> None:
        """A mix-order reduction has just been defined, but passes no name."""
        comment(scheduling, nodes, kernel_name or last_kernel)

    def is_python() -> bool:
        return not V.graph.cpp_wrapper and not V.graph.fx_wrapper

    def mark_kernel(wrapper: Any, kernel_name: str, debug_handle: int | None = None) -> None:
        noted = vars(debug)["_inductor_kernel_module_fqn"].get(f"{kernel_name}:{debug_handle}", ())
        owners = [owner.split("\t") for owner in noted]
        # One of PyTorch's own operators also lists the modules that made its inputs.
        paths = [path for op, path, _ in owners if kernel_name.endswith(op)] or [path for _, path, _ in owners]
        mark = "\t".join(["layerscope:kernel", kernel_name, *dict.fromkeys(paths)])
        if len(products := [product for *_, product in owners if product]) == 1 and "_tem_" in kernel_name:
            mark += products[0]
        if is_python():
            wrapper.writeline(f"{_END_RANGE}({_BEGIN_RANGE}({mark!r}))")

    def mark_graph(wrapper: Any, *args: Any, **kwargs: Any) -> None:
        run_passes(wrapper, *args, **kwargs)
        if is_python():
            begin, end = f"layerscope_range = {_BEGIN_RANGE}('layerscope:graph')", f"{_END_RANGE}(layerscope_range)"
            wrapper.lines = [begin, *wrapper.lines, end]

    with (
        config.patch({"trace.provenance_tracking_level": config.trace.provenance_tracking_level or 1}),
        torch.compiler.config.patch(cache_key_tag=f"{torch.compiler.config.cache_key_tag}+layerscope-2"),  # type: ignore[attr-defined]
        patch.multiple(
            PythonWrapperCodegen, write_provenance_debug_handle=mark_kernel, run_wrapper_ir_passes=mark_graph
        ),
        patch.multiple(TritonScheduling, define_kernel=note_kernel, codegen_comment=name_kernel),
        patch.object(debug, "innermost_module_fqn", owner_of),
    ):
        yield


def _first_line(text: object) -> str:
    return next(iter(str(text).strip().splitlines()), "")[:200].rstrip(".")


@dataclass
class _Event:
    node: int
    reason: str
    mark: int | None = None  # of a recompile; a graph break is there in every iteration


class Compiler:
    """Watches from its making until it is closed."""

    def __init__(self, modules: Modules, is_on_host: Callable[[], bool]) -> None:
        self._modules = modules
        self._is_on_host = is_on_host
        self._recompiles: list[_Event] = []
        self._breaks: dict[tuple[str, int | None], _Event] = {}  # by the line that breaks
        self._why_whole = "they were compiled before the recording began"
        self._is_compiling = False
        self._undo = contextlib.ExitStack()
        if _CALLBACKS in sys.modules:
            self._watch()
        else:
            self._undo.callback(ImportHook(_CALLBACKS, self._watch).cancel)

    def close(self) -> None:
        self._undo.close()

    def drop_through(self, mark: int) -> None:
        self._recompiles = [event for event in self._recompiles if (event.mark or 0) > mark]

    def events(self) -> list[dict[str, object]]:
        """As a profile's run holds them, but with nodes for modules."""
        events = [*self._recompiles, *self._breaks.values()]
        return [{"isRecompile": e.mark is not None, "module": e.node, "reason": e.reason} for e in events]

    def why_whole(self) -> str:
        """For a profile that has compiled modules but no kernels of theirs."""
        return f"Compiled modules are measured as a whole, including their children: {self._why_whole}."

    def _watch(self) -> None:
        # Unlike a registered callback, this outlives torch.compiler.reset().
        handler = getattr(sys.modules[_CALLBACKS], "callback_handler", None)
        if (original := getattr(handler, "install_callbacks", None)) is None:
            self._why_whole = f"the compiler of PyTorch {torch.__version__} is not supported"
            return
        process = os.getpid()

        @contextlib.contextmanager
        def around_compiling(*args: Any, **kwargs: Any) -> Iterator[None]:
            # A CUDA graph's capture counts as compiling too, but tells what each replay will do.
            is_capture = any(getattr(trigger, "name", "") == "CUDAGRAPH_RECORDING" for trigger in args)
            is_ours = os.getpid() == process and not self._is_compiling and not is_capture
            with self._compiling() if is_ours else contextlib.nullcontext(), original(*args, **kwargs):
                yield

        vars(handler)["install_callbacks"] = around_compiling
        self._undo.callback(vars(handler).pop, "install_callbacks")

    @contextlib.contextmanager
    def _compiling(self) -> Iterator[None]:
        with contextlib.ExitStack() as undo:
            if not self._is_on_host():  # a GPU's clock cannot be stopped, so it gets a step under (other)
                undo.enter_context(torch.autograd.profiler.record_function("layerscope:compiling"))
            _native.set_paused(True)
            undo.callback(_native.set_paused, False)
            self._is_compiling = True
            undo.callback(setattr, self, "_is_compiling", False)
            try:
                undo.enter_context(_marking_kernels())
                self._why_whole = "only Inductor's default wrapper reports which module a kernel belongs to"
            except Exception:
                self._why_whole = f"PyTorch {torch.__version__} does not report a kernel's module, as 2.16 does"
            known_breaks = 0
            with contextlib.suppress(Exception):  # no finding is worth the user's run
                known_breaks = len(torch._dynamo.utils.graph_break_reasons)
                self._note_recompile()
            yield
            with contextlib.suppress(Exception):
                for cause in torch._dynamo.utils.graph_break_reasons[known_breaks:]:
                    self._note_break(cause.reason, cause.user_stack)

    def _note_recompile(self) -> None:
        context = torch._guards.CompileContext.current_compile_id()
        is_backward = torch._C._current_graph_task_id() != -1
        if context is None or not context.frame_compile_id or is_backward:
            return
        # The frame's own failures were added just now, and are told apart by its number.
        failures = (text for texts in torch._dynamo.utils.guard_failures.values() for text in texts)
        own = [str(text).partition(": ")[2] for text in failures if str(text).startswith(f"{context.frame_id}/")]
        reason = _first_line(own[-1].partition("  #")[0]) if own else "a guard failed"
        self._recompiles.append(_Event(self._running_node(), reason, _native.mark()))

    def _running_node(self) -> int:
        node = self._modules.innermost_in(walk_stack(inspect.currentframe()))
        return NO_MODULE if node is None else node

    def _note_break(self, reason: str, stack: list[FrameSummary]) -> None:
        """Dynamo meets one break once in each frame around it, and last in the module that has it."""
        if stack:
            place = f"{os.path.basename(stack[-1].filename)}:{stack[-1].lineno}"
            text = f"{_first_line(reason)} ({place})"
            self._breaks[stack[-1].filename, stack[-1].lineno] = _Event(self._running_node(), text)
