"""Finds the four straight edges of a plate in a small copy of the photo."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from edge._plate import BLOCK_COLUMNS, best_stretches, sheared_means
from edge.records import Array, Image

_LINES = 14
_TRIES = 8
_SURE = 100
_SHEARS = np.linspace(-0.48, 0.48, 9)
_TILTS = np.linspace(-0.06, 0.06, 24, endpoint=False)
"""Slopes are searched as a shear of the picture, and then a tilt across its blocks."""
_LEAST_STEP = 4
_LEAST_SUPPORT = 0.38
_GAP_COST = 1.0
_MOST_SKEW = math.radians(25)
_LEAST_AREA = 0.04
_LEAST_AREA_IF_CUT = 0.3


@dataclass
class _Lines:
    """y = slope * x + offset, with x and y swapped if upright. The last two are the picture's edges."""

    slope: Array
    offset: Array
    support: Array
    """[line][x]: how many of its pixels before x part two different surfaces."""


def quadrangles(small: Image, is_edge: Callable[[Array, Array], bool]) -> Iterator[tuple[Array, Array]]:
    """Likeliest first: corners clockwise from the top left, and which sides are the picture's own edge.

    `is_edge` takes a closer look between two points, since texture can line up by chance.
    """
    smooth = cv2.medianBlur(small, 5)  # Printed and painted lines are no edges.
    turned = cv2.transpose(smooth)
    level, upright = _lines(turned), _lines(smooth)

    # Where each level line crosses each upright one, and how much support each has gathered by then.
    x = (upright.slope * level.offset[:, None] + upright.offset) / (1 - upright.slope * level.slope[:, None])
    y = level.slope[:, None] * x + level.offset[:, None]
    height, width = small.shape[:2]
    across = np.take_along_axis(level.support, x.round().clip(0, width).astype(int), 1)
    down = np.take_along_axis(upright.support, y.T.round().clip(0, height).astype(int), 1).T

    ranked = _ranked(x, y, across, down, width, height)
    for _ in range(_TRIES):
        if not len(ranked):
            break
        top, bottom, left, right = ranked[0].tolist()
        left, right = _between_gaps(smooth, x, y, down, (top, bottom), (left, right))
        top, bottom = _between_gaps(turned, y.T, x.T, across.T, (left, right), (top, bottom))
        if not (ranked == (top, bottom, left, right)).all(axis=1).any():
            top, bottom, left, right = ranked[0].tolist()
        at = [top, top, bottom, bottom], [left, right, right, left]
        corners, lines = np.column_stack([x[at], y[at]]), np.array([top, right, bottom, left])
        cut = lines >= np.tile(x.shape, 2) - 2
        false = [
            side for side in range(4) if not (cut[side] or is_edge(corners[side], corners[(side + 1) % 4]))
        ]
        if not false:
            yield corners, cut
            ranked = ranked[1:]
        for side in false:
            ranked = ranked[(ranked[:, 2 * (side % 2) :][:, :2] != lines[side]).all(axis=1)]
            (down.T if side % 2 else across)[lines[side]] = 0


def _edges(columns: Array, shear: float, margin: int) -> Array:
    """[row][block]: from 0 to 1, how far the step of colour along this slope stands out from the texture."""
    width, height = columns.shape[:2]
    means, blocks = sheared_means(np.atleast_3d(columns), shear, margin), width // BLOCK_COLUMNS
    steps = np.atleast_3d(cv2.filter2D(means, cv2.CV_32F, np.array([[-0.5], [-0.5], [0], [0.5], [0.5]])))
    step = cv2.sqrt(cv2.transform(steps * steps, np.ones((1, steps.shape[2])) / steps.shape[2]))
    # The calmer side counts for most, since the other may hold the far side of a narrow gap.
    around = np.pad(cv2.blur(step, (3, 9)), ((8, 8), (0, 0)), "edge")
    texture = 0.7 * np.minimum(around[:-16], around[16:]) + 0.15 * (around[:-16] + around[16:])
    edges: Array = (step / (texture + _LEAST_STEP / 2) - 1.6).clip(0, 1)
    rows = (
        np.arange(len(means))[:, None]
        - margin
        + shear * ((np.arange(blocks) + 0.5) * BLOCK_COLUMNS - width / 2)
    )
    edges[(rows < 3) | (rows > height - 4)] = 0
    return edges


