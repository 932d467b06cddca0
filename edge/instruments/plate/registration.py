"""Lays an earlier photo of the plate over a later one, or says that it cannot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edge.instruments.plate.border import Border
from edge.instruments.plate.scale import mapped
from edge.records import Array, Image

_BLOCK = 40
_MOST_BLOCKS = 400
_LEAST_MATCH = 0.55
_LEAST_AGREEING = 12
_LEAST_SHARE = 0.3
_LEAST_SPREAD = 0.3
_AGREE_PX = 1.5


@dataclass
class Overview:
    """A photo in grey, shrunk by `factor`."""

    grey: Image
    factor: int
    border: Border | None

    @property
    def from_photo(self) -> Array:
        shift = 0.5 / self.factor - 0.5
        return np.array([[1 / self.factor, 0, shift], [0, 1 / self.factor, shift], [0, 0, 1]])

    def plate(self) -> Image:
        """The mask of the plate without its edges, which two plates of one size have in common."""
        if self.border is None:
            return np.full_like(self.grey, 255)
        mask = np.zeros_like(self.grey)
        cv2.fillPoly(mask, [mapped(self.border.path, self.from_photo).round().astype(np.int32)], 255)
        return np.asarray(cv2.erode(mask, np.ones((11, 11))), np.uint8)

    def detail(self) -> Array:
        """What stays when the light changes."""
        logs = cv2.log(self.grey + np.float32(12))
        return cv2.GaussianBlur(logs, (5, 5), 0.9) - cv2.blur(logs, (11, 11))


@dataclass
class Registration:
    """From the later photo's pixels to the earlier one's: a homography, and a cubic for the lens."""

    homography: Array
    bend: Array
    bounds: Array
    """Of the places that the cubic was fitted to, beyond which it is held."""
    error_px: float = 0.0

    def __call__(self, points: Array) -> Array:
        moved: Array = mapped(points, self.homography) + _terms(points, self.bounds) @ self.bend
        return moved


def register(earlier: Overview, later: Overview) -> Registration | None:
    """A guess counts only if the plate's own surface bears it out."""
    details, mask = (earlier.detail(), later.detail()), later.plate()
    for guess in _guesses(earlier, later):
        pairs = _agreeing_blocks(*details, mask, guess)
        if pairs is not None:
            here = mapped(pairs[0], np.linalg.inv(later.from_photo))
            there = mapped(pairs[1], np.linalg.inv(earlier.from_photo))
            return _fit(here, there)
    return None


