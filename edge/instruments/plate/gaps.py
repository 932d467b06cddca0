"""Moves a side that lies on a neighbouring plate's edge back across the gap."""

from __future__ import annotations

import cv2
import numpy as np

from edge.instruments.plate.scale import UNIT_SQUARE, mapped
from edge.records import Array, Image

_COLUMNS, _ROWS = 300, 60
_BESIDE, _BEYOND = 8, 12
_WIDEST_GAP = 45
_LEVELS_A_BIN = 12
_LEAST_CONTRAST = 0.15


def across_gap(image: Image, corners: Array, side: int) -> Array | None:
    """The corners with this side moved in, if the surroundings show inside it and a plate outside.

    Side 0 runs from the first corner to the second.
    """
    # Rectified so that the side is on the left, where the gap is then a band of columns.
    to_image = cv2.getPerspectiveTransform(
        UNIT_SQUARE * np.array([_COLUMNS, _ROWS], np.float32),
        np.roll(corners, -1 - side, 0).astype(np.float32),
    )
    grid = np.meshgrid(np.arange(-_BESIDE, _COLUMNS) + 0.5, np.arange(-_BEYOND, _ROWS + _BEYOND) + 0.5)
    x, y = mapped(np.stack(grid, 2), to_image).round().astype(int).transpose(2, 0, 1)
    levels = np.atleast_3d(image)[y.clip(0, len(image) - 1), x.clip(0, image.shape[1] - 1)] // _LEVELS_A_BIN
    bins = np.ravel_multi_index(
        tuple(levels.transpose(2, 0, 1)), [256 // _LEVELS_A_BIN + 1] * levels.shape[2]
    )
    face, inner = bins[_BEYOND + 1 : -_BEYOND - 1], np.s_[_BESIDE + _WIDEST_GAP : -_WIDEST_GAP]
    on_plate, around = (
        np.bincount(part.ravel(), minlength=bins.max() + 1) / part.size
        for part in (face[:, inner], np.vstack([bins[: _BEYOND - 1], bins[1 - _BEYOND :]]))
    )
    likeness = ((on_plate + 1e-4) / (on_plate + around + 2e-4))[face].mean(axis=0)
    plate, inside = np.median(likeness[inner]), likeness[_BESIDE + 1 : _BESIDE + 4].mean()
    between = (plate + inside) / 2
    if plate - inside < _LEAST_CONTRAST or likeness[: _BESIDE - 1].mean() < between:
        return None
    width = 1 + int(np.argmax(likeness[_BESIDE + 1 :] > between))
    if width > _WIDEST_GAP:
        return None
    moved = corners.copy()
    moved[[side, (side + 1) % 4]] = mapped(np.array([[width, _ROWS], [width, 0]]), to_image)
    return moved
