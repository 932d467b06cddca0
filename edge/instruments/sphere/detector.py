"""Finds spheres in two looks: one over the whole picture, and a close one at each candidate."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import cv2
import msgspec
import numpy as np

from edge.engine.network import Network
from edge.records import Array, Image
from edge.vision.boxes import STRIDES, cell_boxes, sigmoid

CLOSE_DIAMETER = 36
"""A close look scales the picture so that its candidate is this wide."""
MAX_ZOOM = 3.0

_CLOSE_SIDE = 96
_REDUCTION = 4
_LEAST_REDUCED = 14
"""A reduced picture answers for spheres from this diameter in it, and the finer one for the rest."""


class DetectorSettings(msgspec.Struct):
    anchors: list[list[tuple[float, float]]]
    min_score: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    labels: list[str]
    logit_gain: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    """Hard-example mining draws all scores towards a half. This makes chances of them again."""


@dataclass
class Sighting:
    """The top-left pixel's centre is (0, 0)."""

    x: float
    y: float
    radius: float
    chances: Array
    """Of each label. Their sum is the score."""

    @property
    def score(self) -> float:
        return min(float(self.chances.sum()), 1.0)

    def apart(self, other: Sighting) -> float:
        return math.hypot(self.x - other.x, self.y - other.y)


def boxes_of(circles: Array) -> Array:
    """From x, y and radius to boxes that measure from the picture's corner."""
    centres, radii = circles[:, :2] + 0.5, circles[:, 2:]
    return np.hstack([centres - radii, centres + radii])


class Detector:
    def __init__(self, network: Network, settings: DetectorSettings, min_score: float) -> None:
        self._network, self._anchors, self.min_score = network, np.array(settings.anchors), min_score
        self._gain = settings.logit_gain
        self._cells: dict[tuple[int, int], _Cells] = {}

    def search(self, image: Image) -> list[Sighting]:
        """Every sphere in a BGR picture, best first."""
        found = [self.look_again(image, candidate) for candidate in distinct(list(self.candidates(image)))]
        return distinct([sighting for sighting in found if sighting.score >= self.min_score])

    def candidates(self, image: Image) -> Iterator[Sighting]:
        # Below this, not even a sure close look could lift the mean of the two to the least score.
        scale, least = 1, max(2 * self.min_score - 1, self.min_score / 2)
        while True:
            for seen in self._look(_padded(image), least):
                inside = seen.x < image.shape[1] and seen.y < image.shape[0]
                if inside and (scale == 1 or 2 * seen.radius >= _LEAST_REDUCED):
                    x, y = ((place + 0.5) * scale - 0.5 for place in (seen.x, seen.y))
                    yield Sighting(x, y, seen.radius * scale, seen.chances)
            if min(image.shape[:2]) < 0.8 * self._anchors.max() + 40:
                return
            image, scale = _reduced(image, _REDUCTION), scale * _REDUCTION

    def look_again(self, image: Image, candidate: Sighting) -> Sighting:
        """The two looks have an equal say."""
        same = [
            seen
            for seen in self.look_near(image, candidate)
            if seen.apart(candidate) < 0.7 * candidate.radius and 0.6 < seen.radius / candidate.radius < 1.6
        ]
        if not same:
            return Sighting(candidate.x, candidate.y, candidate.radius, candidate.chances / 2)
        close = same[0]
        return Sighting(
            (candidate.x + close.x) / 2,
            (candidate.y + close.y) / 2,
            (candidate.radius + close.radius) / 2,
            (candidate.chances + close.chances) / 2,
        )

    def look_near(self, image: Image, place: Sighting) -> list[Sighting]:
        """The spheres within a diameter or so of this place, at the scale that suits its size."""
        zoom = min(CLOSE_DIAMETER / (2 * place.radius), MAX_ZOOM)
        middle = (_CLOSE_SIDE - 1) / 2
        return [
            Sighting(
                place.x + (seen.x - middle) / zoom,
                place.y + (seen.y - middle) / zoom,
                seen.radius / zoom,
                seen.chances,
            )
            for seen in self._look(_close_up(image, place.x, place.y, zoom), self.min_score / 2)
        ]

    def _look(self, image: Image, min_score: float) -> list[Sighting]:
        """Each group of cells that see one sphere gives their mean circle, with the best cell's score."""
        outputs = self._network.run(image[None])
        shape = (image.shape[0], image.shape[1])
        if shape not in self._cells:
            self._cells = dict(list(self._cells.items())[-7:]) | {shape: _Cells(self._anchors, *shape)}
        circles, chances = self._cells[shape].decode(outputs, self._gain, min_score)
        scores = chances.sum(axis=1)
        seen = []
        while len(scores):
            best = scores.argmax()
            x, y, radius = circles[best].tolist()
            same = np.hypot(circles[:, 0] - x, circles[:, 1] - y) < 0.6 * radius
            same &= abs(np.log(circles[:, 2] / radius)) < 0.5
            weights = scores[same] ** 4
            x, y, radius = (weights @ circles[same] / weights.sum()).tolist()
            seen.append(Sighting(x, y, radius, chances[best]))
            circles, chances, scores = circles[~same], chances[~same], scores[~same]
        return seen


