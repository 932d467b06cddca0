"""BASNet's hybrid loss: cross-entropy for pixels, SSIM for edges and IoU for the whole."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

UNKNOWN = 128
"""In a label: nobody marked this kind of plume here."""
_SSIM_WINDOW = 7
_SIDE_WEIGHT = 0.4
_WORST_SHARE, _WORST_WEIGHT, _CLEAR_CELLS = 0.01, (0.15, 0.08), 9
"""The weights are for flame and for smoke. Real smoke is lost if clouds cost more."""


def hybrid_loss(outputs: Sequence[Tensor], labels: Tensor) -> Tensor:
    """`labels` is uint8 NHWC: flame and smoke, each 0, 255 or UNKNOWN. The refined output comes first."""
    labels = labels.permute(0, 3, 1, 2)
    marks = torch.cat([labels == 255, labels != UNKNOWN], 1).float()
    total = torch.zeros((), device=labels.device)
    for index, logits in enumerate(outputs):
        # A side output is judged at its own size, where the paper enlarges it: that costs far less.
        truth, known = functional.avg_pool2d(marks, marks.shape[-1] // logits.shape[-1]).chunk(2, 1)
        logits = logits.float()
        seen = logits.sigmoid() * known
        entropy = functional.binary_cross_entropy_with_logits(logits, truth, known)
        loss = 2 * entropy + iou_loss(seen, truth)
        total = total + (_SIDE_WEIGHT * loss if index else loss + ssim_loss(seen, truth))
    return total


def wary_loss(outputs: Sequence[Tensor], labels: Tensor) -> Tensor:
    """Adds each map's worst pixels away from any plume. The IoU loss gives up on a large false one."""
    logits = outputs[0].float()
    marked = functional.max_pool2d((labels.amax(3)[:, None] > 0).float(), labels.shape[1] // logits.shape[-1])
    near = functional.max_pool2d(marked, _CLEAR_CELLS, 1, _CLEAR_CELLS // 2)
    errors = (functional.softplus(logits) * (1 - near)).flatten(2)
    worst = errors.topk(max(round(_WORST_SHARE * errors.shape[2]), 1), sorted=False).values
    return hybrid_loss(outputs, labels) + (worst.mean((0, 2)) * worst.new_tensor(_WORST_WEIGHT)).mean()


def iou_loss(seen: Tensor, truth: Tensor) -> Tensor:
    """An empty map costs as much as it holds, up to 1, so that a small false plume matters too."""
    both, either = (seen * truth).sum((2, 3)), (seen + truth - seen * truth).sum((2, 3))
    slack = torch.where(truth.sum((2, 3)) > 0, 1e-4, 1e-2) * truth.shape[2] * truth.shape[3]
    return ((either - both) / (either + slack)).mean()


def ssim_loss(seen: Tensor, truth: Tensor) -> Tensor:
    moments = torch.cat([seen, truth, seen * seen + truth * truth, seen * truth], 1)
    mean_seen, mean_truth, squares, product = functional.avg_pool2d(moments, _SSIM_WINDOW, 2).chunk(4, 1)
    means, mean_squares = mean_seen * mean_truth, mean_seen**2 + mean_truth**2
    level = (2 * means + 0.01**2) / (mean_squares + 0.01**2)
    structure = (2 * (product - means) + 0.03**2) / (squares - mean_squares + 0.03**2)
    return 1 - (level * structure).mean()
