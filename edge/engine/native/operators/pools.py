"""Maxima and means: over windows, over the whole picture and over channels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.operators.rules import Call, lowers
from edge.engine.native.operators.window import Window, slide
from edge.engine.native.program import NOT_QUANTIZED, check_size
from edge.engine.native.values import NCHW, Flat, Grid, Mapped, Pending, Shape, Value, expect
from edge.records import Array


@lowers("MaxPool", "AveragePool")
def pool(call: Call) -> Value:
    shape = call.input(0).shape
    window = slide(call.attributes, shape, call.attributes["kernel_shape"])
    check_size((*shape[:2], *window.counts))
    spans = [_spans(window, axis, 0, shape[2 + axis]) for axis in (0, 1)]
    if call.operator == "MaxPool":
        return _maximum(call, spans, window.dilation)
    counted = spans
    if call.attributes.get("count_include_pad"):
        counted = [
            _spans(window, axis, -window.pad[axis], shape[2 + axis] + window.end_pad[axis]) for axis in (0, 1)
        ]
    return _mean(call, spans, window.dilation, [1 / along[:, 1].clip(1) for along in counted])


@lowers("GlobalMaxPool", "GlobalAveragePool", "ReduceMax", "ReduceMean")
def reduce(call: Call) -> Value:
    shape, given = expect(call.input(0), Mapped, NOT_QUANTIZED).shape, call.constant(1)
    listed = [2, 3] if call.operator.startswith("Global") else call.attributes.get("axes", given)
    axes = set() if listed is None else {NCHW[axis] for axis in listed}
    keeps_axes, is_maximum = call.attributes.get("keepdims", 1), "Max" in call.operator
    if axes == {1} and keeps_axes:
        return _channel_maximum(call) if is_maximum else _channel_mean(call)
    if axes not in ([{2}, {3}, {2, 3}] if keeps_axes else [{2, 3}]):
        raise UnsupportedError("it works over the channels, or over the height and the width")
    counts = [shape[axis] if axis in axes else 1 for axis in (2, 3)]
    spans = [
        np.array([[first, count] for first in range(0, length, count)])
        for length, count in zip(shape[2:], counts, strict=True)
    ]
    shares = [1 / along[:, 1] for along in spans]
    reduced = _maximum(call, spans, (1, 1)) if is_maximum else _mean(call, spans, (1, 1), shares)
    return reduced if keeps_axes else Flat(reduced)


def _spans(window: Window, axis: int, start: int, end: int) -> Array:
    """Return the first and the number of each window's taps that lie from `start` to `end`."""
    dilation = window.dilation[axis]
    origins = np.arange(window.counts[axis]) * window.stride[axis] - window.pad[axis]
    skipped, reached = (-((origins - edge) // dilation) for edge in (start, end))
    counts = (reached.clip(0, window.size[axis]) - skipped.clip(0)).clip(0)
    return np.stack([np.where(counts, origins + skipped.clip(0) * dilation, 0), counts], axis=1)


def _rising(call: Call) -> Mapped:
    """Return the input such that its highest stored level is its largest value."""
    value = call.program.uniform(call.input(0))
    return value if (value.table[1:] >= value.table[:-1]).all() else call.program.settled(value)


def _maximum(call: Call, spans: list[Array], dilation: Shape) -> Mapped:
    value = _rising(call)
    shape = (*value.shape[:2], *map(len, spans))
    source = call.program.store(value)
    tensor = call.program.emit(
        "max_pool", [source], shape, rows=spans[0], columns=spans[1], dilation=dilation
    )
    return replace(value, source=tensor, shape=shape, axes=NCHW)


def _mean(call: Call, spans: list[Array], dilation: Shape, shares: list[Array]) -> Pending:
    source, source_grid = call.program.quantized(call.input(0))
    shape = (*call.input(0).shape[:2], *map(len, spans))

    def emit(grid: Grid) -> int:
        return call.program.emit(
            "mean_pool",
            [source],
            shape,
            rows=spans[0],
            columns=spans[1],
            dilation=dilation,
            row_shares=shares[0],
            column_shares=shares[1],
            input_zero_point=source_grid.zero_point,
            line=[source_grid.line_to(grid)[0], grid.zero_point],
        )

    return Pending(shape, emit)


def _channel_maximum(call: Call) -> Mapped:
    value = _rising(call)
    shape = (value.shape[0], 1, *value.shape[2:])
    tensor = call.program.emit("channel_max", [call.program.store(value)], shape, "tight")
    return replace(value, source=tensor, shape=shape, axes=NCHW)


def _channel_mean(call: Call) -> Pending:
    source, source_grid = call.program.quantized(call.input(0))
    batch, channels, height, width = call.input(0).shape
    shape = (batch, 1, height, width)

    def emit(grid: Grid) -> int:
        factor, offset = source_grid.line_to(grid)
        return call.program.emit("channel_sum", [source], shape, "tight", line=[factor / channels, offset])

    return Pending(shape, emit)
