"""Conv: dense, pointwise, depthwise and grouped."""

from __future__ import annotations

import numpy as np

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.operators.rules import Call, lowers
from edge.engine.native.operators.window import slide
from edge.engine.native.program import INT32, ShapeError, check_size
from edge.engine.native.values import Grid, Pending, QuantizedConstant, Value, constant, expect
from edge.records import Array


@lowers("Conv")
def convolve(call: Call) -> Value:
    image = call.input(0)
    weights = expect(call.input(1), QuantizedConstant, "its weights are not quantised")
    if weights.codes.dtype.char not in "bB" or len(weights.shape) != 4:
        raise UnsupportedError("its weights must be int8 or uint8, for a two-dimensional window")
    if weights.scale.size != len(weights.scale):
        raise UnsupportedError("its weights must have one scale, or one for each output channel")
    outputs, inputs_per_group = weights.shape[:2]
    groups = call.attributes.get("group", 1)
    if not isinstance(groups, int) or groups < 1 or outputs % groups:
        raise ValueError(f"its {outputs} output channels do not form {groups} groups")
    depthwise = groups == outputs > 1 and inputs_per_group == 1
    source, source_grid = call.program.quantized(image, tight=not depthwise)
    if image.shape[1] != groups * inputs_per_group:
        raise ShapeError(f"it takes {groups * inputs_per_group} channels, not {image.shape[1]}")

    size, window = slide(call, weights.shape[2:])
    shape = (image.shape[0], outputs, *size)
    check_size(shape)
    sum_scale = np.broadcast_to(source_grid.scale * weights.scale.ravel(), outputs)
    bias = _bias(call.optional(2), sum_scale)

    def emit(grid: Grid) -> int:
        taps = weights.centred().transpose(0, 2, 3, 1)
        return call.program.emit(
            "depthwise" if depthwise else "dense",
            [source],
            shape,
            "blocked",
            weights=taps if depthwise or groups == 1 else _ungroup(call, taps, groups),
            bias=bias,
            scale=sum_scale / grid.scale,
            input_zero_point=source_grid.zero_point,
            zero_point=grid.zero_point,
            **window,
        )

    return Pending(shape, emit)


def _bias(bias: Value | None, sum_scale: Array) -> Array:
    """Express the bias in the units of the integer sums."""
    if bias is None:
        return np.zeros(sum_scale.shape, np.int32)
    if bias.shape != sum_scale.shape:
        raise ValueError("its bias does not have one value for each output channel")
    if isinstance(bias, QuantizedConstant) and (abs(bias.scale - sum_scale) <= 1e-6 * sum_scale).all():
        return bias.centred()
    steps: Array = np.rint(constant(bias).astype(np.float64) / sum_scale)
    if not (abs(steps) <= INT32.max).all():
        raise UnsupportedError("its bias does not fit in 32 bits")
    return steps.astype(np.int32)


def _ungroup(call: Call, taps: Array, groups: int) -> Array:
    """Make a grouped filter dense, with zeros between the groups."""
    outputs, height, width, inputs = taps.shape
    shape = (outputs, height, width, groups, inputs)
    call.program.reserve(shape)
    dense = np.zeros(shape, np.int32)
    channels = np.arange(outputs)
    dense[channels, :, :, channels // (outputs // groups)] = taps
    return dense
