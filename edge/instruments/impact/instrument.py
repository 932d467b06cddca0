"""Pictures or video in; each plume's mask, the pixel at its foot and its first frame out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edge.engine.model_folder import ModelFolder
from edge.instruments.camera import CameraInstrument, Follower
from edge.instruments.impact.events import Events
from edge.instruments.impact.findings import Evidence, ImpactRecord
from edge.instruments.impact.sight import THRESHOLD, Sight, Sighting
from edge.instruments.impact.stills import search
from edge.instruments.impact.views import Settings, Window
from edge.instruments.impact.zones import Polygon, Zones
from edge.records import Array, Frame, Image
from edge.vision.boxes import check_min_score
from edge.vision.quality import Limits


class Impact(CameraInstrument[ImpactRecord]):
    """A plume counts if its foot lies in one of the polygons `include`, if any, and in none of `exclude`.

    `on_event` gets the mask and the clip of a sequence's event just before its record is returned.
    """

    name = "impact"
    record_type = ImpactRecord
    limits = Limits(edge_width=12)  # Smoke and haze are soft.

    def __init__(
        self,
        model: str | Path | None = None,
        backend: str | None = None,
        threads: int = 1,
        min_score: float | None = None,
        include: Sequence[Polygon] = (),
        exclude: Sequence[Polygon] = (),
        on_event: Callable[[Evidence], None] | None = None,
    ) -> None:
        check_min_score(min_score, 0)
        self._zones, self._on_event = Zones(include, exclude), on_event
        folder = ModelFolder.open("impact", model)
        self._settings = folder.settings(Settings) if min_score is None else Settings(min_score)
        self._network = folder.network(backend, threads)
        super().__init__(folder.identity)

    def segment(self, image: Array | Frame, source: str | None = None) -> tuple[ImpactRecord, Image]:
        """As `measure`, with the soft mask. That also shows what is too faint to be a finding."""
        frame, record = self._begin_still(image, source)
        found, mask = self._search(frame, record), np.zeros(frame.image.shape[:2], np.uint8)
        # Where flame dominates, its smoke is no part of the plume.
        if record.status != "unusable" and not any(plume.label == "flame" for plume in record.findings):
            whole = Sight(
                self._network, frame.image, Window(0, 0, frame.image.shape[1], frame.image.shape[0])
            )
            faint = cv2.resize(np.minimum(whole.soft, THRESHOLD), mask.shape[::-1])
            cv2.subtract(faint, self._zones.closed(mask.shape, 1), mask)
        for seen in found:
            seen.paint(mask)
        return record, mask

    def _measure(self, frame: Frame, record: ImpactRecord) -> None:
        self._search(frame, record)

    def _search(self, frame: Frame, record: ImpactRecord) -> list[Sighting]:
        if record.status == "unusable":
            return []
        found = search(
            partial(Sight, self._network, frame.image), frame.image.shape, self._settings.min_score
        )
        found = [seen for seen in found if self._zones.allow(seen.plume.x, seen.plume.y)]
        record.findings += [seen.plume for seen in found if self._settings.accepts(seen.plume)]
        return found

    def _follower(self) -> Follower[ImpactRecord]:
        return Events(self._network, self._settings.min_score, self._zones, self._on_event)
