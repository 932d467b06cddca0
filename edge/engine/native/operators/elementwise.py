"""Activations and arithmetic. All but the sum of two tensors only change a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edge.engine.native.graph import UnsupportedError, dtype_of
from edge.engine.native.operators.rules import Call, lowers
from edge.engine.native.program import ShapeError
from edge.engine.native.values import Feed, Grid, Mapped, Pending, Shape, Value, constant, is_constant
from edge.records import Array

Function = Callable[[Array], Array]


def _divide(dividend: Array, divisor: Array) -> Array:
    quotient: Array = np.true_divide(dividend, divisor)
    return quotient if dividend.dtype.kind == "f" else np.trunc(quotient).astype(dividend.dtype)


ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
}


def apply(call: Call, value: Value, function: Function, operand_shape: Shape = ()) -> Value:
    """Apply a function of one element, which may broadcast a constant of `operand_shape`."""
    if isinstance(value, Pending):
        raise UnsupportedError("its input is not quantised to 8 bits")
    shape = np.broadcast_shapes(value.shape, operand_shape) if operand_shape else value.shape
    if not isinstance(value, Mapped | Feed):
        call.program.reserve(shape)
        return np.asarray(function(constant(value)))
    if shape != value.shape:
        raise UnsupportedError("broadcasting a tensor over a larger constant is not supported")
    if isinstance(value, Feed):
        return replace(value, prepare=(*value.prepare, function))
    call.program.reserve(np.broadcast_shapes(value.table.shape, operand_shape))
    return replace(value, table=function(value.table), quantized=None)


@lowers("Identity")
def identity(call: Call) -> Value:
    return call.input(0)


@lowers("Cast")
def cast(call: Call) -> Value:
    value, dtype = call.input(0), dtype_of(call.attributes["to"])
    if isinstance(value, Feed) and dtype != np.float32:
        raise UnsupportedError("a float input must stay float32")
    return apply(call, value, lambda elements: elements.astype(dtype))


@lowers("Relu", "Clip")
def clamp(call: Call) -> Value:
    limits = (np.array(0), None) if call.operator == "Relu" else (call.constant(1), call.constant(2))
    low, high = (None if limit is None else limit.item() for limit in limits)

    def function(elements: Array) -> Array:
        raised = elements if low is None else np.maximum(elements, low)
        return raised if high is None else np.minimum(raised, high)

    value = call.input(0)
    if isinstance(value, Pending):
        return replace(value, clamps=(*value.clamps, function))
    return apply(call, value, function)


@lowers("LeakyRelu")
def leaky_relu(call: Call) -> Value:
    slope = np.float32(float(call.attributes.get("alpha", 0.01)))
    return apply(call, call.input(0), lambda reals: np.where(reals < 0, reals * slope, reals))


@lowers("Sigmoid")
def sigmoid(call: Call) -> Value:
    return apply(call, call.input(0), lambda reals: 1 / (1 + np.exp(-reals)))


@lowers("Floor")
def floor(call: Call) -> Value:
    return apply(call, call.input(0), np.floor)


@lowers(*ARITHMETIC)
def arithmetic(call: Call) -> Value:
    left, right, function = call.input(0), call.input(1), ARITHMETIC[call.operator]
    if is_constant(right):
        second = constant(right)
        return apply(call, left, lambda first: function(first, second), second.shape)
    if is_constant(left):
        first = constant(left)
        return apply(call, right, lambda second: function(first, second), first.shape)
    # Two functions of one tensor, as in x * sigmoid(x), are still one table.
    if (
        isinstance(left, Mapped)
        and isinstance(right, Mapped)
        and (left.source, left.axes) == (right.source, right.axes)
    ):
        call.program.reserve(np.broadcast_shapes(left.table.shape, right.table.shape))
        return replace(left, table=function(left.table, right.table), quantized=None)
    if call.operator != "Add":
        raise UnsupportedError("it needs a constant on one side")
    return _add_tensors(call, left, right)


def _add_tensors(call: Call, left: Value, right: Value) -> Pending:
    if left.shape != right.shape:
        if all(a == b or 1 in (a, b) for a, b in zip(left.shape, right.shape, strict=True)):
            raise UnsupportedError("broadcasting one tensor over another is not supported")
        raise ShapeError(f"its inputs have shapes {left.shape} and {right.shape}")
    (a, a_grid), (b, b_grid) = call.program.quantized(left), call.program.quantized(right)

    def emit(grid: Grid) -> int:
        a_factor, b_factor = a_grid.scale / grid.scale, b_grid.scale / grid.scale
        offset = grid.zero_point - (a_factor * a_grid.zero_point + b_factor * b_grid.zero_point)
        return call.program.emit("add", [a, b], left.shape, mix=[a_factor, b_factor, offset])

    return Pending(left.shape, emit)
