"""Runs the network over a photo's tiles, and stitches what they saw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import msgspec
import numpy as np

from edge import _plate
from edge._imaging import propose
from edge.engine.model_folder import ModelFolder
from edge.errors import ModelError
from edge.records import Array, Image
from edge.sources.pictures import as_bgr8, as_grey8
from edge.vision.boxes import Detections, check_min_score, logit, sigmoid
from edge.vision.tiles import Rectangle, Tile, cut_out, tiles

STRIDES = (4, 8, 16, 32)
GRAIN_PX = 64
"""The window over which attention pools. A tile's sides are multiples of it."""
LABELS = ("hole", "dent")
EASY_NEGATIVE_LOGIT = -4.6
"""The first stage drops what it gives less than 1%."""
OPENING_LEVEL = 128
"""Of the opening's map, where a pixel is half open."""
TILE_PX = 2304
OVERLAP_PX = 256
"""A hole of 200 px lies whole in the tile that answers for its centre."""

Attention = Literal["cbam", "se", "none"]

_LEVELS_A_LOGIT = 16
_ANCHOR_PX = 1024
_FLOOR_SHARE = 0.75
"""Of the least score. A mark that weak is reported only if it is new, and shows that a later one is not."""

_Size = Annotated[float, msgspec.Meta(gt=0, le=1000)]


class DetectorSettings(msgspec.Struct):
    anchors: tuple[_Size, _Size, _Size, _Size]
    """The side of each level's square prior box."""
    min_score: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    attention: Attention = "cbam"
    labels: list[str] = msgspec.field(default_factory=lambda: list(LABELS))


@dataclass
class Sight:
    marks: Detections
    """Those that fell a little short of the least score are among them."""
    opening: Image
    """At half size, from `corner` on."""
    corner: tuple[int, int]


def proposals(
    outputs: Sequence[Array], anchors: Sequence[float], min_score: float
) -> tuple[Array, Array, Array]:
    """The boxes, scores and class shares of the cells that pass both stages."""
    objects, scores, geometry = outputs[1::3], outputs[2::3], outputs[3::3]
    sizes = np.repeat(anchors, 2).reshape(-1, 1, 2)
    boxes, _, cells = propose(objects, geometry, sizes, STRIDES, EASY_NEGATIVE_LOGIT)
    logits = np.hstack([level[0].reshape(level.shape[1], -1) for level in scores])[:, cells].T
    passed = logits[:, 0] >= logit(min_score)
    boxes, logits = boxes[passed], logits[passed]
    odds = np.exp(logits[:, 1:] - logits[:, 1:].max(axis=1, keepdims=True))
    return boxes, sigmoid(logits[:, 0]), odds / odds.sum(axis=1, keepdims=True)


class Detector:
    def __init__(
        self,
        folder: ModelFolder,
        backend: str | None,
        threads: int,
        min_score: float | None,
        tile_px: int = TILE_PX,
    ) -> None:
        check_min_score(min_score, 0.001)
        settings = folder.settings(DetectorSettings)
        self.labels, self.min_score = settings.labels, min_score or settings.min_score
        self._anchors, self._tile_px = settings.anchors, tile_px
        self._crater_score = settings.min_score
        self._floor = min(self.min_score, _FLOOR_SHARE * settings.min_score)
        self.min_new_score = min_score or self._floor
        """A mark that an earlier photo does not show needs less other evidence."""
        self.network, self._path = folder.network(backend, threads), folder.path

    def look(self, image: Image, region: Rectangle) -> Sight:
        region = _anchored(image, region)
        plan = tiles(region, self._tile_px, OVERLAP_PX, GRAIN_PX)
        left, top, (right, bottom) = *region[:2], plan[-1].bounds[2:]
        opening = np.empty(((bottom - top) // 2, (right - left) // 2), np.uint8)
        seen = []
        for tile in plan:
            outputs = self.network.run(as_bgr8(cut_out(image, tile.bounds))[None])
            self._check(outputs)
            boxes, scores, shares = proposals(outputs, self._anchors, self._floor)
            seen.append((boxes + tile.bounds[:2] * 2, np.tile(tile.core, (len(boxes), 1)), scores, shares))
            _paste(opening, outputs[0][0], tile, left, top)
        boxes, cores, scores, shares = map(np.concatenate, zip(*seen, strict=True))
        boxes, scores, shares = _plate.stitch(
            boxes.clip(0, image.shape[1::-1] * 2), cores, scores, shares, self._crater_score
        )
        return Sight(Detections(boxes, scores, shares.argmax(axis=1)), opening, (left, top))

    def _check(self, outputs: Sequence[Array]) -> None:
        wanted = [(4,), *[(1,), (1 + len(self.labels),), (4,)] * len(STRIDES)]
        if [output.shape[1:-2] for output in outputs] != wanted:
            raise ModelError(f"{self._path}: the graph's outputs do not fit the card's labels")


def _anchored(image: Image, region: Rectangle) -> Rectangle:
    """Widen the region until the network's cells line up with the boldest spot near its middle.

    The cells then move with the plate when the photo is shifted, and see the same pixels.
    """
    x0, y0, x1, y1 = region
    left, top = (
        start + max((end - start) // 8, (end - start - _ANCHOR_PX) // 2)
        for start, end in ((x0, x1), (y0, y1))
    )
    middle = as_grey8(image[top : y1 - (top - y0), left : x1 - (left - x0)]).astype(np.float32)
    x, y = cv2.minMaxLoc(cv2.absdiff(cv2.GaussianBlur(middle, (7, 7), 0), cv2.blur(middle, (15, 15))))[3]
    return x0 - (x0 - left - x) % GRAIN_PX, y0 - (y0 - top - y) % GRAIN_PX, x1, y1


def _paste(opening: Image, logits: Array, tile: Tile, left: int, top: int) -> None:
    """Copy the tile's core from the network's four channels, each a corner of its cell."""
    x0, y0, x1, y1 = tile.core
    place = opening[(y0 - top) // 2 : (y1 - top) // 2, (x0 - left) // 2 : (x1 - left) // 2]
    x, y = (x0 - tile.bounds[0]) // 4, (y0 - tile.bounds[1]) // 4
    core = logits[:, y : y + (y1 - y0) // 4, x : x + (x1 - x0) // 4]
    levels = [
        cv2.addWeighted(plane, _LEVELS_A_LOGIT, plane, 0, OPENING_LEVEL, dtype=cv2.CV_8U) for plane in core
    ]
    for row in range(2):
        place[row::2] = cv2.merge(levels[2 * row : 2 * row + 2]).reshape(len(levels[0]), -1)
