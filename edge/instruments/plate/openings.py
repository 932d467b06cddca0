"""Outlines each hole: the network says where it is open, and the photo where exactly that ends."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from edge import _plate
from edge.instruments.plate.detector import OPENING_LEVEL, Sight
from edge.records import Array, Image
from edge.vision.tiles import cut_out

_MARGIN_PX = 2.5
_MAYBE_OPEN, _SURELY_OPEN = OPENING_LEVEL - 56, OPENING_LEVEL + 40
_LEAST_CONTRAST = 15


@dataclass
class Opening:
    """The top-left pixel's centre is (0, 0)."""

    x: float
    y: float
    area_px: float
    outline: Array


def trace_openings(image: Image, sight: Sight, boxes: Array) -> list[Opening | None]:
    """None for a hole in which no opening shows."""
    boxes = boxes - sight.corner * 2
    wide = boxes + np.array([-1, -1, 1, 1]) * (_MARGIN_PX + 0.05 * np.tile(boxes[:, 2:] - boxes[:, :2], 2))
    neighbours = defaultdict(list)
    for this, that in _plate.overlapping(wide, wide).tolist():
        if this != that:
            neighbours[this].append(that)
    return [
        _trace(image, sight, wide[index].tolist(), boxes[[index, *neighbours[index]]])
        for index in range(len(boxes))
    ]


def _trace(image: Image, sight: Sight, bounds: list[float], boxes: Array) -> Opening | None:
    """`boxes` holds the hole's own, and then those of the holes that it may touch."""
    left, top = (max(math.floor(edge / 2), 0) for edge in bounds[:2])
    levels = sight.opening[top : max(math.ceil(bounds[3] / 2), 0), left : max(math.ceil(bounds[2] / 2), 0)]
    if levels.max(initial=0) < (OPENING_LEVEL + _MAYBE_OPEN) / 2:
        return None
    zoom = 8 if max(levels.shape) < 16 else 4
    step = 2 / zoom
    x0, y0 = 2 * left + sight.corner[0], 2 * top + sight.corner[1]
    pixels = cut_out(image, (x0, y0, x0 + 2 * levels.shape[1], y0 + 2 * levels.shape[0]))
    is_open = cv2.resize(_openness(pixels, levels), None, fx=zoom // 2, fy=zoom // 2) > 0.5
    if len(boxes) > 1:
        # Where two openings run together, each pixel goes to the ellipse that it lies deeper in.
        x = 2 * left + step * (np.arange(is_open.shape[1]) + 0.5)
        y = 2 * top + step * (np.arange(is_open.shape[0])[:, None] + 0.5)
        own, *others = (
            (np.hypot((2 * x - x0 - x1) / (x1 - x0), (2 * y - y0 - y1) / (y1 - y0)) - 1) * (x1 - x0 + y1 - y0)
            for x0, y0, x1, y1 in boxes.tolist()
        )
        is_open &= own <= np.min(others, axis=0)
    contours = cv2.findContours(is_open.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    moments = cv2.moments(contour)
    if moments["m00"] * step**2 < 2:
        return None
    origin = np.array([2 * left, 2 * top]) + sight.corner + step / 2 - 0.5
    x, y = (origin + step / moments["m00"] * np.array([moments["m10"], moments["m01"]])).tolist()
    # The contour runs through the middles of the outermost samples.
    area = (moments["m00"] + 0.43 * cv2.arcLength(contour, True)) * step**2
    corners = cv2.approxPolyDP(contour, 0.8, True)
    widening = math.sqrt(area / (cv2.contourArea(corners) * step**2 or area))
    return Opening(x, y, area, (origin + step * corners[:, 0] - (x, y)) * widening + (x, y))


def _openness(pixels: Image, levels: Image) -> Array:
    """From 0 at the colour around the opening to 1 at the colour in it."""
    said: Array = cv2.resize(levels, None, fx=2, fy=2)
    colours, peak = np.atleast_3d(pixels).astype(np.float32), int(said.max())
    guess = (said >= min(OPENING_LEVEL, peak - 8)).view(np.uint8)
    near, far = (cv2.dilate(guess, np.ones((side, side))) for side in (5, 9))
    if (far > near).any():
        around = _median(colours[far > near])
        step = _median(colours[said >= min(_SURELY_OPEN, peak - 8)]) - around
        if abs(step).max() >= _LEAST_CONTRAST:
            share = (colours - around) @ (step / (step @ step))
            return np.where(
                said >= _SURELY_OPEN, np.maximum(share, 0.6), share * np.logical_or(near, said > _MAYBE_OPEN)
            )
    return said / np.float32(2 * OPENING_LEVEL)


def _median(colours: Array) -> Array:
    """On so few, np.median takes several times as long."""
    ordered = np.sort(colours, axis=0)
    median: Array = (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    return median
