"""The three-scale YOLO head: anchors, layers, training targets and loss."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edge.records import Array
from edge.vision.boxes import CENTRE_REACH, STRIDES

ANCHORS_A_LEVEL = 3
_MATCH_RATIO = 1.7
_NEAR_MISS_RATIO = 2.6
_IGNORED = -1
_PRIOR_LOGIT = -6.0


def kmeans_anchors(sizes: Array) -> Array:
    """Cluster [box][width, height] into [level][anchor][width, height], in logs so that ratios count."""
    points = np.log(sizes)
    count = len(STRIDES) * ANCHORS_A_LEVEL
    centres = np.linspace(*np.percentile(points, [3, 99.5], axis=0), count)
    for _ in range(12):
        nearest = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        centres = np.array(
            [points[nearest == i].mean(0) if i in nearest else c for i, c in enumerate(centres)]
        )
    anchors: Array = np.exp(centres[np.argsort(centres.sum(axis=1))]).round(1)
    return anchors.reshape(len(STRIDES), ANCHORS_A_LEVEL, 2)


class Head(nn.Module):
    """Scores and geometry leave apart, since one int8 scale cannot serve both."""

    def __init__(self, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        scorers = [nn.Conv2d(width, ANCHORS_A_LEVEL * classes, 1) for width in widths]
        for scorer in scorers:
            assert scorer.bias is not None
            nn.init.constant_(scorer.bias, _PRIOR_LOGIT)
        self.scores = nn.ModuleList(scorers)
        self.geometry = nn.ModuleList(nn.Conv2d(width, ANCHORS_A_LEVEL * 4, 1) for width in widths)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        levels = zip(features, self.scores, self.geometry, strict=True)
        return [layer(x) for x, scores, geometry in levels for layer in (scores, geometry)]


OUTPUT_NAMES = [f"{kind}_{stride}" for stride in STRIDES for kind in ("scores", "geometry")]


def encode(boxes: Array, classes: Array, unsure: Array, anchors: Array, height: int, width: int) -> Array:
    """Return [class + 1 or 0 or ignored, x, y, log width, log height][anchor][cell of every level].

    Nothing is taught inside the `unsure` boxes.
    """
    levels = [np.zeros((5, ANCHORS_A_LEVEL, height // s, width // s), np.float32) for s in STRIDES]
    for x0, y0, x1, y1 in unsure.tolist():
        for level, s in zip(levels, STRIDES, strict=True):
            level[
                0,
                :,
                max(int(y0 / s - 0.5), 0) : int(y1 / s + 1.5),
                max(int(x0 / s - 0.5), 0) : int(x1 / s + 1.5),
            ] = _IGNORED
    for (x0, y0, x1, y1), label in zip(boxes.tolist(), classes.tolist(), strict=True):
        logs = np.log(np.array([x1 - x0, y1 - y0]) / anchors)
        misfit = np.exp(abs(logs).max(axis=2))
        matched = misfit <= max(_MATCH_RATIO, misfit.min())
        for index, anchor in np.argwhere(matched | (misfit < _NEAR_MISS_RATIO)).tolist():
            level = levels[index]
            x, y = (x0 + x1) / 2 / STRIDES[index], (y0 + y1) / 2 / STRIDES[index]
            # The four nearest cells all see the object well; the farthest is neither taught nor blamed.
            for row in (int(np.floor(y - 0.5)), int(np.floor(y + 0.5))):
                for column in (int(np.floor(x - 0.5)), int(np.floor(x + 0.5))):
                    if not (0 <= row < level.shape[2] and 0 <= column < level.shape[3]):
                        continue
                    cell = level[:, anchor, row, column]
                    if matched[index, anchor] and (row == int(y) or column == int(x)):
                        offsets = (np.array([x - column, y - row]) - 0.5) / CENTRE_REACH + 0.5
                        cell[:] = label + 1, *offsets, *logs[index, anchor]
                    elif cell[0] == 0:
                        cell[0] = _IGNORED
    return np.concatenate([level.reshape(5, ANCHORS_A_LEVEL, -1) for level in levels], axis=2)


def loss(outputs: Sequence[Tensor], targets: Tensor) -> Tensor:
    """YOLOv3's: cross-entropy on scores and centres, squared error on log sizes."""
    logits, geometry = (
        torch.cat([x.float().flatten(2).unflatten(1, (ANCHORS_A_LEVEL, -1)) for x in maps], 3).transpose(1, 2)
        for maps in (outputs[0::2], outputs[1::2])
    )
    label = targets[:, :1]
    wanted = label == torch.arange(1, logits.shape[1] + 1, device=label.device).view(1, -1, 1, 1)
    scores = binary_cross_entropy_with_logits(logits, wanted.float(), reduction="none") * (label != _IGNORED)
    centres = binary_cross_entropy_with_logits(geometry[:, :2], targets[:, 1:3], reduction="none")
    sizes = (geometry[:, 2:] - targets[:, 3:]).square()
    found = label > 0
    return (scores.sum() + ((4 * centres + 3 * sizes) * found).sum()) / (found.sum() + len(targets))
