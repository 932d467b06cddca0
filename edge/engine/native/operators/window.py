"""The geometry that convolution and pooling share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.values import Shape

MAX_WINDOW = 255


@dataclass(frozen=True)
class Window:
    """Each field is down, then across."""

    size: Shape
    stride: Shape
    dilation: Shape
    pad: Shape
    end_pad: Shape
    counts: Shape
    """The output's height and width."""


def slide(attributes: dict[str, Any], shape: Shape, size: Sequence[int]) -> Window:
    """Return how a node's window of this size moves over an input of this shape."""
    strides, dilations = attributes.get("strides", [1, 1]), attributes.get("dilations", [1, 1])
    pads, auto_pad = attributes.get("pads", [0] * 4), attributes.get("auto_pad", "NOTSET")
    if (len(size), len(strides), len(dilations), len(pads)) != (2, 2, 2, 4):
        raise ValueError("its window is not two-dimensional")
    if min(*size, *strides, *dilations) < 1 or min(pads) < 0:
        raise ValueError("its window has a size, stride or dilation below 1, or a negative pad")
    if max(*size, *strides, *dilations) > MAX_WINDOW:
        raise UnsupportedError(f"a window's size, stride and dilation are limited to {MAX_WINDOW}")

    axes = []
    for axis, length in enumerate(shape[2:]):
        stride, reach = strides[axis], (size[axis] - 1) * dilations[axis] + 1
        before, after = pads[axis], pads[axis + 2]
        if auto_pad in ("SAME_UPPER", "SAME_LOWER"):
            total = max(0, (length - 1) // stride * stride + reach - length)
            before = (total + (auto_pad == "SAME_LOWER")) // 2
            after = total - before
        count, spare = divmod(before + length + after - reach + stride, stride)
        if attributes.get("ceil_mode") and spare and count * stride < before + length:
            count += 1
        axes.append((size[axis], stride, dilations[axis], before, after, count))
    return Window(*zip(*axes, strict=True))
