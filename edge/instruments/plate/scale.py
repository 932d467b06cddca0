"""From the photo's pixels to millimetres on the plate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from edge.instruments.plate.findings import Grid, Mark
from edge.instruments.plate.lens import Lens
from edge.records import Array
from edge.vision.units import round_step

MAX_GRID_SIDE = 200
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
_FOCAL_LENGTHS = np.geomspace(0.4, 8, 40)
"""In lengths of the picture's longer side."""
_SHAPE_TOLERANCE = math.log(1.03)


def mapped(points: Array, homography: Array) -> Array:
    projected = points @ homography[:, :2].T + homography[:, 2]
    flat: Array = projected[..., :2] / projected[..., 2:]
    return flat


class Scale:
    """The outline's shape says which of the two given sides is the width."""

    def __init__(self, corners: Array, size_mm: tuple[float, float], lens: Lens) -> None:
        self._lens = lens
        to_photo = cv2.getPerspectiveTransform(UNIT_SQUARE, corners.astype(np.float32))
        shapes = _possible_shapes(to_photo, lens)
        given, turned = (
            float(abs(shapes - sign * math.log(size_mm[0] / size_mm[1])).min()) for sign in (1, -1)
        )
        self.size_mm = size_mm if given <= turned + 0.01 else size_mm[::-1]
        self.fits = min(given, turned) < _SHAPE_TOLERANCE
        """A rectangle of this size could look like the outline."""
        self.to_plate = np.diag([*self.size_mm, 1]) @ np.linalg.inv(to_photo)

    def place(self, marks: Sequence[Mark]) -> None:
        """Fill in the fields that are in millimetres."""
        if not marks:
            return
        centres = np.array([(mark.x, mark.y) for mark in marks])
        at, right, below = mapped(
            self._lens.ideal(centres + np.array([[[0, 0]], [[1, 0]], [[0, 1]]])), self.to_plate
        )
        # Over one mark the perspective is a linear map.
        for mark, place, local in zip(
            marks, at.round(2).tolist(), np.stack([right - at, below - at], 1), strict=True
        ):
            mark.x_mm, mark.y_mm = place
            if mark.outline and mark.area_px:
                sides = cv2.minAreaRect(
                    ((np.array(mark.outline) - (mark.x, mark.y)) @ local).astype(np.float32)
                )[1]
                mark.area_mm2 = round(
                    mark.area_px * abs(float(local[0, 0] * local[1, 1] - local[0, 1] * local[1, 0])), 2
                )
            else:
                sides = (np.subtract(mark.box[2:], mark.box[:2]) * np.hypot(*local.T)).tolist()
            mark.width_mm, mark.length_mm = sorted(round(side, 2) for side in sides)

    def grid(self, holes: Sequence[Mark], cell_mm: float, has_before: bool) -> Grid:
        def count(chosen: Sequence[Mark]) -> list[list[int]]:
            return count_cells([(hole.x_mm, hole.y_mm) for hole in chosen], self.size_mm, cell_mm)

        new = count([hole for hole in holes if hole.existing is False]) if has_before else None
        return Grid(cell_mm=cell_mm, holes=count(holes), new_holes=new)


def count_cells(places: Sequence[Any], extent: tuple[float, float], cell: float) -> list[list[int]]:
    last = (np.ceil(np.divide(extent, cell) - 1e-6).astype(int) - 1).clip(0)
    counts = np.zeros(last[::-1] + 1, int)
    cells = (np.reshape(places, (-1, 2)) // cell).clip(0, last).astype(int)
    np.add.at(counts, (cells[:, 1], cells[:, 0]), 1)
    rows: list[list[int]] = counts.tolist()
    return rows


def round_cell(extent: tuple[float, float]) -> float:
    """The round length that parts the longer side into ten cells or a few less."""
    return round_step(max(extent) / 10)


def _possible_shapes(to_photo: Array, lens: Lens) -> Array:
    """The log of width over height, at each focal length that makes the corners about right angles."""
    focals = np.array([lens.focal_px]) if lens.focal_px else _FOCAL_LENGTHS * 2 * lens.centre.max()
    sides = np.empty((len(focals), 3, 2))
    sides[:, :2] = (to_photo[:2, :2] - lens.centre[:, None] * to_photo[2, :2]) / focals[:, None, None]
    sides[:, 2] = to_photo[2, :2]
    lengths = np.linalg.norm(sides, axis=1)
    skew = abs(sides.prod(axis=2).sum(axis=1) / lengths.prod(axis=1))
    shapes: Array = np.log(lengths[:, 0] / lengths[:, 1])[skew <= skew.min() + 0.03]
    return shapes
