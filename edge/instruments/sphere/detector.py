"""Finds spheres in two looks: one over the whole picture, and a close one at each candidate."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import cv2
import msgspec
import numpy as np

from edge._imaging import propose
from edge._sphere import group
from edge.engine.network import Network
from edge.errors import ModelError
from edge.records import Array, Image
from edge.vision.boxes import STRIDES, fits_head, logit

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
        outputs = network.run(np.zeros((1, _CLOSE_SIDE, _CLOSE_SIDE, 3), np.uint8))
        if not fits_head(outputs, settings.anchors, len(settings.labels)):
            raise ModelError(f"{network.path}: the graph's outputs do not fit the card's anchors and labels")
        self._network, self._anchors, self.min_score = network, np.array(settings.anchors), min_score
        self._gain, self._label_count = settings.logit_gain, len(settings.labels)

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
        least = logit(min_score / self._label_count) / self._gain
        boxes, logits, _ = propose(outputs[::2], outputs[1::2], self._anchors, STRIDES, least)
        return [
            Sighting(x, y, radius, np.array(chances))
            for x, y, radius, chances in group(boxes, logits, self._gain, min_score)
        ]


def distinct(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Best first. A sphere's own opening and what it mirrors are no further spheres."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda seen: -seen.score):
        if all(sighting.apart(better) > 0.8 * better.radius for better in kept):
            kept.append(sighting)
    return kept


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
