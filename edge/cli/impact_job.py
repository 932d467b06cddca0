"""How `edge impact` shows a still or a sequence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from edge.cli.camera_job import CameraJob
from edge.cli.terminal import Column
from edge.drawing import mark
from edge.instruments.impact.findings import Evidence, Plume
from edge.instruments.impact.instrument import Impact
from edge.records import Finding, Frame, Image, Record
from edge.sinks.clip import save_clip
from edge.sinks.folder import PictureFiles
from edge.sinks.labels import Mark
from edge.sources.pictures import as_8_bits, as_bgr8

_COLUMNS = (
    Column("x", "x", 7, ".1f"),
    Column("y", "y", 7, ".1f"),
    Column("kind", "label", 5),
    Column("area px", "area_px", 8),
    Column("score", "score", 5, ".2f"),
)
_OUTLINE_BGR, _POINT_BGR = (0, 255, 0), (255, 0, 255)


class ImpactJob(CameraJob):
    instrument: Impact

    def __init__(self, saves: bool, settings: dict[str, Any]) -> None:
        self._events: list[Evidence] = []
        impact = Impact(**settings, on_event=self._events.append if saves else None)
        super().__init__(impact, Plume, "plume", _COLUMNS)

    def still(self, pictures: PictureFiles, frame: Frame, source: str) -> Record:
        record, mask = self.instrument.segment(frame, source)
        _save(pictures, "", as_8_bits(frame.image), mask, record.findings)
        return record

    def follow(self, pictures: PictureFiles, frames: Iterable[Frame], source: str) -> Iterator[Record]:
        self._events.clear()
        for record in self.instrument.run_frames(frames, source):
            if record.findings:
                event = self._events.pop(0)
                _save(pictures, str(record.frame), event.image, event.mask, record.findings)
                save_clip(pictures, f"{record.frame}.clip.avi", event.clip)
            yield record


def _save(pictures: PictureFiles, part: str, image: Image, mask: Image, plumes: Sequence[Finding]) -> None:
    """`part` tells a sequence's events apart."""
    prefix = part and f"{part}."
    pictures.save(f"{prefix}mask.png", mask)
    canvas, thickness, marks = as_bgr8(image).copy(), max(round(image.shape[1] / 1400), 1), []
    for number, plume in enumerate(plumes, 1):
        x0, y0, x1, y1 = (round(edge) for edge in plume.box)
        solid = (mask[y0 : y1 + 1, x0 : x1 + 1] > 127).view(np.uint8)
        outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x0, y0))[0]
        polygons = (cv2.approxPolyDP(outline, 0.7, True).reshape(-1, 2) + 0.5 for outline in outlines)
        marks += [Mark(plume.label, polygon) for polygon in polygons if len(polygon) > 2]
        cv2.drawContours(canvas, outlines, -1, _OUTLINE_BGR, thickness)
        mark(canvas, plume.box, getattr(plume, "track_id", None) or number)
        point = round(plume.x), round(plume.y)
        cv2.drawMarker(canvas, point, _POINT_BGR, cv2.MARKER_CROSS, 15 * thickness, thickness)
    pictures.save(f"{prefix}overlay.jpg", canvas)
    pictures.label(image, marks, part)