def _guesses(earlier: Overview, later: Overview) -> Iterator[Array]:
    """Homographies from the later overview to the earlier, the cheapest first."""
    if earlier.border and later.border and not (earlier.border.is_cut or later.border.is_cut):
        here, there = (
            mapped(border.path[:: len(border.path) // 4], view.from_photo).astype(np.float32)
            for view, border in ((later, later.border), (earlier, earlier.border))
        )
        yield cv2.getPerspectiveTransform(here, there)
    even = cv2.createCLAHE(3.0, (6, 6))
    for finder, norm in (
        (cv2.ORB.create(3000, nlevels=5, fastThreshold=6, edgeThreshold=16), cv2.NORM_HAMMING),
        (cv2.SIFT.create(3000, contrastThreshold=0.015), cv2.NORM_L2),
    ):
        (points, codes), (old_points, old_codes) = (
            finder.detectAndCompute(even.apply(view.grey), view.plate()) for view in (later, earlier)
        )
        if min(len(points), len(old_points)) < _LEAST_AGREEING:
            continue
        nearest = cv2.BFMatcher(norm).knnMatch(codes, old_codes, 2)
        clear = [first for first, second in nearest if first.distance < 0.85 * second.distance]
        if len(clear) >= 8:
            here = np.array([points[match.queryIdx].pt for match in clear])
            there = np.array([old_points[match.trainIdx].pt for match in clear])
            homography = cv2.findHomography(here, there, cv2.USAC_MAGSAC, 3.0, maxIters=10_000)[0]
            if homography is not None:
                yield homography


def _agreeing_blocks(earlier: Array, later: Array, mask: Image, guess: Array) -> tuple[Array, Array] | None:
    """Places in the later overview and in the earlier, if enough of them match and lie all over the plate."""
    size, flags = later.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpPerspective(earlier, guess, size, flags=flags)
    covered: Array = cv2.warpPerspective(np.full(earlier.shape, 255, np.uint8), guess, size, flags=flags)
    shown = covered & mask
    area = cv2.countNonZero(shown)
    block, reach = int(np.clip(area**0.5 / 10, 16, _BLOCK)), 8
    pitch = max(block, int((area / _MOST_BLOCKS) ** 0.5))
    tried, found = [], []
    for y in range(reach, size[1] - block - reach, pitch):
        for x in range(reach, size[0] - block - reach, pitch):
            if not shown[y : y + block, x : x + block].all():
                continue
            # The earlier photo is the pattern, since the later one has all that it has.
            pattern = laid[y : y + block, x : x + block]
            field = later[y - reach : y + block + reach, x - reach : x + block + reach]
            tried.append((x + (block - 1) / 2, y + (block - 1) / 2, float(cv2.meanStdDev(pattern)[1][0, 0])))
            found.append(_peak(cv2.matchTemplate(field, pattern, cv2.TM_CCOEFF_NORMED)))
    places, shifts = np.reshape(tried, (-1, 3)), np.reshape(found, (-1, 2)) - reach
    matched = np.flatnonzero(np.isfinite(shifts[:, 0]))
    if len(matched) < _LEAST_AGREEING:
        return None
    there, here = places[:, :2], places[:, :2] + shifts
    inliers = cv2.findHomography(here[matched], there[matched], cv2.RANSAC, 2 * _AGREE_PX)[1]
    agreeing = matched[inliers.ravel() > 0] if inliers is not None else matched[:0]
    # Bare paint matches nowhere, so the share is of the blocks that have most to show.
    telling = np.flatnonzero(places[:, 2] >= np.percentile(places[:, 2], 70))
    if len(agreeing) < _LEAST_AGREEING or np.isin(telling, agreeing).mean() < _LEAST_SHARE:
        return None
    hulls = [
        cv2.contourArea(cv2.convexHull(points.astype(np.float32))) for points in (there[agreeing], there)
    ]
    return (here[agreeing], mapped(there[agreeing], guess)) if hulls[0] > _LEAST_SPREAD * hulls[1] else None


def _peak(match: Array) -> tuple[float, float]:
    """Where the match is best, or NaN if it is poor or at the end of the search."""
    _, best, _, (x, y) = cv2.minMaxLoc(match)
    if best < _LEAST_MATCH or not (0 < x < len(match) - 1 and 0 < y < len(match) - 1):
        return np.nan, np.nan
    dx, dy = (
        (after - before) / (2 * (2 * best - before - after) + 1e-6)
        for before, _, after in (match[y, x - 1 : x + 2].tolist(), match[y - 1 : y + 2, x].tolist())
    )
    return x + dx, y + dy


def _terms(points: Array, bounds: Array) -> Array:
    x, y = (2 * (points - bounds[0]) / (bounds[1] - bounds[0]) - 1).clip(-1.2, 1.2).T
    return np.stack([x**i * y**j for i in range(4) for j in range(4 - i)], -1)


def _fit(here: Array, there: Array) -> Registration:
    homography = cv2.findHomography(here, there)[0]
    bounds = np.array([here.min(axis=0), here.max(axis=0)])
    terms, left = _terms(here, bounds), there - mapped(here, homography)
    weights = np.ones(len(here))
    for _ in range(4):
        weighed = terms.T * weights
        bend = np.linalg.solve(weighed @ terms + 0.3 * np.eye(terms.shape[1]), weighed @ left)
        misses = np.hypot(*(left - terms @ bend).T)
        weights = 1 / (1 + (misses / (2 * np.median(misses) + 0.05)) ** 2)
    return Registration(homography, bend, bounds, float(np.median(misses)))
