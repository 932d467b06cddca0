"""Slices and shuffles, which only pick elements. They emit nothing until the bytes are needed."""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.operators.rules import Call, lowers
from edge.engine.native.program import NOT_QUANTIZED, ShapeError, check_size
from edge.engine.native.values import NCHW, Feed, Mapped, Picked, Value, constant, expect, is_constant
from edge.records import Array


def pick(call: Call, image: Value, indices: dict[int, Array]) -> Mapped:
    """Take these indices along these axes."""
    value = call.program.uniform(image)
    picked = value.source if isinstance(value.source, Picked) and value.is_upright else Picked.whole(value)
    moves = tuple(along[indices.get(axis, ...)] for axis, along in enumerate(picked.moves, start=1))
    return _viewed(value, Picked(picked.base, moves))


def joined(parts: list[Mapped]) -> Mapped | None:
    """Return slices of one tensor as one pick, if they differ only in their channels' moves, as in Focus."""
    picks = [part.source for part in parts if isinstance(part.source, Picked) and part.is_upright]
    if len(picks) < len(parts) or not all(np.array_equal(part.table, parts[0].table) for part in parts):
        return None
    if not parts[0].is_uniform or len({(each.base.source, each.base.axes) for each in picks}) > 1:
        return None
    channels, rows, columns = zip(*(each.from_origin() for each in picks), strict=True)
    if not all(np.array_equal(moves, axis[0]) for axis in (rows, columns) for moves in axis):
        return None
    return _viewed(parts[0], Picked(picks[0].base, (np.concatenate(channels), rows[0], columns[0])))


@lowers("Slice")
def take_slice(call: Call) -> Value:
    value, starts, ends = call.input(0), constant(call.input(1)), constant(call.input(2))
    axes, steps = call.constant(3), call.constant(4)
    window = [slice(None)] * len(value.shape)
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        step = None if steps is None else steps[index]
        window[index if axes is None else axes[index]] = slice(start, end, step)
    return _slice(call, value, window)


@lowers("Split")
def split(call: Call) -> tuple[Value, ...]:
    value, axis, given = call.input(0), call.attributes.get("axis", 0), call.constant(1)
    length, sizes = value.shape[axis], call.attributes.get("split") if given is None else given.tolist()
    ends = accumulate(sizes or [-(-length // call.output_count)] * call.output_count, initial=0)
    windows = ([slice(None)] * (axis % len(value.shape)) + [slice(*span)] for span in pairwise(ends))
    return tuple(_slice(call, value, window) for window in windows)


@lowers("DepthToSpace")
def depth_to_space(call: Call) -> Value:
    value, block = call.program.uniform(call.input(0)), call.attributes["blocksize"]
    batch, depth, height, width = value.shape
    channels, spare = divmod(depth, block * block)
    if spare or block < 1:
        raise ShapeError(f"{depth} channels do not fill blocks of {block} by {block}")
    check_size((batch, channels, height * block, width * block))
    column_step, channel_step = (1, block * block) if call.attributes.get("mode") == "CRD" else (channels, 1)
    rows, row_phases = divmod(np.arange(height * block), block)
    columns, column_phases = divmod(np.arange(width * block), block)
    moves = (
        _moves(np.arange(channels) * channel_step, 0, 0),
        _moves(row_phases * block * column_step, rows, 0),
        _moves(column_phases * column_step, 0, columns),
    )
    return _viewed(value, Picked(value, moves))


@lowers("SpaceToDepth")
def space_to_depth(call: Call) -> Value:
    value, block = call.program.uniform(call.input(0)), call.attributes["blocksize"]
    batch, channels, height, width = value.shape
    if block < 1 or height % block or width % block:
        raise ShapeError(f"{height} by {width} does not divide into blocks of {block}")
    check_size((batch, channels * block * block, height // block, width // block))
    row_phases, column_phases, sources = np.indices((block, block, channels)).reshape(3, -1)
    moves = (
        _moves(sources, row_phases, column_phases),
        _moves(0, np.arange(0, height, block), 0),
        _moves(0, 0, np.arange(0, width, block)),
    )
    return _viewed(value, Picked(value, moves))


def _slice(call: Call, value: Value, window: list[slice]) -> Value:
    if is_constant(value):
        return np.asarray(constant(value)[tuple(window)])
    if window[0] != slice(None):
        raise UnsupportedError("the batch cannot be sliced")
    if isinstance(value, Feed):
        shape = np.broadcast_to(False, value.shape)[tuple(window)].shape
        return replace(value, shape=shape, prepare=(*value.prepare, lambda array: array[tuple(window)]))
    shape = expect(value, Mapped, NOT_QUANTIZED).shape
    return pick(call, value, {axis: np.arange(shape[axis])[window[axis]] for axis in range(1, len(window))})


def _moves(channels: Array | int, rows: Array | int, columns: Array | int) -> Array:
    return np.stack(np.broadcast_arrays(channels, rows, columns), axis=1)


def _viewed(value: Mapped, picked: Picked) -> Mapped:
    shape = (value.shape[0], *map(len, picked.moves))
    check_size(shape)
    return replace(value, source=picked, shape=shape, axes=NCHW)
