"""The small JPEGs that go beside the journal and onto the status page."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import islice

import cv2
import msgspec
import numpy as np

from edge._sonar import rebin_track
from edge.drawing import mark
from edge.instruments.sonar.blocks import span_in_cells
from edge.instruments.sonar.conditioning import CleanBlock
from edge.records import Array, Box, Finding, Frame, Image, Record
from edge.service.messages import Result
from edge.sinks.overlay import moved
from edge.sinks.waterfall import in_amber
from edge.sources.pictures import as_8_bits, as_bgr8

_LONGEST_PX = 1280
_KEPT_PINGS = 2048
_SIDE_PX = 512
_LIVE_PINGS = 480
_MARGIN_PINGS = 60


def result(record: Record, picture: bytes | None = None) -> Result:
    return Result(msgspec.json.encode(record).decode(), len(record.findings), picture)


def _jpeg(canvas: Image, boxes: Sequence[Box]) -> bytes:
    for number, box in enumerate(boxes, 1):
        mark(canvas, box, number)
    return cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def overlay(frame: Frame, findings: Sequence[Finding]) -> bytes:
    height, width = frame.image.shape[:2]
    factor = -(-max(height, width) // _LONGEST_PX)
    size = max(width // factor, 1), max(height // factor, 1)
    small: Array = cv2.resize(
        frame.image, size, interpolation=cv2.INTER_AREA if factor < 3 else cv2.INTER_LINEAR
    )
    canvas = as_bgr8(as_8_bits(small, frame.bits or 8))
    return _jpeg(
        canvas, [moved(finding.box, 0, 0, size[0] / width, size[1] / height) for finding in findings]
    )


class RollingWaterfall:
    """The newest pings of one line. Contacts trail their pings, so more are kept than are shown."""

    def __init__(self) -> None:
        self._rows: deque[tuple[Array, int, int]] = deque(maxlen=_KEPT_PINGS)
        self._end = 0
        self._contacts: deque[Box] = deque(maxlen=100)

    def add(self, clean: CleanBlock) -> None:
        pings = clean.block.pings
        first = min(int(span_in_cells(pings[0])[0]), clean.block.width - 1)
        narrow: Array = cv2.resize(
            clean.ratios[:, :, first:].reshape(2 * len(pings), -1), (_SIDE_PX, 2 * len(pings))
        )
        levels = rebin_track(
            narrow.reshape(-1, 2, _SIDE_PX), np.arange(len(pings) + 1, dtype=float), len(pings)
        )
        self._rows += (
            (row, len(ping.port), len(ping.starboard)) for row, ping in zip(levels, pings, strict=True)
        )
        self._end += len(pings)

    def with_contacts(self, contacts: Sequence[Finding]) -> bytes | None:
        """The stretch that holds these contacts, if it is still kept."""
        boxes = [contact.box for contact in contacts]
        self._contacts += boxes
        top, bottom = min(box[1] for box in boxes), max(box[3] for box in boxes)
        return self._draw(int(top) - _MARGIN_PINGS, int(bottom) + _MARGIN_PINGS, boxes)

    def newest(self) -> bytes | None:
        first = self._end - _LIVE_PINGS
        return self._draw(first, self._end, [box for box in self._contacts if box[3] > first])

    def _draw(self, first: int, stop: int, boxes: Sequence[Box]) -> bytes | None:
        oldest = self._end - len(self._rows)
        first = max(first, oldest)
        rows = list(islice(self._rows, first - oldest, max(stop, first) - oldest))
        if not rows:
            return None
        sides = np.array([row[0] for row in rows])
        placed = []
        for box in boxes:
            _, port, starboard = rows[min(max(int(box[1] + box[3]) // 2 - first, 0), len(rows) - 1)]
            scale = _SIDE_PX / max(port if box[0] + box[2] < 2 * port else starboard, 1)
            placed.append(moved(box, _SIDE_PX / scale - port, -first, scale))
        return _jpeg(in_amber(np.hstack([sides[:, 0, ::-1], sides[:, 1]])), placed)
