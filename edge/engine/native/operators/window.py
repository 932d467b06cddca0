"""The geometry that Conv and MaxPool share."""

from __future__ import annotations

from collections.abc import Sequence

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.operators.rules import Call
from edge.engine.native.values import Shape

MAX_WINDOW = 255


def slide(call: Call, size: Sequence[int]) -> tuple[Shape, dict[str, Sequence[int]]]:
    """Return the output's height and width, and the step's parameters for a window of this size."""
    strides, dilations = call.attributes.get("strides", [1, 1]), call.attributes.get("dilations", [1, 1])
    pads, auto_pad = call.attributes.get("pads", [0] * 4), call.attributes.get("auto_pad", "NOTSET")
    if (len(size), len(strides), len(dilations), len(pads)) != (2, 2, 2, 4):
        raise ValueError("its window is not two-dimensional")
    if min(*size, *strides, *dilations) < 1 or min(pads) < 0:
        raise ValueError("its window has a size, stride or dilation below 1, or a negative pad")
    if max(*size, *strides, *dilations) > MAX_WINDOW:
        raise UnsupportedError(f"a window's size, stride and dilation are limited to {MAX_WINDOW}")

    counts, leading_pads = [], []
    for axis, length in enumerate(call.input(0).shape[2:]):
        stride, reach = strides[axis], (size[axis] - 1) * dilations[axis] + 1
        before, after = pads[axis], pads[axis + 2]
        if auto_pad in ("SAME_UPPER", "SAME_LOWER"):
            total = max(0, (length - 1) // stride * stride + reach - length)
            before = (total + (auto_pad == "SAME_LOWER")) // 2
            after = total - before
        count, spare = divmod(before + length + after - reach + stride, stride)
        if call.attributes.get("ceil_mode") and spare and count * stride < before + length:
            count += 1
        counts.append(count)
        leading_pads.append(before)
    return tuple(counts), {"size": size, "stride": strides, "dilation": dilations, "pad": leading_pads}
