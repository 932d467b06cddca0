"""Resize, to the nearest pixel or bilinear."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.operators.picking import pick
from edge.engine.native.operators.rules import Call, lowers
from edge.engine.native.program import NOT_QUANTIZED, check_size
from edge.engine.native.values import NCHW, Grid, Mapped, Pending, Shape, Value, expect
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


@lowers("Resize")
def resize(call: Call) -> Value:
    value = expect(call.input(0), Mapped, NOT_QUANTIZED)
    mode = call.attributes.get("mode", "nearest")
    coordinates = call.attributes.get("coordinate_transformation_mode", "half_pixel")
    if mode not in ("nearest", "linear") or coordinates not in COORDINATES:
        raise UnsupportedError(f"mode {mode} with {coordinates} coordinates is not supported")
    if call.attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch" or call.attributes.get(
        "antialias"
    ):
        raise UnsupportedError("keep_aspect_ratio_policy and antialias are not supported")
    shape, scales = _resized(call, value.shape)
    if shape[:2] != value.shape[:2]:
        raise UnsupportedError("only height and width can be resized")
    check_size(shape)

    def places(axis: int) -> Array:
        before, after = value.shape[axis], shape[axis]
        unbounded = COORDINATES[coordinates](np.arange(after, dtype=np.float32), scales[axis], before, after)
        return unbounded.clip(0, before - 1)

    if mode == "nearest":
        rounding = ROUNDINGS[call.attributes.get("nearest_mode", "round_prefer_floor")]
        return pick(call, value, {axis: rounding(places(axis)).astype(int) for axis in (2, 3)})
    source, source_grid = call.program.quantized(value)

    def emit(grid: Grid) -> int:
        line = source_grid.line_to(grid)
        return call.program.emit("interpolate", [source], shape, rows=places(2), columns=places(3), line=line)

    return Pending(shape, emit)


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
