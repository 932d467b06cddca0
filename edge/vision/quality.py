"""Tells a picture in which there is nothing to see from one in which nothing could be seen."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edge.records import Array, Image, Record

_ROWS, _COLUMNS = 32, 1000
_EDGE_SPAN = 16
_LEAST_EDGE = 24
_FROZEN_FRAMES = 10


@dataclass(frozen=True)
class Limits:
    """An instrument whose pictures are meant to be black, white or soft moves these out of reach."""

    dark_level: int = 20
    """Dark if nothing is brighter."""
    saturated_share: float = 0.6
    """Saturated if more is white, and nothing is black."""
    edge_width: float = 8.0
    """Blurred if the sharpest edge is wider, in pixels of a picture 1,000 to 2,000 wide."""


class QualityWatch:
    """Judges by a few rows of each picture, and looks at the whole only to confirm a fault."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._rows: Array | None = None
        self._repeated: Image | None = None
        self._repeats = 0

    def judge(self, image: Image, record: Record) -> None:
        height, width = image.shape[:2]
        rows: Array = image[height // _ROWS // 2 :: max(height // _ROWS, 1)]
        rows = cv2.cvtColor(rows, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else rows
        rows = rows[:, :: max(width // _COLUMNS, 1)].copy()
        low, high = cv2.minMaxLoc(rows)[:2]
        if low == high and (image == image[0, 0]).all():
            shade = "dark" if high < self._limits.dark_level else "saturated" if high > 250 else "one colour"
            record.status = "unusable"
            record.warnings.append(f"the picture is blank: it is all {shade}")
        elif high < self._limits.dark_level and image.max() < 2 * self._limits.dark_level:
            degrade(record, "the picture is dark")
        elif low > 64 and np.count_nonzero(rows > 250) > self._limits.saturated_share * rows.size:
            degrade(record, "the picture is saturated")
        elif _edge_width(rows) > self._limits.edge_width:
            degrade(record, "the picture is blurred")
        if self._count_repeats(image, rows) >= _FROZEN_FRAMES:
            degrade(record, "the picture is frozen")

    def _count_repeats(self, image: Image, rows: Array) -> int:
        if self._rows is None or not np.array_equal(rows, self._rows):
            self._repeated, self._repeats = None, 0
        elif self._repeated is None or not np.array_equal(self._repeated, image):
            self._repeated, self._repeats = image.copy(), 1
        else:
            self._repeats += 1
        self._rows = rows
        return self._repeats


def degrade(record: Record, warning: str) -> None:
    record.warnings.append(warning)
    if record.status == "ok":
        record.status = "degraded"


def _edge_width(rows: Array) -> float:
    """The largest step over its steepest slope, or 0 if there is no edge to judge by."""
    if rows.shape[1] <= _EDGE_SPAN:
        return 0.0
    step = cv2.norm(rows[:, _EDGE_SPAN:], rows[:, :-_EDGE_SPAN], cv2.NORM_INF)
    return step / cv2.norm(rows[:, 1:], rows[:, :-1], cv2.NORM_INF) if step >= _LEAST_EDGE else 0.0
