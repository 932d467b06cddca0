"""What the two stages and the outline are taught."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pixel_shuffle

from edge.instruments.plate.detector import EASY_NEGATIVE_LOGIT, STRIDES
from edge_export.yolo import NEAR_MISS, box_errors, flattened, score_errors

ANY_MARK = 999
"""The class of a mark of which it is not known whether it went through."""
FOCUS = {"focal": 2.0, "cross-entropy": 0.0}
OPEN, UNKNOWN = 250, 255
"""Levels of the opening's map."""

_FIRST_STAGE_WEIGHT = 0.3
_NEAR_MISS_WEIGHT = 0.25
_OPENING_WEIGHT = 40.0


def loss(outputs: Sequence[Tensor], targets: Tensor, opening: Tensor, focus: float) -> Tensor:
    final = outputs[1 : 1 + 3 * len(STRIDES)]
    objects, scores, geometry = (flattened(final[kind::3], 1) for kind in range(3))
    rough = flattened(outputs[1 + len(final) :], 1)
    label = targets[:, :1]
    found, taught = label > 0, label >= 0

    # A mark that the first stage drops is lost for good, so that costs it far more than passing a stain.
    first = score_errors(objects, found) * (taught + 7.0 * found)
    passed = found | (taught & (objects > EASY_NEGATIVE_LOGIT))
    # The focal loss is the smaller by about this factor.
    second = score_errors(scores[:, :1], found, focus) * passed * (1 + 1.5 * focus)
    wanted = label == torch.arange(1, scores.shape[1], device=label.device).view(1, -1, 1, 1)
    classes = -scores[:, 1:].log_softmax(1) * wanted
    boxed = found + _NEAR_MISS_WEIGHT * (label == NEAR_MISS)
    boxes = (box_errors(geometry, targets) + _FIRST_STAGE_WEIGHT * box_errors(rough, targets)) * boxed
    total = _FIRST_STAGE_WEIGHT * first.sum() + second.sum() + classes.sum() + boxes.sum()

    logits = pixel_shuffle(outputs[0].float(), 2)[:, 0]
    outline = binary_cross_entropy_with_logits(logits, (opening / OPEN).clamp(max=1), reduction="none")
    return total / (found.sum() + len(targets)) + _OPENING_WEIGHT * (outline * (opening != UNKNOWN)).mean()
