"""Scores detections against the truth."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from edge.records import Array
from edge.vision.boxes import areas, ious


@dataclass
class Tally:
    """Matches picture after picture, best score first, each true box at most once."""

    min_iou: float = 0.5
    truths: int = 0
    scores: list[float] = field(default_factory=list)
    hits: list[bool] = field(default_factory=list)

    def add(
        self, boxes: Array, scores: Array, truth: Array, narrower_than: float = math.inf
    ) -> dict[int, int]:
        """Return the index of the box that found each true box.

        To score small objects alone, give the side that they stay under. As in COCO, a find then counts
        if the true box that it matches is small or, with no match, if it is small itself.
        """
        boxes, truth = np.reshape(boxes, (-1, 4)), np.reshape(truth, (-1, 4))
        overlap = ious(boxes, truth)
        small_box, small_truth = (areas(each) < narrower_than**2 for each in (boxes, truth))
        self.truths += int(small_truth.sum())
        finders: dict[int, int] = {}
        for index in np.argsort(-np.asarray(scores), kind="stable").tolist():
            hit = bool(overlap[index].max(initial=0) >= self.min_iou)
            counts = small_box[index]
            if hit:
                match = int(overlap[index].argmax())
                finders[match] = index
                overlap[:, match] = 0
                counts = small_truth[match]
            if counts:
                self.scores.append(float(scores[index]))
                self.hits.append(hit)
        return finders

    def counts(self, min_score: float = 0.0) -> tuple[int, int]:
        """True and false finds."""
        hits = np.array(self.hits, bool)[np.array(self.scores) >= min_score]
        return int(hits.sum()), int((~hits).sum())

    def average_precision(self) -> float:
        """Area under the precision envelope, at every recall reached."""
        return float(self._envelope().sum() / max(self.truths, 1))

    def eleven_point_precision(self) -> float:
        """Pascal VOC 2007's rule: the mean of the envelope at recalls of 0, 0.1, ... 1."""
        envelope = self._envelope()
        needed = [max(math.ceil(tenths * self.truths / 10), 1) for tenths in range(11)]
        return float(sum(envelope[count - 1] for count in needed if count <= len(envelope)) / 11)

    def _envelope(self) -> Array:
        """At each true find, the best precision at that recall or a higher one."""
        hits = np.array(self.hits, bool)[np.argsort(-np.array(self.scores), kind="stable")]
        precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
        envelope: Array = np.maximum.accumulate(precision[::-1])[::-1][hits]
        return envelope
