"""Conv: dense, pointwise, depthwise and grouped. Gemm and MatMul are convolutions that cover their input."""

from __future__ import annotations

import numpy as np

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.operators.filters import Filter, several_pixels, through_pick, ungrouped
from edge.engine.native.operators.rules import Call, lowers
from edge.engine.native.operators.window import slide
from edge.engine.native.program import INT32, NOT_QUANTIZED, ShapeError, check_size
from edge.engine.native.values import Flat, Grid, Mapped, Pending, QuantizedConstant, Value, constant, expect
from edge.records import Array


@lowers("Conv")
def convolve(call: Call) -> Value:
    weights = _weights(call, rank=4, output_axis=0)
    taps = weights.centred().transpose(0, 2, 3, 1)
    image, groups = expect(call.input(0), Mapped, NOT_QUANTIZED), call.attributes.get("group", 1)
    if not isinstance(groups, int) or groups < 1 or len(taps) % groups:
        raise ValueError(f"its {len(taps)} output channels do not form {groups} groups")
    if image.shape[1] != groups * taps.shape[3]:
        raise ShapeError(f"it takes {groups * taps.shape[3]} channels, not {image.shape[1]}")
    depthwise = groups == len(taps) > 1 and taps.shape[3] == 1
    if groups > 1 and not depthwise:
        call.program.reserve((*taps.shape, groups))
        taps = ungrouped(taps, groups)
    window = slide(call.attributes, image.shape, taps.shape[1:3])
    return _apply(call, image, Filter(taps, window, depthwise), weights.scale)


@lowers("Gemm", "MatMul")
def multiply_matrices(call: Call) -> Value:
    flat = expect(call.input(0), Flat, "its input must be a flattened picture")
    image = expect(flat.picture, Mapped, NOT_QUANTIZED)
    if [call.attributes.get(name, 1) for name in ("alpha", "beta")] != [1, 1] or call.attributes.get(
        "transA"
    ):
        raise UnsupportedError("alpha, beta and transA are not supported")
    is_transposed = call.attributes.get("transB", 0)
    weights = _weights(call, rank=2, output_axis=0 if is_transposed else 1)
    matrix = weights.centred() if is_transposed else weights.centred().T
    if matrix.shape[1] != flat.shape[1]:
        raise ShapeError(f"it takes {matrix.shape[1]} values, not {flat.shape[1]}")
    taps = matrix.reshape(-1, *image.shape[1:]).transpose(0, 2, 3, 1)
    return Flat(_apply(call, image, Filter(taps, slide({}, image.shape, image.shape[2:])), weights.scale))


def _weights(call: Call, rank: int, output_axis: int) -> QuantizedConstant:
    weights = expect(call.input(1), QuantizedConstant, "its weights are not quantised")
    if weights.codes.dtype.char not in "bB" or len(weights.shape) != rank:
        raise UnsupportedError(f"its weights must be int8 or uint8, with {rank} axes")
    if weights.scale.size != weights.scale.shape[output_axis]:
        raise UnsupportedError("its weights must have one scale, or one for each output channel")
    return weights


def _apply(call: Call, image: Mapped, given: Filter, weight_scales: Array) -> Pending:
    outputs = len(given.taps)
    shape = (image.shape[0], outputs, *given.window.counts)
    check_size(shape)
    image, folded = through_pick(image, given) or (image, given)
    source, source_grid = call.program.quantized(image, tight=not given.depthwise)
    sum_scale = np.broadcast_to(source_grid.scale * weight_scales.ravel(), outputs)
    bias = _bias(call.optional(2), sum_scale)

    def emit(grid: Grid) -> int:
        widened = several_pixels(folded)
        taps, window, depthwise = widened or folded
        return call.program.emit(
            "depthwise" if depthwise else "dense",
            [source],
            shape,
            "tight" if widened else "blocked",
            weights=taps,
            bias=np.resize(bias, len(taps)),
            scale=np.resize(sum_scale / grid.scale, len(taps)),
            input_zero_point=source_grid.zero_point,
            zero_point=np.full(len(taps), grid.zero_point, np.int32),
            size=window.size,
            stride=window.stride,
            dilation=window.dilation,
            pad=window.pad,
        )

    return Pending(shape, emit)


def _bias(bias: Value | None, sum_scale: Array) -> Array:
    """Express the bias in the units of the integer sums."""
    if bias is None:
        return np.zeros(sum_scale.shape, np.int32)
    if bias.shape != sum_scale.shape:
        raise UnsupportedError("its bias does not have one value for each output channel")
    if isinstance(bias, QuantizedConstant) and (abs(bias.scale - sum_scale) <= 1e-6 * sum_scale).all():
        return bias.centred()
    steps: Array = np.rint(constant(bias).astype(np.float64) / sum_scale)
    if not (abs(steps) <= INT32.max).all():
        raise UnsupportedError("its bias does not fit in 32 bits")
    return steps.astype(np.int32)
