"""Checks the caller's arrays, keeps a plan for each size, and runs it."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from edge import _nn
from edge.engine.native.graph import Input, UnsupportedError, read_graph
from edge.engine.native.lowering import check_support, fold_constants, lower
from edge.engine.native.program import Port, ShapeError
from edge.engine.native.values import Feed, Shape
from edge.errors import InputError, ModelError
from edge.records import Array

MAX_PLANS = 16
MAX_IDLE_PLAN_BYTES = 64 << 20
# What a symbolic height or width is taken to be when the graph is tried out at loading.
TRIAL_SIZE = 256


class SizedPlan:
    """A graph, ready to run on inputs of one size."""

    def __init__(self, backend: NativeBackend, shapes: Sequence[Shape]) -> None:
        if len({shape[0] for shape in shapes}) > 1:
            raise ShapeError("its inputs differ in batch size")
        program = lower(backend.graph, shapes, backend.folded)
        self._ports, self._outputs = program.ports, program.outputs
        try:
            self.plan = _nn.Plan(program.tensors, program.steps, backend.isa, backend.threads)
        except (ValueError, MemoryError) as error:
            raise UnsupportedError(f"the native engine cannot plan it: {error}") from error

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        outputs = [np.empty(output.shape, output.dtype) for output in self._outputs]
        self.plan.run([_view(port, inputs, outputs) for port in self._ports])
        return [
            array.reshape(output.declared_shape) for array, output in zip(outputs, self._outputs, strict=True)
        ]


class NativeBackend:
    """Runs an int8 QDQ graph on our own kernels."""

    name = "native"

    def __init__(self, content: bytes, isa: str, threads: int) -> None:
        graph = read_graph(content)
        check_support(graph)
        try:
            self.graph, self.folded = fold_constants(graph)
        except ShapeError as error:
            raise ModelError(str(error)) from error
        self.isa, self.threads = isa, threads
        self.plans: OrderedDict[tuple[Shape, ...], SizedPlan] = OrderedDict()

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        if len(inputs) != len(self.graph.inputs):
            raise InputError(f"it takes {len(self.graph.inputs)} inputs, not {len(inputs)}")
        for declared, array in zip(self.graph.inputs, inputs, strict=True):
            _check_input(declared, array)
        shapes = tuple(array.shape for array in inputs)
        try:
            plan = self._plan(shapes)
        except (ShapeError, ModelError) as error:
            raise InputError(f"it cannot take shape {', '.join(map(str, shapes))}: {error}") from error
        return plan.run(inputs)

    def try_out(self) -> None:
        """Find out now, and not at the first run, whether we can run this graph."""
        declared = [value.shape for value in self.graph.inputs]
        shapes = tuple((batch or 1, *(size or TRIAL_SIZE for size in sizes)) for batch, *sizes in declared)
        try:
            self._plan(shapes)
        except ShapeError as error:
            if not any(None in shape for shape in declared):
                raise ModelError(str(error)) from error

    def _plan(self, shapes: tuple[Shape, ...]) -> SizedPlan:
        if shapes not in self.plans:
            plan = SizedPlan(self, shapes)
            while len(self.plans) >= MAX_PLANS or self._planned_bytes() > MAX_IDLE_PLAN_BYTES:
                self.plans.popitem(last=False)
            self.plans[shapes] = plan
        self.plans.move_to_end(shapes)
        return self.plans[shapes]

    def _planned_bytes(self) -> int:
        return sum(sized.plan.bytes for sized in self.plans.values())


def _check_input(declared: Input, array: Array) -> None:
    fits = array.ndim == len(declared.shape) and all(
        size >= 1 and wanted in (None, size) for wanted, size in zip(declared.shape, array.shape, strict=True)
    )
    if array.dtype != declared.dtype or not fits:
        wanted = ", ".join(str(size or "any") for size in declared.shape)
        raise InputError(
            f"input {declared.name!r} must be {declared.dtype} ({wanted}), not {array.dtype} {array.shape}"
        )


def _view(port: Port, inputs: Sequence[Array], outputs: Sequence[Array]) -> Array:
    if isinstance(port.end, Feed):
        array = inputs[port.end.index]
        for function in port.end.prepare:
            with np.errstate(all="ignore"):
                array = function(array).astype(np.float32, copy=False)
    else:
        array = outputs[port.end]
    return (array.view(np.uint8) if array.dtype == np.int8 else array).transpose(port.to_nhwc)
