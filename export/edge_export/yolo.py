"""The anchor head that the detectors share: anchors, layers, training targets and loss."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edge._imaging import CENTRE_REACH
from edge.records import Array
from edge.vision.boxes import STRIDES

ANCHORS_A_LEVEL = 3
_MATCH_RATIO = 1.7
_NEAR_MISS_RATIO = 2.6
IGNORED = -1
NEAR_MISS = -2
"""Its score is not taught either, but its targets hold the box."""
_PRIOR_LOGIT = -6.0


def kmeans_anchors(sizes: Array) -> Array:
    """Cluster [box][width, height] into [level][anchor][width, height], in logs so that ratios count."""
    points = np.log(sizes)
    count = len(STRIDES) * ANCHORS_A_LEVEL
    smallest, largest = np.percentile(points, [3, 99.5], axis=0)
    centres = np.linspace(smallest, largest, count)
    for _ in range(12):
        nearest = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        centres = np.array(
            [points[nearest == i].mean(0) if i in nearest else c for i, c in enumerate(centres)]
        )
    anchors: Array = np.exp(centres[np.argsort(centres.sum(axis=1))]).round(1)
    return anchors.reshape(len(STRIDES), ANCHORS_A_LEVEL, 2)


class Head(nn.Module):
    """Scores and geometry leave apart, since one int8 scale cannot serve both."""

    def __init__(self, widths: Sequence[int], classes: int, anchors: int = ANCHORS_A_LEVEL) -> None:
        super().__init__()
        scorers = [nn.Conv2d(width, anchors * classes, 1) for width in widths]
        for scorer in scorers:
            assert scorer.bias is not None
            nn.init.constant_(scorer.bias, _PRIOR_LOGIT)
        self.scores = nn.ModuleList(scorers)
        self.geometry = nn.ModuleList(nn.Conv2d(width, anchors * 4, 1) for width in widths)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        levels = zip(features, self.scores, self.geometry, strict=True)
        return [layer(x) for x, scores, geometry in levels for layer in (scores, geometry)]


def with_bounded_scores(outputs: Sequence[Tensor]) -> list[Tensor]:
    """Certainty that nothing is there would only use up the range of int8."""
    return [x if index % 2 else x.clamp(min=-8.0) for index, x in enumerate(outputs)]


OUTPUT_NAMES = [f"{kind}_{stride}" for stride in STRIDES for kind in ("scores", "geometry")]


def encode(
    boxes: Array,
    classes: Array,
    unsure: Array,
    anchors: Array,
    height: int,
    width: int,
    strides: Sequence[int] = STRIDES,
) -> Array:
    """Return [class + 1, 0, IGNORED or NEAR_MISS, x, y, log width, log height][anchor][cell of every level].

    Nothing is taught inside the `unsure` boxes.
    """
    levels = [np.zeros((5, anchors.shape[1], height // s, width // s), np.float32) for s in strides]
    for x0, y0, x1, y1 in unsure.tolist():
        for level, s in zip(levels, strides, strict=True):
            level[
                0,
                :,
                max(int(y0 / s - 0.5), 0) : int(y1 / s + 1.5),
                max(int(x0 / s - 0.5), 0) : int(x1 / s + 1.5),
            ] = IGNORED
    for (x0, y0, x1, y1), label in zip(boxes.tolist(), classes.tolist(), strict=True):
        logs = np.log(np.array([x1 - x0, y1 - y0]) / anchors)
        misfit = np.exp(abs(logs).max(axis=2))
        matched = misfit <= max(_MATCH_RATIO, misfit.min())
        for index, anchor in np.argwhere(matched | (misfit < _NEAR_MISS_RATIO)).tolist():
            level = levels[index]
            x, y = (x0 + x1) / 2 / strides[index], (y0 + y1) / 2 / strides[index]
            # The four nearest cells all see the object well; the farthest is neither taught nor blamed.
            for row in (math.floor(y - 0.5), math.floor(y + 0.5)):
                for column in (math.floor(x - 0.5), math.floor(x + 0.5)):
                    if not (0 <= row < level.shape[2] and 0 <= column < level.shape[3]):
                        continue
                    cell = level[:, anchor, row, column]
                    offsets = [(shift - 0.5) / CENTRE_REACH + 0.5 for shift in (x - column, y - row)]
                    if matched[index, anchor] and (row == int(y) or column == int(x)):
                        # Of two objects that want a cell, the nearer has it.
                        if cell[0] <= 0 or math.dist(offsets, (0.5, 0.5)) < math.dist(cell[1:3], (0.5, 0.5)):
                            cell[:] = label + 1, *offsets, *logs[index, anchor]
                    elif cell[0] in (0, IGNORED):
                        cell[:] = NEAR_MISS, *offsets, *logs[index, anchor]
    return np.concatenate([level.reshape(5, anchors.shape[1], -1) for level in levels], axis=2)


def flattened(maps: Sequence[Tensor], anchors: int = ANCHORS_A_LEVEL) -> Tensor:
    """One kind of output from every level, as [picture][channel][anchor][cell], like the targets."""
    return torch.cat([torch.unflatten(x.float().flatten(2), 1, (anchors, -1)) for x in maps], 3).transpose(
        1, 2
    )


def score_errors(logits: Tensor, wanted: Tensor, focus: float = 0.0) -> Tensor:
    """Cross-entropy, or with a `focus` above 0 the focal loss (Lin et al., 2017), which spares easy cells."""
    errors = binary_cross_entropy_with_logits(logits, wanted.float(), reduction="none")
    return errors * (logits.sigmoid() - wanted.float()).abs() ** focus if focus else errors


def box_errors(geometry: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy on centres and squared error on log sizes."""
    centres = binary_cross_entropy_with_logits(geometry[:, :2], targets[:, 1:3], reduction="none")
    return 4 * centres + 3 * (geometry[:, 2:] - targets[:, 3:]).square()


def loss(outputs: Sequence[Tensor], targets: Tensor, focus: float = 0.0) -> Tensor:
    """YOLOv3's."""
    logits, geometry = flattened(outputs[0::2]), flattened(outputs[1::2])
    label = targets[:, :1]
    wanted = label == torch.arange(1, logits.shape[1] + 1, device=label.device).view(1, -1, 1, 1)
    scores = score_errors(logits, wanted, focus) * (label >= 0)
    found = label > 0
    return (scores.sum() + (box_errors(geometry, targets) * found).sum()) / (found.sum() + len(targets))
