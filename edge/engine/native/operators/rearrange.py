"""The operators that change a tensor's axes, or join tensors."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.operators.picking import joined
from edge.engine.native.operators.rules import Call, lowers
from edge.engine.native.program import BLOCK, NOT_QUANTIZED, ShapeError
from edge.engine.native.values import (
    Feed,
    Flat,
    Grid,
    Mapped,
    Pending,
    Shape,
    Value,
    constant,
    expect,
    is_constant,
)
from edge.records import Array


@lowers("Transpose")
def transpose(call: Call) -> Value:
    value = call.input(0)
    axes = list(range(len(value.shape)))
    order = call.attributes.get("perm", axes[::-1])
    if sorted(order) != axes:
        raise ValueError(f"{order} is not an order of its input's axes")
    shape = tuple(value.shape[axis] for axis in order)
    if isinstance(value, Feed) and order[0] == 0:
        return replace(value, shape=shape, prepare=(*value.prepare, lambda array: array.transpose(order)))
    if isinstance(value, np.ndarray):
        return value.transpose(order)
    mapped = expect(value, Mapped, NOT_QUANTIZED)
    table_order = (0, *(axis + 1 for axis in order))
    return replace(
        mapped,
        shape=shape,
        table=mapped.table.transpose(table_order),
        axes=tuple(mapped.axes[axis] for axis in order),
        quantized=mapped.quantized and (mapped.quantized[0], mapped.quantized[1].transpose(table_order)),
    )


@lowers("Reshape")
def reshape(call: Call) -> Value:
    shape = call.input(0).shape
    sizes = [size or shape[axis] for axis, size in enumerate(constant(call.input(1)).tolist())]
    return _reshaped(call, _shaped(shape).reshape(sizes).shape)


@lowers("Flatten")
def flatten(call: Call) -> Value:
    shape, axis = call.input(0).shape, call.attributes.get("axis", 1)
    return _reshaped(call, (math.prod(shape[:axis]), math.prod(shape[axis:])))


@lowers("Squeeze", "Unsqueeze")
def change_rank(call: Call) -> Value:
    shaped, given = _shaped(call.input(0).shape), call.constant(1)
    axes = tuple(call.attributes.get("axes", ()) if given is None else given)
    changed = shaped.squeeze(axes or None) if call.operator == "Squeeze" else np.expand_dims(shaped, axes)
    return _reshaped(call, changed.shape)


@lowers("Concat")
def concat(call: Call) -> Value:
    axis = call.attributes["axis"]
    if all(is_constant(value) for value in call.inputs):
        call.program.reserve([sum(constant(value).size for value in call.inputs)])
        return np.concatenate([constant(value) for value in call.inputs], axis)
    parts = [expect(value, Mapped, NOT_QUANTIZED) for value in call.inputs]
    if axis not in (1, -3) or any(part.table.dtype != np.float32 for part in parts):
        raise UnsupportedError("only dequantised tensors can be joined, and only along their channels")
    if len({(part.shape[0], *part.shape[2:]) for part in parts}) > 1:
        raise ShapeError(f"its inputs have shapes {[part.shape for part in parts]}")
    batch, _, height, width = parts[0].shape
    shape = (batch, sum(part.shape[1] for part in parts), height, width)

    tight = shape[1] < BLOCK // 2

    def emit(grid: Grid) -> int:
        tensors = [call.program.on_grid(part, grid, tight) for part in parts]
        return call.program.emit("concat", tensors, shape, "tight" if tight else "blocked")

    return joined(parts) or Pending(shape, emit)


def _shaped(shape: Shape) -> Array:
    """Return an array that takes no memory, for NumPy to work out shapes on."""
    return np.broadcast_to(False, shape)


def _reshaped(call: Call, shape: Shape) -> Value:
    value = call.input(0)
    if is_constant(value):
        call.program.reserve(shape)
        return constant(value).reshape(shape)
    picture = value.picture if isinstance(value, Flat) else value
    if not isinstance(picture, Mapped | Pending) or shape not in (picture.shape, Flat(picture).shape):
        raise UnsupportedError("a picture can only be flattened, or made whole again")
    return picture if shape == picture.shape else Flat(picture)
