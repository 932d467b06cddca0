"""The plate's outline in the photo: found and refined, or given."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial import polynomial

from edge.errors import SettingError
from edge.instruments.plate.gaps import across_gap
from edge.instruments.plate.lens import Lens
from edge.instruments.plate.quadrangle import quadrangles
from edge.records import Array, Image
from edge.vision.tiles import Rectangle

WHOLE = "whole"
_SEARCH_PX = 640
_STATIONS = 48
_LEAST_AGREEING = 0.46
_LEAST_SLOPE = 2
_MOST_BOW = 0.05


@dataclass
class Border:
    corners: Array
    """Free of lens distortion, clockwise from the top left."""
    path: Array
    """The outline in the photo's own pixels."""
    is_cut: bool = False
    """One side is the picture's edge."""
    bow_px: float = 0.0
    """How far the most curved side is from straight."""

    @classmethod
    def through(cls, pixels: Array, lens: Lens) -> Border:
        corners = lens.ideal(pixels)
        return cls(
            corners,
            lens.real(np.linspace(corners, np.roll(corners, -1, 0), 16, False, axis=1).reshape(-1, 2)),
        )

    def holds(self, points: Array) -> Array:
        path = self.path.astype(np.float32)
        return np.array([cv2.pointPolygonTest(path, point, False) >= 0 for point in points.tolist()], bool)

    def region(self, width: int, height: int, margin: int) -> Rectangle:
        x0, y0 = (self.path.min(axis=0) - margin).clip(0, (width - 1, height - 1)).astype(int).tolist()
        x1, y1 = (self.path.max(axis=0) + margin).clip(1, (width, height)).astype(int).tolist()
        return x0, y0, x1, y1


def picture_corners(image: Image) -> Array:
    height, width = image.shape[:2]
    return np.asarray(np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5)