def distinct(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Best first. A sphere's own opening and what it mirrors are no further spheres."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda seen: -seen.score):
        if all(sighting.apart(better) > 0.8 * better.radius for better in kept):
            kept.append(sighting)
    return kept


class _Cells:
    """Every anchor of every cell in one list, so that a picture is decoded in a few array operations."""

    def __init__(self, anchors: Array, height: int, width: int) -> None:
        self._count = anchors.shape[1]
        levels = []
        for stride, sizes in zip(STRIDES, anchors, strict=True):
            anchor, row, column = np.indices((self._count, height // stride, width // stride)).reshape(
                3, self._count, -1
            )
            levels.append(np.dstack([column, row, np.full_like(row, stride), sizes[anchor]]))
        self._places = np.hstack(levels).astype(np.float32)

    def decode(self, outputs: Sequence[Array], gain: float, min_score: float) -> tuple[Array, Array]:
        """Circles, and each label's chance."""
        logits, geometry = (
            np.concatenate([m.reshape(self._count, -1, m[0, 0].size) for m in maps], 2)
            for maps in (outputs[0::2], outputs[1::2])
        )
        least = min_score / logits.shape[1]
        anchor, cell = np.nonzero(logits.max(axis=1) >= math.log(least / (1 - least)) / gain)
        chances = sigmoid(gain * logits[anchor, :, cell])
        sure = chances.sum(axis=1) >= min_score
        anchor, cell = anchor[sure], cell[sure]
        places = self._places[anchor, cell]
        boxes = cell_boxes(
            geometry[anchor, :, cell], places[:, 0], places[:, 1], places[:, 2:3], places[:, 3:]
        )
        return boxes @ _TO_CIRCLE - (0.5, 0.5, 0), chances[sure]


_TO_CIRCLE = np.array([[2, 0, -1], [0, 2, -1], [2, 0, 1], [0, 2, 1]]) / 4


def _padded(image: Image) -> Image:
    below, right = (-side % STRIDES[-1] for side in image.shape[:2])
    padded: Array = (
        cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT) if below or right else image
    )
    return padded


def _reduced(image: Image, factor: int) -> Image:
    """By a power of two. Halving is OpenCV's fast case."""
    reduced: Array = image
    for _ in range(factor.bit_length() - 1):
        height, width = (side // 2 for side in reduced.shape[:2])
        reduced = cv2.resize(
            reduced[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
        )
    return reduced


def _close_up(image: Image, x: float, y: float, zoom: float) -> Image:
    factor = 2 ** max(int(math.log2(1.4 / zoom)), 0)
    if factor > 1:
        # Sampling alone would skip pixels, and with them glints.
        reach = _CLOSE_SIDE / 2 / zoom + factor
        left, top = max(int(x - reach), 0), max(int(y - reach), 0)
        around = image[top : int(y + reach) + 1, left : int(x + reach) + 1]
        if min(around.shape[:2]) >= factor:
            image, zoom = _reduced(around, factor), zoom * factor
            x, y = (x - left + 0.5) / factor - 0.5, (y - top + 0.5) / factor - 0.5
    middle = (_CLOSE_SIDE - 1) / 2
    placing = np.array([[zoom, 0, middle - zoom * x], [0, zoom, middle - zoom * y]])
    close: Array = cv2.warpAffine(image, placing, (_CLOSE_SIDE, _CLOSE_SIDE))
    return close
