"""The operators that move or choose levels and compute none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.operators.rules import Call, lowers
from edge.engine.native.operators.window import slide
from edge.engine.native.program import NOT_QUANTIZED, ShapeError, check_size
from edge.engine.native.values import (
    LEVELS,
    NCHW,
    Feed,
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

# Where output pixel `x` lies in the input, given the scale and the input's and the output's length.
COORDINATES: dict[str, Callable[[Array, np.float32, int, int], Array]] = {
    "asymmetric": lambda x, scale, before, after: x / scale,
    "half_pixel": lambda x, scale, before, after: (x + 0.5) / scale - 0.5,
    "pytorch_half_pixel": lambda x, scale, before, after: (x + 0.5) / scale - 0.5 if after > 1 else 0 * x,
    "tf_half_pixel_for_nn": lambda x, scale, before, after: (x + 0.5) / scale,
    "align_corners": lambda x, scale, before, after: x * (before - 1) / max(after - 1, 1),
}
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
}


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


@lowers("MaxPool")
def max_pool(call: Call) -> Value:
    value = expect(call.input(0), Mapped, NOT_QUANTIZED)
    if not (value.table[1:] >= value.table[:-1]).all():
        # The highest stored level is not the largest value, so store the values first.
        tensor, grid = call.program.quantized(value)
        value = Mapped(tensor, value.shape, grid.dequantize(LEVELS), quantized=(grid, LEVELS))
    size, window = slide(call, call.attributes["kernel_shape"])
    return _choose(call, value, "max_pool", size, **window)


@lowers("Resize")
def resize(call: Call) -> Value:
    value = expect(call.input(0), Mapped, NOT_QUANTIZED)
    mode = call.attributes.get("mode", "nearest")
    coordinates = call.attributes.get("coordinate_transformation_mode", "half_pixel")
    if mode != "nearest" or coordinates not in COORDINATES:
        raise UnsupportedError(f"mode {mode} with {coordinates} coordinates is not supported")
    if call.attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise UnsupportedError("keep_aspect_ratio_policy is not supported")
    shape, scales = _resized(call, value.shape)
    if shape[:2] != value.shape[:2]:
        raise UnsupportedError("only height and width can be resized")
    check_size(shape)
    rounding = ROUNDINGS[call.attributes.get("nearest_mode", "round_prefer_floor")]

    def sources(axis: int) -> Array:
        before, after = value.shape[axis], shape[axis]
        places = COORDINATES[coordinates](np.arange(after, dtype=np.float32), scales[axis], before, after)
        return rounding(places).clip(0, before - 1).astype(np.int32)

    return _choose(call, value, "gather", shape[2:], rows=sources(2), columns=sources(3))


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

    def emit(grid: Grid) -> int:
        tensors = [call.program.store(part, grid.quantize(part.table)) for part in parts]
        return call.program.emit("concat", tensors, shape)

    return Pending(shape, emit)


def _choose(call: Call, value: Mapped, kind: str, size: Shape, /, **parameters: ArrayLike) -> Mapped:
    """Emit a step that picks among the stored levels. The table then applies to its result as well."""
    if value.table.shape[3:] != (1, 1):
        raise UnsupportedError("arithmetic with a constant that varies over the picture is not supported")
    shape = (*value.shape[:2], *size)
    tensor = call.program.emit(kind, [call.program.store(value)], shape, "blocked", **parameters)
    return replace(value, source=tensor, shape=shape, axes=NCHW)


def _resized(call: Call, shape: Shape) -> tuple[Shape, Array]:
    axes = call.attributes.get("axes", list(NCHW))
    given_scales, given_sizes = call.constant(2), call.constant(3)
    lengths, scales = np.array(shape, np.float32), np.ones(len(shape), np.float32)
    if given_sizes is not None:
        sizes = np.array(shape)
        sizes[axes] = given_sizes
        return tuple(sizes.tolist()), sizes.astype(np.float32) / lengths
    if given_scales is None:
        raise ValueError("it has neither scales nor sizes")
    scales[axes] = given_scales
    return tuple(int(length) for length in lengths * scales), scales
