"""The paper's hand-made features of a contact, from the raw echoes around it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from edge.records import Array

_GAMMA = 1.5
_LONGEST_SIDE = 96
_OUTLINE_SHARE = 0.15
_ABOVE_SPECKLE = 1.35
_PEAK_DEPTH = 0.7  # a dip to this share of the lower peak parts two highlights
_SHADOW_RATIO = 0.68
_LARGEST_SPHERE_M = 1.8  # of its box
_METAL_DB = 8.0


@dataclass
class Highlight:
    outline: Array
    """The corners of its convex hull, in the units of the patch's steps."""
    brightness_db: float
    spread_db: float
    peak_db: float
    roundness: float
    count: int


def measure_highlight(patch: Array, box: Array, steps: tuple[float, float]) -> Highlight | None:
    """`box` is in the patch's samples and rows, which are `steps` apart. None if nothing stands out."""
    cell = max(min(steps), float(((box[2:] - box[:2]) * steps).max()) / _LONGEST_SIDE)
    size = np.maximum(np.round(np.array(patch.shape[::-1]) * steps / cell), 1).astype(int)
    even = _resized(patch, int(size[0]), int(size[1]))
    corners = box.reshape(2, 2) * size / patch.shape[::-1]
    (x0, y0), (x1, y1) = np.floor(corners[0]).clip(0).astype(int), np.ceil(corners[1]).astype(int)
    even = cv2.GaussianBlur(even, (3, 3), 0.6)
    inside = even[y0:y1, x0:x1]
    around = np.concatenate([even[:y0].ravel(), even[y1:].ravel(), even[y0:y1, :x0].ravel()])
    heard = np.sort(around[around > 0])
    if not inside.size or len(heard) < 8:
        return None
    seabed, speckle = float(heard[len(heard) // 2]), float(heard[len(heard) * 97 // 100])
    peak = float(inside.max())
    if peak <= speckle:
        return None
    enhanced = (np.maximum(inside - seabed, 0) / (peak - seabed)) ** _GAMMA
    bright = (enhanced > _OUTLINE_SHARE) & (inside > speckle)
    rows, columns = np.nonzero(bright)
    points = np.stack([columns, rows], axis=1).astype(np.float32)
    hull = cv2.convexHull(points).reshape(-1, 1, 2) + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    spreads = np.linalg.eigvalsh(np.cov(points.T, bias=True) + np.eye(2) / 12)
    decibels = 20 * np.log10(inside[bright] / seabed)
    return Highlight(
        outline=hull.reshape(-1, 2) * cell,
        brightness_db=float(decibels.mean()),
        spread_db=float(decibels.std()),
        peak_db=float(decibels.max()),
        roundness=math.sqrt(spreads[0] / spreads[1]),
        count=_count_highlights(enhanced, inside > _ABOVE_SPECKLE * speckle),
    )


def _resized(patch: Array, width: int, height: int) -> Array:
    """One axis at a time, since one may shrink while the other grows."""
    for size, shrinks in (
        ((width, len(patch)), width < patch.shape[1]),
        ((width, height), height < len(patch)),
    ):
        patch = cv2.resize(patch, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    return patch


def _count_highlights(enhanced: Array, distinct: Array) -> int:
    """The most spots that any level parts, counting only those that rise well above that level."""
    most = 1
    for level in (0.12, 0.17, 0.24, 0.33, 0.45, 0.6):
        _, spots = cv2.connectedComponents((enhanced > level).astype(np.uint8))
        most = max(
            most, int(np.count_nonzero(np.bincount(spots[distinct & (enhanced > level / _PEAK_DEPTH)])[1:]))
        )
    return most


def interior(
    highlight: Highlight, box_sides: Array, in_metres: bool
) -> Literal["hollow", "solid", "unknown"]:
    """The paper's call for spheres: a shell shows several spots, a solid one a single round spot."""
    if box_sides.min() < 0.6 * box_sides.max() or highlight.peak_db < _METAL_DB:
        return "unknown"
    if in_metres and box_sides.max() > _LARGEST_SPHERE_M:
        return "unknown"
    if highlight.count == 1:
        return "solid" if highlight.roundness >= 0.45 else "unknown"
    return "hollow" if highlight.count <= 4 else "unknown"


def shadow_span(patch: Array, box: Array) -> tuple[float, float] | None:
    """Where the longest shadow that starts at the box starts and ends, in samples.

    None if there is none, or if it runs out of the patch.
    """
    x0, y0, x1, y1 = (round(edge) for edge in box.clip(0).tolist())
    beside = np.vstack([patch[:y0], patch[y1:]])[:, x0:]
    rows = patch[y0:y1, x0:]
    if not beside.size or not rows.size:
        return None
    seabed = cv2.blur(beside.mean(axis=0, keepdims=True), (max(x1 - x0, 5), 1))
    profiles = cv2.blur(rows, (1, max(len(rows) // 5, 1))) / np.maximum(seabed, 1e-20)
    # The darkest run in each row is the largest rise of this running sum.
    darkness = np.cumsum(_SHADOW_RATIO - np.minimum(profiles, 1.5), axis=1)
    lowest = np.minimum.accumulate(darkness[:, : max(x1 - x0, 1)], axis=1)
    rises = darkness - np.pad(lowest, ((0, 0), (0, darkness.shape[1] - lowest.shape[1])), "edge")
    row, end = np.unravel_index(rises.argmax(), rises.shape)
    start = int(darkness[row, : min(int(end) + 1, lowest.shape[1])].argmin())
    if rises[row, end] < 1.0 or end >= 0.97 * rises.shape[1] - 1:
        return None
    return x0 + start + 1.0, x0 + float(end) + 1
