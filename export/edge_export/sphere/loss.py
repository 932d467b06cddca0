"""The detectors' shared loss, with hard-example mining and a sharper demand on the box."""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor

from edge_export import yolo

_FOCUS = 1.0
LOGIT_GAIN = 1.8
"""The log odds of being right, over the logit that minimises the focal loss."""
_CENTRE, _SIZE, _NEAR_MISS = 1.5, 0.4, 0.3


def loss(outputs: Sequence[Tensor], targets: Tensor, mining: bool = True) -> Tensor:
    """Mining is the focal loss: an example counts by how wrong its score is."""
    geometry, label = yolo.flattened(outputs[1::2]), targets[:, :1]
    # The shared terms flatten out near the truth, where a sphere's centre must still improve.
    centres = (geometry[:, :2].sigmoid() - targets[:, 1:3]).abs()
    sizes = (geometry[:, 2:] - targets[:, 3:]).abs()
    found = label > 0
    errors = (_CENTRE * centres + _SIZE * sizes) * (found + _NEAR_MISS * (label == yolo.NEAR_MISS))
    shared = yolo.loss(outputs, targets, _FOCUS if mining else 0.0)
    return shared + errors.sum() / (found.sum() + len(targets))
