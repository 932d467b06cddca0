"""Cuts a large picture into overlapping tiles of one size."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from edge.records import Image

Rectangle = tuple[int, int, int, int]
"""x0, y0, x1, y1, with the ends excluded."""


@dataclass(frozen=True)
class Tile:
    bounds: Rectangle
    core: Rectangle
    """The part that it answers for. The cores cover the region without overlap."""


def tiles(region: Rectangle, longest: int, overlap: int, grain: int) -> list[Tile]:
    """Sides and steps are multiples of `grain`, so the last tiles may pass the region's end."""
    columns, rows = (_spans(region[axis], region[axis + 2], longest, overlap, grain) for axis in range(2))
    return [Tile((x[0], y[0], x[1], y[1]), (x[2], y[2], x[3], y[3])) for y, x in product(rows, columns)]


def _spans(start: int, end: int, longest: int, overlap: int, grain: int) -> list[Rectangle]:
    """Each span's start and end, and then its core's."""
    count = max(math.ceil((end - start - overlap) / (longest - overlap)), 1)
    side = math.ceil((end - start + (count - 1) * overlap) / count / grain) * grain
    starts = [start + index * (side - overlap) for index in range(count)]
    seams = [start, *(each + overlap // 2 for each in starts[1:]), starts[-1] + side]
    return [(each, each + side, seams[index], seams[index + 1]) for index, each in enumerate(starts)]


def cut_out(image: Image, bounds: Rectangle) -> Image:
    """A copy, black beyond the picture's edges."""
    x0, y0, x1, y1 = bounds
    part = image[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]
    if part.shape[:2] == (y1 - y0, x1 - x0):
        return part.copy()
    padded = np.zeros((y1 - y0, x1 - x0, *image.shape[2:]), np.uint8)
    padded[max(-y0, 0) :, max(-x0, 0) :][: part.shape[0], : part.shape[1]] = part
    return padded
