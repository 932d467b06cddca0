"""The parts of the view in which plumes count."""

from __future__ import annotations

import re
from collections.abc import Sequence

import cv2
import numpy as np

from edge.errors import SettingError
from edge.records import Array, Image

Polygon = str | Sequence[Sequence[float]]
"""Corners in pixels, or text such as "0,400 1920,400 1920,1080"."""

_FARTHEST_PX = 1e6


class Zones:
    def __init__(self, include: Sequence[Polygon], exclude: Sequence[Polygon]) -> None:
        self._include, self._exclude = (
            [_corners(polygon) for polygon in ([given] if isinstance(given, str) else given)]
            for given in (include, exclude)
        )

    def allow(self, x: float, y: float) -> bool:
        def lies_in(polygons: list[Array]) -> bool:
            return any(cv2.pointPolygonTest(corners, (x, y), False) >= 0 for corners in polygons)

        return (not self._include or lies_in(self._include)) and not lies_in(self._exclude)

    def closed(self, shape: tuple[int, ...], cell: int) -> Image:
        """255 wherever plumes do not count, in a picture that is reduced `cell` times to this shape."""
        mask = np.full(shape[:2], 255 if self._include else 0, np.uint8)
        for polygons, level in (self._include, 0), (self._exclude, 255):
            for corners in polygons:
                cv2.fillPoly(mask, [(corners // cell).astype(np.int32)], level)
        return mask


def _corners(polygon: Polygon) -> Array:
    try:
        if isinstance(polygon, str):
            corners = np.array(re.findall(r"[^\s,;()\[\]]+", polygon), np.float32).reshape(-1, 2)
        else:
            corners = np.array(polygon, np.float32)
    except (TypeError, ValueError):
        corners = np.empty((0, 0), np.float32)
    is_list = corners.shape[1:] == (2,) and len(corners) >= 3 and (abs(corners) < _FARTHEST_PX).all()
    if not is_list or not cv2.contourArea(cv2.convexHull(corners)):
        example = '"0,400 1920,400 1920,1080"'
        raise SettingError(
            f"a polygon needs three or more corners in pixels, like {example}, not {polygon!r}"
        )
    return corners
