"""Rewrites of a filter that give the same sums with less work."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge.engine.native.operators.window import MAX_WINDOW, Window
from edge.engine.native.program import BLOCK
from edge.engine.native.values import Mapped, Picked
from edge.records import Array

MAX_WIDENED_TAPS = 1 << 14  # Beyond this the widened filter would not stay in the cache.


class Filter(NamedTuple):
    taps: Array
    """[output][row][column][input], less their zero points."""
    window: Window
    depthwise: bool = False


def ungrouped(taps: Array, groups: int) -> Array:
    """Make a grouped filter dense, with zeros between the groups."""
    outputs, height, width, inputs = taps.shape
    dense = np.zeros((outputs, height, width, groups, inputs), taps.dtype)
    channels = np.arange(outputs)
    dense[channels, :, :, channels // (outputs // groups)] = taps
    return dense.reshape(outputs, height, width, -1)


def through_pick(image: Mapped, given: Filter) -> tuple[Mapped, Filter] | None:
    """Let a filter that follows Focus or SpaceToDepth read the picture itself, with a larger window."""
    picked, (taps, window, depthwise) = image.source, given
    if not isinstance(picked, Picked) or not image.is_upright or not image.is_uniform:
        return None
    _, depth, height, width = picked.base.shape
    down, across = height // image.shape[2], width // image.shape[3]
    if depthwise or window.dilation != (1, 1) or image.shape[1] != depth * down * across:
        return None
    channels, rows, columns = picked.from_origin()
    is_space_to_depth = (
        sorted(channels.tolist()) == np.indices((depth, down, across)).reshape(3, -1).T.tolist()
        and np.array_equal(rows, np.arange(0, height, down)[:, None] * (0, 1, 0))
        and np.array_equal(columns, np.arange(0, width, across)[:, None] * (0, 0, 1))
    )
    size, stride, pad = ((a * down, b * across) for a, b in (window.size, window.stride, window.pad))
    if not is_space_to_depth or max(*size, *stride) > MAX_WINDOW:
        return None
    spread = np.empty((len(taps), window.size[0], down, window.size[1], across, depth), taps.dtype)
    spread[:, :, channels[:, 1], :, channels[:, 2], channels[:, 0]] = taps.transpose(3, 0, 1, 2)
    picture = replace(picked.base, table=image.table, quantized=image.quantized)
    return picture, Filter(
        spread.reshape(-1, *size, depth), replace(window, size=size, stride=stride, pad=pad)
    )


def several_pixels(given: Filter) -> Filter | None:
    """Fill a block of channels with neighbouring pixels, if there are few outputs and windows overlap."""
    taps, window, depthwise = given
    outputs, height, width, inputs = taps.shape
    pixels, step = BLOCK // outputs, window.stride[1]
    size, stride = (height, width + (pixels - 1) * step), (window.stride[0], pixels * step)
    if (
        outputs not in (1, 2, 4)
        or depthwise
        or window.dilation[1] > 1
        or width <= step
        or size[1] > MAX_WINDOW
    ):
        return None
    if taps.size > MAX_WIDENED_TAPS:
        return None
    shifted = np.zeros((pixels, outputs, *size, inputs), taps.dtype)
    for pixel in range(pixels):
        shifted[pixel, :, :, pixel * step : pixel * step + width] = taps
    return Filter(shifted.reshape(BLOCK, *size, inputs), replace(window, size=size, stride=stride))