def _lines(columns: Array) -> _Lines:
    """The clearest lines that are more level than upright, in a picture that is laid out [x][y]."""
    width, height = columns.shape[:2]
    margin = round(_SHEARS[-1] * width / 4)
    x = (np.arange(width // BLOCK_COLUMNS) + 0.5) * BLOCK_COLUMNS
    shifts = np.round((x[:, None] - width / 2) * _TILTS).astype(int)
    reach, rows = int(abs(shifts).max()) + 1, height + 2 * margin
    maps = np.stack([_edges(columns, shear, margin + reach).T * _SURE for shear in _SHEARS], 1).astype(
        np.int16
    )

    # A line's votes are those of its best stretch, so that texture elsewhere on it does not count.
    starts = np.arange(0, maps.size, maps.shape[2]).reshape(maps.shape[:2]).T[:, None] + reach + shifts.T
    best = best_stretches(maps, starts.reshape(-1, len(x)), rows, _SURE // 3)
    votes = cv2.GaussianBlur(best.astype(np.float32), (3, 3), 0)
    peaks = np.flatnonzero((votes == cv2.dilate(votes, np.ones((7, 7), np.uint8))) & (votes > 2 * _SURE))
    slopes = (_SHEARS[:, None] + _TILTS).ravel()
    lines: list[tuple[float, float, Array]] = []
    taken = np.empty((0, len(x)))
    for peak in peaks[np.argsort(-votes.ravel()[peaks])[: 6 * _LINES]].tolist():
        index, row = divmod(peak, votes.shape[1])
        slope, offset = slopes[index], row - margin - slopes[index] * width / 2
        shear, tilt = divmod(index, len(_TILTS))
        held = (
            maps[range(len(x)), shear, row + reach + shifts[:, tilt] + [[-1], [0], [1]]].max(axis=0) / _SURE
        )
        # What a better line has explained is no reason for another one that crosses it there.
        fresh = (abs(taken - (slope * x + offset)) > 4).all(axis=0)
        if len(lines) < _LINES and held @ fresh > 0.5 * held.sum():
            lines.append((slope, offset, held))
            taken = np.vstack([taken, slope * x + offset])
    lines += [(0, edge, 0 * x) for edge in (-0.5, height - 0.5)]
    slope, offset, held = map(np.array, zip(*lines, strict=True))
    support = np.pad(held.repeat(BLOCK_COLUMNS, axis=1), ((0, 0), (0, width % BLOCK_COLUMNS)), "edge")
    return _Lines(slope, offset, np.pad(support.cumsum(axis=1), ((0, 0), (1, 0))))


def _ranked(x: Array, y: Array, across: Array, down: Array, width: int, height: int) -> Array:
    """Rows of top, bottom, left and right lines: first those with the most support and the fewest gaps."""

    def sides(place: Array, support: Array) -> tuple[Array, Array]:
        """By line, first crossing line and second: the length, and what the side is worth."""
        length, held = place[:, None] - place[:, :, None], support[:, None] - support[:, :, None]
        worth = np.where(held >= _LEAST_SUPPORT * length, held - _GAP_COST * (length - held), -math.inf)
        worth[-2:] = 0
        return length, np.where(length > 5 * BLOCK_COLUMNS, worth, -math.inf)

    (widths, level), (heights, upright) = sides(x, across), sides(y.T, down.T)
    heights, upright = heights.transpose(1, 2, 0), upright.transpose(1, 2, 0)
    worth = level[:, None] + level[None] + upright[..., None] + upright[:, :, None]
    top, bottom, left, right = options = np.array(np.nonzero(worth > 0))
    area = (widths[top, left, right] + widths[bottom, left, right]) / 4 / width / height
    area *= heights[top, bottom, left] + heights[top, bottom, right]
    cuts = (options >= np.repeat(x.shape, 2)[:, None] - 2).sum(axis=0)
    holds_middle = (x[top, left] + x[bottom, left] < width) & (x[top, right] + x[bottom, right] > width)
    holds_middle &= (y[top, left] + y[top, right] < height) & (y[bottom, left] + y[bottom, right] > height)
    whole = (cuts == 0) & (area > np.where(holds_middle, _LEAST_AREA, 3 * _LEAST_AREA))
    allowed = whole | ((cuts == 1) & holds_middle & (area > _LEAST_AREA_IF_CUT))
    corners = (x + 1j * y)[[top, top, bottom, bottom], [left, right, right, left]]
    edges = np.roll(corners, -1, 0) - corners
    allowed &= (abs(np.angle(edges / np.roll(edges, 1, 0)) - math.pi / 2) < _MOST_SKEW).all(axis=0) | (
        cuts > 0
    )
    ranks = (worth[top, bottom, left, right] * (1 + holds_middle - 0.6 * cuts))[allowed]
    ranked: Array = options.T[allowed][np.argsort(-ranks)]
    return ranked


def _between_gaps(
    image: Array, x: Array, y: Array, down: Array, ends: tuple[int, int], sides: tuple[int, int]
) -> tuple[int, int]:
    """Narrow plates in a row down to the one nearest the middle: a gap has sides, but no ends."""
    (top, bottom), (left, right) = ends, sides
    place = (x[top] + x[bottom]) / 2
    spanning = down[bottom] - down[top] > _LEAST_SUPPORT * (y[bottom] - y[top])
    for end in ends:
        spanning &= (x[end] > x[end, left] + 2) & (x[end] < x[end, right] - 2)
    inner = np.flatnonzero(spanning)

    lines = [left, *inner[np.argsort(place[inner])].tolist(), right]
    corners = np.stack([x, y], 2)

    def colour(end: int, first: int, second: int, near: float, far: float) -> Array:
        """The median between two upright lines, over these shares of the way from one end to the other."""
        start, stop = (
            np.linspace(corners[each, first], corners[each, second], 20)[3:-3]
            for each in (end, top + bottom - end)
        )
        xs, ys = (start + np.linspace(near, far, 16)[:, None, None] * (stop - start)).round().astype(int).T
        median: Array = np.median(
            np.atleast_3d(image)[ys.clip(0, len(image) - 1), xs.clip(0, image.shape[1] - 1)], (0, 1)
        )
        return median

    def is_gap(first: int, second: int) -> bool:
        for end in ends:
            strip, plate = colour(end, first, second, 0.01, 0.2), colour(end, left, right, 0.01, 0.2)
            beyond = min(
                np.linalg.norm(strip - colour(end, *span, -0.1, -0.01))
                for span in ((first, second), (left, right))
            )
            if beyond + _LEAST_STEP < 0.5 * np.linalg.norm(strip - plate):
                return True
        return False

    for first, second in pairwise(lines):
        if place[second] - place[first] < 0.25 * (place[lines[-1]] - place[lines[0]]) and is_gap(
            first, second
        ):
            if place[first] + place[second] > image.shape[1]:
                return (left, first) if first != left else (left, right)
            left = second if second != right else left
    return left, right
