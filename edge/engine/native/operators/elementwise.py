"""Activations and arithmetic. Most only change a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edge.engine.native.graph import UnsupportedError, dtype_of
from edge.engine.native.operators.rules import Call, lowers, lowers_elementwise
from edge.engine.native.program import NOT_QUANTIZED, ShapeError
from edge.engine.native.values import (
    Feed,
    Grid,
    Mapped,
    Pending,
    Shape,
    Value,
    check_reach,
    constant,
    is_constant,
)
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
        raise UnsupportedError(NOT_QUANTIZED)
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


@lowers_elementwise("Identity")
def identity(call: Call) -> Value:
    return call.input(0)


@lowers_elementwise("Cast")
def cast(call: Call) -> Value:
    value, dtype = call.input(0), dtype_of(call.attributes["to"])
    if isinstance(value, Feed) and dtype != np.float32:
        raise UnsupportedError("a float input must stay float32")
    return apply(call, value, lambda elements: elements.astype(dtype))


@lowers_elementwise("Relu", "Clip")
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


@lowers_elementwise("LeakyRelu")
def leaky_relu(call: Call) -> Value:
    slope = np.float32(float(call.attributes.get("alpha", 0.01)))
    return apply(call, call.input(0), lambda reals: np.where(reals < 0, reals * slope, reals))


@lowers_elementwise("Sigmoid")
def sigmoid(call: Call) -> Value:
    return apply(call, call.input(0), lambda reals: 1 / (1 + np.exp(-reals)))


@lowers_elementwise("Floor")
def floor(call: Call) -> Value:
    return apply(call, call.input(0), np.floor)


@lowers_elementwise(*ARITHMETIC)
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
    if call.operator == "Div":
        raise UnsupportedError("it needs a constant on one side")
    return _combine(call, left, right)


@lowers("BatchNormalization")
def normalise(call: Call) -> Value:
    shape = call.input(0).shape
    gain, bias, mean, variance = (constant(call.input(index)).astype(float) for index in range(1, 5))
    if call.attributes.get("training_mode"):
        raise UnsupportedError("training mode is not supported")
    slope = gain / np.sqrt(variance + call.attributes.get("epsilon", 1e-5))
    source, source_grid = call.program.quantized(call.input(0))

    def emit(grid: Grid) -> int:
        factors = slope * source_grid.scale / grid.scale
        offsets = (bias - mean * slope) / grid.scale + grid.zero_point - factors * source_grid.zero_point
        check_reach(abs(factors * 255).max() + abs(offsets).max())
        return call.program.emit("affine", [source], shape, factors=factors, offsets=offsets)

    return Pending(shape, emit)


def _combine(call: Call, left: Value, right: Value) -> Pending:
    """Add, subtract or multiply two tensors, of which one may be broadcast over the other."""
    if not all(a == b or 1 in (a, b) for a, b in zip(left.shape, right.shape, strict=True)):
        raise ShapeError(f"its inputs have shapes {left.shape} and {right.shape}")
    shape = np.broadcast_shapes(left.shape, right.shape)
    if shape not in (left.shape, right.shape):
        raise UnsupportedError("broadcasting both inputs at once is not supported")
    signs = np.array([1, -1 if call.operator == "Sub" else 1], np.float32)
    if left.shape != shape:
        left, right, signs = right, left, signs[::-1]
    a, a_grid = call.program.quantized(left)
    b, b_grid = call.program.quantized(right, tight=right.shape[1] == 1)

    def emit(grid: Grid) -> int:
        if call.operator == "Mul":
            factor = float(a_grid.scale) * float(b_grid.scale) / float(grid.scale)
            check_reach(factor * 255 * 255)
            kind, first, second = "multiply", [1.0, -a_grid.zero_point], [factor, -factor * b_grid.zero_point]
        else:
            # In single precision, to round as ONNX Runtime does.
            a_factor, b_factor = (
                np.array([a_grid.line_to(grid)[0], b_grid.line_to(grid)[0]], np.float32) * signs
            )
            offset = grid.zero_point - (a_factor * a_grid.zero_point + b_factor * b_grid.zero_point)
            kind, first, second = "add", [a_factor, 0], [b_factor, offset]
        return call.program.emit(kind, [a, b], shape, first=first, second=second, zero_point=grid.zero_point)

    return Pending(shape, emit)
