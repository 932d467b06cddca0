"""Tells the marks that an earlier photo already shows from the new ones."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edge import _plate
from edge.errors import InputError
from edge.instruments.plate.registration import Overview, Registration, register
from edge.records import Array, Image
from edge.vision.boxes import Detections

_SURE_SCORE = 0.7
_LEAST_SIZE_PX = 4
_ALIKE = 0.72


@dataclass
class Earlier:
    """What is kept of the earlier photo."""

    name: str | None
    grey: Image
    overview: Overview
    marks: Detections

    def compare(self, later: Image, overview: Overview, boxes: Array) -> tuple[list[bool | None], float]:
        """Whether each of the later photo's marks was there, and the registration's median error."""
        registration = register(self.overview, overview)
        if registration is None:
            raise InputError(
                f"it cannot be registered with {self.name or 'the earlier photo'}, so new holes cannot be "
                "told from old: is that the same plate, sharp, and taken from about the same place?"
            )
        centres, sizes = _centres(boxes), boxes[:, 2:] - boxes[:, :2]
        there = registration(centres)
        local = np.stack([registration(centres + step) - there for step in np.eye(2)], 2)
        sizes_there = sizes * np.linalg.norm(local, axis=1)
        partners = self._partners(there, sizes_there, registration.error_px)
        self._check_none_vanished(registration, later, overview, partners)
        shown = np.asarray(((there >= 0) & (there < self.grey.shape[::-1])).all(axis=1))
        existing: list[bool | None] = []
        for index, size in enumerate(sizes):
            if partners[index] >= 0:
                existing.append(True)
            elif not shown[index] or sizes_there[index].max() < _LEAST_SIZE_PX:
                existing.append(None)
            else:
                slack = round(2 + 2 * registration.error_px)
                existing.append(self._shows(later, centres[index], size, there[index], local[index], slack))
        return existing, registration.error_px

    def _partners(self, centres: Array, sizes: Array, error_px: float) -> Array:
        """For each mark the earlier one at its place, or -1. The nearest pairs go first."""
        reach = np.maximum(0.4 * sizes, 3 + 3 * error_px)
        old = self.marks.boxes
        pairs = _plate.overlapping(np.hstack([centres - reach, centres + reach]), old)
        this, that = pairs.T
        distance = np.hypot(*((centres[this] - _centres(old)[that]) / reach[this]).T)
        # A new hole may have taken the place of a much smaller mark, or lie in a much larger one.
        growth = sizes[this].prod(axis=1) / (old[that, 2:] - old[that, :2]).prod(axis=1)
        partners, taken = np.full(len(centres), -1), set()
        for at in np.argsort(distance):
            if distance[at] < 1 and 0.2 < growth[at] < 5 and partners[this[at]] < 0 and that[at] not in taken:
                partners[this[at]] = that[at]
                taken.add(that[at])
        return partners

    def _check_none_vanished(
        self, registration: Registration, later: Image, overview: Overview, partners: Array
    ) -> None:
        """Plates that are printed or bolted alike register well, but holes do not heal."""
        path = overview.border.path if overview.border else None
        height, width = later.shape[:2]
        frame = np.array([[0, 0], [width, 0], [width, height], [0, height]], float)
        inside = registration(frame if path is None else path.clip(0, (width, height))).astype(np.float32)
        sure = np.flatnonzero((self.marks.scores >= _SURE_SCORE) & (self.marks.classes == 0))
        sure = sure[
            [cv2.pointPolygonTest(inside, p, False) > 0 for p in _centres(self.marks.boxes[sure]).tolist()]
        ]
        gone = int((~np.isin(sure, partners)).sum())
        if gone >= 3 and gone > len(sure) / 2:
            raise InputError(
                f"{gone} of the {len(sure)} holes in {self.name or 'the earlier photo'} are not in it: "
                "is that another plate, or the later photo?"
            )

    def _shows(
        self, later: Image, centre: Array, size: Array, there: Array, local: Array, slack: int
    ) -> bool:
        """Whether the earlier photo has the same pattern there, though the network passed it over."""
        width, height = (1.2 * size + 4).astype(int).tolist()
        now = cv2.getRectSubPix(later, (width, height), tuple(centre))
        now = cv2.cvtColor(now, cv2.COLOR_BGR2GRAY) if now.ndim == 3 else now
        field = np.array([width, height]) + 2 * slack
        to_earlier = np.column_stack([local, there - local @ (field - 1) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        then = cv2.warpAffine(
            self.grey, to_earlier, field.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        match = cv2.matchTemplate(cv2.blur(then, (3, 3)), cv2.blur(now, (3, 3)), cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(match)
        return best > _ALIKE and _contrast(then[y : y + height, x : x + width]) > 0.6 * _contrast(now)


def _centres(boxes: Array) -> Array:
    centres: Array = (boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5
    return centres


def _contrast(patch: Array) -> float:
    mean, deviation = cv2.meanStdDev(patch)
    return float(deviation[0, 0] / (mean[0, 0] + 5))
