"""Scores detections against the truth."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edge.records import Array
from edge.vision.boxes import ious


@dataclass
class Tally:
    """Matches picture after picture, best score first, each true box at most once."""

    min_iou: float = 0.5
    truths: int = 0
    scores: list[float] = field(default_factory=list)
    hits: list[bool] = field(default_factory=list)

    def add(self, boxes: Array, scores: Array, truth: Array) -> dict[int, int]:
        """Return the index of the box that found each true box."""
        overlap = ious(np.reshape(boxes, (-1, 4)), np.reshape(truth, (-1, 4)))
        self.truths += overlap.shape[1]
        finders: dict[int, int] = {}
        for index in np.argsort(-np.asarray(scores), kind="stable").tolist():
            hit = bool(overlap[index].max(initial=0) >= self.min_iou)
            if hit:
                match = int(overlap[index].argmax())
                finders[match] = index
                overlap[:, match] = 0
            self.scores.append(float(scores[index]))
            self.hits.append(hit)
        return finders

    def counts(self, min_score: float = 0.0) -> tuple[int, int]:
        """True and false finds."""
        hits = np.array(self.hits, bool)[np.array(self.scores) >= min_score]
        return int(hits.sum()), int((~hits).sum())

    def average_precision(self) -> float:
        """Area under the precision envelope, at every recall reached."""
        hits = np.array(self.hits, bool)[np.argsort(-np.array(self.scores), kind="stable")]
        precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
        return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / max(self.truths, 1))
