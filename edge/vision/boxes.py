"""Boxes as arrays of x0, y0, x1, y1, and the decoding of a YOLO head into them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge._imaging import propose
from edge.errors import SettingError
from edge.records import Array

STRIDES = (8, 16, 32)


@dataclass
class Detections:
    """Boxes measure from the picture's corner: the top-left pixel spans 0 to 1."""

    boxes: Array
    scores: Array
    classes: Array

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Array) -> Detections:
        return Detections(self.boxes[chosen], self.scores[chosen], self.classes[chosen])


def areas(boxes: Array) -> Array:
    sizes: Array = (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
    return sizes


def intersections(these: Array, those: Array) -> Array:
    """Shared area of every pair."""
    sides = np.minimum(these[:, None, 2:], those[:, 2:]) - np.maximum(these[:, None, :2], those[:, :2])
    shared: Array = np.maximum(sides, 0).prod(axis=2)
    return shared


def ious(these: Array, those: Array) -> Array:
    shared = intersections(these, those)
    ratios: Array = shared / np.maximum(areas(these)[:, None] + areas(those) - shared, 1e-9)
    return ratios


def fits_head(outputs: Sequence[Array], anchors: Sequence[Sequence[object]], classes: int) -> bool:
    count = len(anchors[0]) if anchors else 0
    channels = [(count * classes,), (count * 4,)] * len(STRIDES)
    return [*map(len, anchors)] == [count] * len(STRIDES) and [o.shape[1:-2] for o in outputs] == channels


def decode_yolo(outputs: Sequence[Array], anchors: Array, min_score: float) -> Detections:
    """Decode one picture's score and geometry maps, which alternate from the finest stride up.

    `anchors` is [stride][anchor][width, height], in pixels.
    """
    boxes, logits, _ = propose(outputs[::2], outputs[1::2], anchors, STRIDES, logit(min_score))
    classes = logits.argmax(axis=1)
    return Detections(boxes, sigmoid(logits[np.arange(len(classes)), classes]), classes)


def suppress(found: Detections, max_iou: float) -> Detections:
    """Keep the best of each overlapping group, with the group's score-weighted mean box."""
    left = np.argsort(-found.scores, kind="stable")
    kept, boxes = [], []
    while len(left):
        overlap = ious(found.boxes[left[:1]], found.boxes[left])[0]
        overlap[0] = 1
        voters = left[overlap > max(max_iou, 0.5)]
        kept.append(left[0])
        boxes.append(found.scores[voters] @ found.boxes[voters] / found.scores[voters].sum())
        left = left[overlap <= max_iou]
    return Detections(np.reshape(boxes, (-1, 4)), found.scores[kept], found.classes[kept])


def check_min_score(min_score: float | None, least: float) -> None:
    if min_score is not None and not least <= min_score <= 1:
        raise SettingError(f"the least score must be from {least:g} to 1, not {min_score}")


def logit(share: float) -> float:
    return math.log(share / (1 - share)) if share < 1 else math.inf


def sigmoid(logits: Array) -> Array:
    shares: Array = 0.5 + 0.5 * np.tanh(logits / 2, dtype=np.float64)
    return shares