def read_corners(corners: str | Sequence[Sequence[float]] | Array) -> Array:
    """Four x, y pairs in any order, as numbers or typed, put clockwise from the top left."""
    try:
        numbers = re.findall(r"[^\s,;:()\[\]]+", corners) if isinstance(corners, str) else corners
        points = np.array(numbers, float).reshape(4, 2)
    except (TypeError, ValueError):
        points = np.full((4, 2), math.nan)
    if not (abs(points) < 1e6).all():
        raise SettingError(
            f"corners must be four x,y pairs such as '80,60 5900,95 5840,3900 110,3850', or '{WHOLE}'"
        )
    offsets = points - points.mean(axis=0)
    points = points[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    sides = np.roll(points, -1, 0) - points
    if not cv2.isContourConvex(points.astype(np.float32)) or cv2.contourArea(points.astype(np.float32)) < 100:
        raise SettingError("the corners are not those of a rectangle seen from any side")
    return np.roll(points, -int((sides[:, 0] / np.hypot(*sides.T)).argmax()), 0)


def shrunk(image: Image, longest: int) -> tuple[Image, int]:
    """By the whole factor that brings the longer side to about `longest`, and that factor."""
    factor = max(min(round(max(image.shape) / longest), *image.shape[:2]), 1)
    height, width = (side // factor for side in image.shape[:2])
    small: Array = cv2.resize(
        image[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA
    )
    return small, factor


def find_border(
    image: Image, overview: Image, factor: int, lens: Lens, fits: Callable[[Array], bool] | None = None
) -> Border | None:
    """`overview` is the image shrunk by `factor`. Corners that `fits` accepts go before others."""
    small, more = shrunk(overview, _SEARCH_PX)
    factor *= more
    if min(small.shape[:2]) < 96:
        return None
    if lens.focal_px:
        # The distortion is smooth, so a coarse map of it will do.
        height, width = small.shape[:2]
        grid = (
            np.stack(np.meshgrid(np.arange(-1, width // 8 + 2), np.arange(-1, height // 8 + 2)), 2) * 8 + 4.0
        )
        places = ((lens.real(grid * factor - 0.5) + 0.5) / factor - 0.5).astype(np.float32)
        dense = cv2.resize(places, None, fx=8, fy=8)[8 : 8 + height, 8 : 8 + width]
        small = np.asarray(
            cv2.remap(small, dense[..., 0], dense[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        )
    fitted: dict[bytes, _Side] = {}

    def side_between(start: Array, end: Array, is_cut: bool = False) -> _Side:
        key = start.tobytes() + end.tobytes()
        if key not in fitted:
            fitted[key] = side = _Side((start + 0.5) * factor - 0.5, (end + 0.5) * factor - 0.5)
            if not is_cut:
                side.fit(image, lens, 5 * factor, factor)
                side.fit(image, lens, factor + 5, factor)
        return fitted[key]

    first = None
    for rough, cut in quadrangles(small, lambda start, end: side_between(start, end).is_edge):
        for at in np.flatnonzero(~cut).tolist():
            moved = across_gap(small, rough, at)
            if moved is not None and side_between(moved[at], moved[(at + 1) % 4]).is_edge:
                rough = moved
        border = _border([side_between(rough[at], rough[(at + 1) % 4], cut[at]) for at in range(4)], lens)
        if fits is None or (not border.is_cut and fits(border.corners)):
            return border
        first = first or border
    return first


def _border(sides: Sequence[_Side], lens: Lens) -> Border:
    corners = np.array([sides[index - 1].meet(sides[index]) for index in range(4)])
    path = np.vstack(
        [side.between(corners[index], corners[(index + 1) % 4]) for index, side in enumerate(sides)]
    )
    return Border(
        corners,
        lens.real(path),
        not all(side.is_edge for side in sides),
        max(abs(side.curve[2]) for side in sides),
    )


class _Side:
    """A parabola, since a lens that is not calibrated bends it. Its parameter runs from -1 to 1."""

    def __init__(self, start: Array, end: Array) -> None:
        self.middle, self.half = (start + end) / 2, (end - start) / 2
        self.normal = np.array([self.half[1], -self.half[0]]) / np.hypot(*self.half)
        self.curve, self.is_edge = np.zeros(3), False

    def at(self, share: Array) -> Array:
        points: Array = self.middle + share[..., None] * self.half
        points += polynomial.polyval(share, self.curve)[..., None] * self.normal
        return points

    def share_of(self, point: Array) -> Array:
        return np.asarray((point - self.middle) @ self.half / (self.half @ self.half))

    def between(self, start: Array, end: Array) -> Array:
        return self.at(np.linspace(self.share_of(start), self.share_of(end), 16, False))

    def meet(self, following: _Side) -> Array:
        point = following.at(np.array(-1.0))
        normals = np.array([self.normal, following.normal])
        for _ in range(4):
            point = np.linalg.solve(
                normals, [side.at(side.share_of(point)) @ side.normal for side in (self, following)]
            )
        return point

    def fit(self, image: Image, lens: Lens, reach: int, factor: int) -> None:
        """Move to the steepest change of colour within `reach` pixels."""
        shares, offsets = np.linspace(-0.96, 0.96, _STATIONS), np.arange(-reach - 2, reach + 3)
        ends = self.at(shares)[:, None] + np.array([-reach, reach])[:, None] * self.normal
        first, last = lens.real(ends).swapaxes(0, 1)
        places = ((first + last) / 2)[:, None] + offsets[:, None] * ((last - first) / (2 * reach))[:, None]
        along = np.linspace(-factor, factor, 9)[:, None, None, None] * self.half / np.hypot(*self.half)
        x, y = np.moveaxis((places + along).round().astype(int), 3, 0)
        height, width = image.shape[:2]
        profiles = np.atleast_3d(image)[y.clip(0, height - 1), x.clip(0, width - 1)].mean(axis=0)
        slopes = np.linalg.norm(
            profiles[:, 3:-1] + profiles[:, 4:] - profiles[:, 1:-3] - profiles[:, :-4], axis=2
        )
        peaks = slopes[:, 1:-1].argmax(axis=1) + 1
        low, top, high = (slopes[range(_STATIONS), peaks + step] for step in (-1, 0, 1))
        between = ((high - low) / (2 * np.maximum(2 * top - low - high, 1e-6))).clip(-0.5, 0.5)
        found = peaks + between - reach + polynomial.polyval(shares, self.curve)
        # Grass, posts and mud hide some of the edge, so the curve is the one that most stations agree on.
        design = np.vander(shares, 3, increasing=True)
        thirds = np.arange(3) * (_STATIONS // 3) + np.random.default_rng(0).integers(
            _STATIONS // 3, size=(150, 3)
        )
        trials = np.linalg.solve(design[thirds], found[thirds][..., None])[..., 0]
        misses = abs(trials @ design.T - found)
        tolerance = 0.8 + 0.15 * factor
        agreeing = misses[np.minimum(misses, tolerance).sum(axis=1).argmin()] < tolerance
        self.curve = polynomial.polyfit(shares[agreeing], found[agreeing], 2)
        if lens.focal_px and abs(self.curve[2]) < 2 * tolerance:
            self.curve = np.append(polynomial.polyfit(shares[agreeing], found[agreeing], 1), 0)
        self.is_edge = (agreeing & (top > _LEAST_SLOPE)).mean() >= _LEAST_AGREEING and abs(
            self.curve[2]
        ) < _MOST_BOW * np.hypot(*self.half)
