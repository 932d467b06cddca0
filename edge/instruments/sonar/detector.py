"""Runs the network on a window and says what it saw, in the waterfall's cells."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from edge.engine.model_folder import ModelFolder
from edge.errors import ModelError
from edge.instruments.sonar.waterfall import SIDE_ROWS, Window
from edge.records import Array
from edge.vision.boxes import STRIDES, check_min_score, decode_yolo, fits_head, suppress

_SAME_IOU = 0.3
_EDGE_PIXELS = 3

_Size = Annotated[float, msgspec.Meta(gt=0)]


class DetectorSettings(msgspec.Struct):
    anchors: list[list[tuple[_Size, _Size]]]
    min_score: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    labels: list[str] = msgspec.field(default_factory=lambda: ["contact"])


@dataclass
class Sighting:
    side: int
    """0 is port."""
    box: Array
    """Cells from nadir and rows from the start."""
    score: float
    label: str
    cut: bool
    """It runs on into another window."""
    factor: int = 1
    """That of the scale which saw it."""


class Detector:
    def __init__(
        self, folder: ModelFolder, backend: str | None, threads: int, min_score: float | None
    ) -> None:
        check_min_score(min_score, 0.001)
        settings = folder.settings(DetectorSettings)
        self._labels = settings.labels
        self._min_score = min_score or settings.min_score
        self._network = folder.network(backend, threads)
        outputs = self._network.run(np.zeros((1, STRIDES[-1], STRIDES[-1], 1), np.uint8))
        if not fits_head(outputs, settings.anchors, len(self._labels)):
            raise ModelError(f"{folder.path}: the graph's outputs do not fit the card's anchors and labels")
        self._anchors = np.array(settings.anchors)

    def look(self, window: Window) -> list[Sighting]:
        outputs = self._network.run(window.pixels[None, :, :, None])
        found = suppress(decode_yolo(outputs, self._anchors, self._min_score), _SAME_IOU)
        scale, limits = window.scale, np.array([window.pixels.shape[1], SIDE_ROWS])
        sightings = []
        for box, score, label in zip(found.boxes, found.scores.tolist(), found.classes.tolist(), strict=True):
            side = int(box[1] + box[3] >= 2 * SIDE_ROWS)
            corners = np.clip(box.reshape(2, 2) - (0, side * SIDE_ROWS), 0, limits)
            sizes = corners[1] - corners[0]
            touched = (np.concatenate([corners[0], limits - corners[1]]) < _EDGE_PIXELS) & window.open_edges
            whole_next_door = (touched & (np.tile(sizes, 2) < scale.overlap - 3 * _EDGE_PIXELS)).any()
            if sizes.min() > 0 and sizes.max() >= scale.smallest and not whole_next_door:
                cells = (corners * scale.factor + (window.left, window.top)).ravel()
                sightings.append(
                    Sighting(side, cells, score, self._labels[label], bool(touched.any()), scale.factor)
                )
        return sightings
