"""Boxes as arrays of x0, y0, x1, y1, and the decoding of a YOLO head into them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.records import Array

STRIDES = (8, 16, 32)
CENTRE_REACH = 2.0
"""A cell may place a centre anywhere in a span of this many cells around its own middle."""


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


def decode_yolo(outputs: Sequence[Array], anchors: Array, min_score: float) -> Detections:
    """Decode one picture's score and geometry maps, which alternate from the finest stride up.

    `anchors` is [stride][anchor][width, height], in pixels.
    """
    min_logit = np.log(min_score / (1 - min_score))
    found = []
    for level, stride in enumerate(STRIDES):
        logits, geometry = outputs[2 * level][0], outputs[2 * level + 1][0]
        count = len(anchors[level])
        logits = logits.reshape(count, -1, *logits.shape[1:])
        anchor, label, row, column = np.unravel_index(np.flatnonzero(logits >= min_logit), logits.shape)
        raw = geometry.reshape(count, 4, *geometry.shape[1:])[anchor, :, row, column]
        boxes = cell_boxes(raw, column, row, stride, anchors[level][anchor])
        found.append(Detections(boxes, sigmoid(logits[anchor, label, row, column]), label))
    return joined(found)


def cell_boxes(geometry: Array, column: Array, row: Array, stride: int, anchors: Array) -> Array:
    """The boxes that cells propose, from their four raw numbers each."""
    centres = (np.stack([column, row], 1) + 0.5 + (sigmoid(geometry[:, :2]) - 0.5) * CENTRE_REACH) * stride
    halves = anchors * np.exp(np.minimum(geometry[:, 2:], 3), dtype=np.float64) / 2
    return np.hstack([centres - halves, centres + halves])


def joined(parts: Sequence[Detections]) -> Detections:
    columns = zip(*((part.boxes, part.scores, part.classes) for part in parts), strict=True)
    return Detections(*map(np.concatenate, columns))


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


def sigmoid(logits: Array) -> Array:
    shares: Array = 0.5 + 0.5 * np.tanh(logits / 2, dtype=np.float64)
    return shares
