"""Where a fixed camera's view has changed, judged on a thumbnail so that quiet frames cost little."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge._impact import patches
from edge.instruments.impact.extents import Point
from edge.instruments.impact.steadiness import Steadiness
from edge.instruments.impact.views import strongest
from edge.instruments.impact.zones import Zones
from edge.records import Array, Box, Image

_THUMBNAIL_SIDE = 480
_LEAST_CHANGE = 3
_SUDDEN_CHANGE = 36
_SPECK_CELLS, _GAP_CELLS = 4, 3
_FORGET_EVERY = 8


class Change(NamedTuple):
    box: Box
    """In the pixels of the sequence's first frame."""
    is_sudden: bool


class ChangeWatch:
    """Compares each place with how it was when last examined, so that a slow change adds up."""

    def __init__(self, first: Image, zones: Zones) -> None:
        self._cell = math.ceil(max(first.shape[:2]) / _THUMBNAIL_SIDE)
        self._latest = self._reference = self._thumbnail(first)
        self._steadiness = Steadiness(self._reference)
        self._closed = zones.closed(self._reference.shape, self._cell)
        self._restless: Array = np.zeros_like(self._closed)
        self._difference = self._restless
        self._floor = self._edge_tolerance()
        self._shift: Point = (0.0, 0.0)
        self._frames = 0
        self.is_lost = False
        """The view changed so much that its shift cannot be told."""

    @property
    def shift_px(self) -> Point:
        return self._shift[0] * self._cell, self._shift[1] * self._cell

    def changes(self, image: Image) -> list[Change]:
        """The sudden ones first, and then the strongest."""
        thumbnail = self._thumbnail(image)
        excess = self._excess(thumbnail)
        if cv2.countNonZero(excess) >= _SPECK_CELLS:
            shift = self._steadiness.measure(thumbnail, self._shift)
            self.is_lost = shift is None
            if shift is not None and math.dist(shift, self._shift) > 0.04:
                self._shift = shift
                excess = self._excess(thumbnail)
        excess = cv2.subtract(excess, self._closed)  # Only now: a bump shows in closed parts too.
        self._frames += 1
        if self._frames % _FORGET_EVERY == 0:
            self._restless = cv2.convertScaleAbs(self._restless, alpha=0.85, beta=-0.4)
        found = []
        for threshold in (_SUDDEN_CHANGE, 0):
            for cells, *_ in sorted(
                patches(np.asarray(excess), threshold, _SPECK_CELLS, _GAP_CELLS), key=lambda patch: -patch[3]
            ):
                x0, y0, x1, y1 = (edge * self._cell for edge in cells)
                found.append(Change((x0, y0, x1 + self._cell - 1, y1 + self._cell - 1), threshold > 0))
        return found

    def dismiss(self, change: Change) -> None:
        """This place has been examined. If it keeps changing, as a tree in wind does, it must change more."""
        x0, y0, x1, y1 = (int(edge) // self._cell for edge in change.box)
        cells = np.s_[max(y0 - 1, 0) : y1 + 2, max(x0 - 1, 0) : x1 + 2]
        self._reference[cells] = self._latest[cells]
        stirred = cv2.dilate(self._difference[cells], np.ones((3, 3), np.uint8))
        self._restless[cells] = cv2.addWeighted(self._restless[cells], 0.6, np.minimum(stirred, 40), 0.4, 0)

    def _thumbnail(self, image: Image) -> Array:
        height, width = (max(side // self._cell, 1) for side in image.shape[:2])
        whole_cells = image[: height * self._cell, : width * self._cell]
        return cv2.blur(cv2.resize(whole_cells, (width, height)), (3, 3))

    def _edge_tolerance(self) -> Array:
        """Edges flicker with the least tremor."""
        contrast = cv2.morphologyEx(self._reference, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        tolerance = cv2.convertScaleAbs(strongest(contrast), alpha=0.25)
        tolerance[:2] = tolerance[-2:] = tolerance[:, :2] = tolerance[:, -2:] = 255  # Partly made up.
        return tolerance

    def _excess(self, thumbnail: Array) -> Array:
        """How much more each cell differs from the reference than shake, exposure and noise explain."""
        if self._shift != (0, 0):
            # What has left the view keeps the reference's pixels.
            back = np.array([[1, 0, 1 - self._shift[0]], [0, 1, 1 - self._shift[1]]])
            size, border = thumbnail.shape[1::-1], cv2.BORDER_TRANSPARENT
            inner = thumbnail[1:-1, 1:-1]
            thumbnail = cv2.warpAffine(inner, back, size, self._reference.copy(), borderMode=border)
        self._latest = thumbnail
        self._follow_exposure()
        self._difference = strongest(cv2.absdiff(thumbnail, self._reference))
        usual = self._difference[::9, ::9].ravel()
        noise = np.partition(usual, len(usual) // 2)[len(usual) // 2]
        tolerance = cv2.convertScaleAbs(
            cv2.max(self._floor, self._restless), beta=_LEAST_CHANGE + 2 * float(noise)
        )
        return cv2.subtract(self._difference, tolerance)

    def _follow_exposure(self) -> None:
        now, before = (
            np.atleast_3d(view)[4::9, 4::9].reshape(-1, view[0, 0].size)
            for view in (self._latest, self._reference)
        )
        if not len(now):
            return
        ratios = (now.T + np.float32(2)) / (before.T + np.float32(2))
        gains = np.partition(ratios, len(now) // 2)[:, len(now) // 2]
        if abs(gains - 1).max() > 0.008:
            self._reference = cv2.transform(self._reference, np.column_stack([np.diag(gains), 2 * gains - 2]))
