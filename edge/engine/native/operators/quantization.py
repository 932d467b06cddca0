"""QuantizeLinear and DequantizeLinear."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from edge.engine.native.graph import UnsupportedError, dtype_of
from edge.engine.native.operators.rules import Call, lowers_elementwise
from edge.engine.native.values import (
    LEVELS,
    Feed,
    Grid,
    Mapped,
    Pending,
    QuantizedConstant,
    Value,
    constant,
    expect,
    to_codes,
    to_levels,
)
from edge.records import Array


@lowers_elementwise("QuantizeLinear")
def quantize(call: Call) -> Value:
    value, zero_point = call.input(0), call.constant(2)
    dtype = dtype_of(call.attributes.get("output_dtype") or 2) if zero_point is None else zero_point.dtype
    if not isinstance(value, Mapped | Feed | Pending):
        return _quantize_constant(call, constant(value), dtype)
    grid = _grid(call, dtype)
    if isinstance(value, Mapped):
        call.program.reserve(value.table.shape)
        return replace(value, table=to_codes(grid.quantize(value.table), dtype), quantized=None)
    if isinstance(value, Feed):
        return Mapped(replace(value, grid=grid), value.shape, to_codes(LEVELS, dtype))
    levels = LEVELS
    if value.clamps:
        # Clamping commutes with rounding. Where the grid ends at the clamp, the table changes nothing.
        levels = grid.quantize(
            functools.reduce(lambda x, clamp: clamp(x), value.clamps, grid.dequantize(LEVELS))
        )
    return Mapped(value.emit(grid), value.shape, to_codes(levels, dtype))


@lowers_elementwise("DequantizeLinear")
def dequantize(call: Call) -> Value:
    value = call.input(0)
    if isinstance(value, np.ndarray):
        return QuantizedConstant(value, *_along_axis(call, value.shape, value.dtype))
    mapped = expect(value, Mapped, "its input is not an 8-bit tensor")
    call.program.reserve(mapped.table.shape)
    grid, levels = _grid(call, mapped.table.dtype), to_levels(mapped.table)
    return replace(mapped, table=grid.dequantize(levels), quantized=(grid, levels))


def _parameters(call: Call, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    scale, zero_point = constant(call.input(1)), call.constant(2)
    if call.attributes.get("block_size") or scale.dtype != np.float32:
        raise UnsupportedError("only float32 scales, for a tensor or for each channel, are supported")
    return scale, np.zeros(1, dtype) if zero_point is None else zero_point


def _grid(call: Call, dtype: np.dtype[Any]) -> Grid:
    scale, zero_point = _parameters(call, dtype)
    if dtype.char not in "bB" or scale.size != 1 or zero_point.size != 1:
        raise UnsupportedError("activations must be int8 or uint8, with one scale for the tensor")
    if zero_point.dtype != dtype:
        raise ValueError("its zero point and its input differ in type")
    if not 0 < scale.item() < np.inf:
        raise ValueError(f"its scale is {scale.item()}")
    return Grid(np.float32(scale.item()), zero_point.item() + (128 if dtype == np.int8 else 0))


def _along_axis(call: Call, shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[Array, Array]:
    def spread(parameter: Array) -> Array:
        sizes = [1] * len(shape)
        if parameter.size != 1:
            axis = call.attributes.get("axis", 1)
            sizes[axis] = shape[axis]
        return parameter.reshape(sizes)

    scale, zero_point = _parameters(call, dtype)
    return spread(scale), spread(zero_point)


def _quantize_constant(call: Call, reals: Array, dtype: np.dtype[Any]) -> Array:
    call.program.reserve(reals.shape)
    scale, zero_point = _along_axis(call, reals.shape, dtype)
    limits = np.iinfo(dtype)
    return np.asarray(np.clip(np.rint(reals / scale) + zero_point, limits.min, limits.max)).astype(dtype)
