"""Muon (Jordan et al., 2024), with which a small network learns more from each step than with AdamW."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

_LEAST_SIDE = 16
"""Heads and depthwise filters are narrower, and stay with AdamW."""
_MOMENTUM = 0.93
_ADAM_RMS = 0.2


class Muon(torch.optim.AdamW):
    """Moves each weight matrix equally in all directions of its momentum, in steps the size of AdamW's."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                sides = len(weight), weight.numel() // len(weight)
                if weight.grad is None or min(sides) < _LEAST_SIDE:
                    continue
                state = self.state[weight]
                if not state:  # In AdamW's form, so that it is saved and restored alike.
                    state |= {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
                    state["step"] = torch.zeros(())
                ahead = weight.grad.lerp(state["exp_avg"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
                update = _orthogonal(ahead.reshape(sides)).reshape(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * _ADAM_RMS * max(sides) ** 0.5)
                weight.grad = None
        return super().step(closure)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Brings every singular value near 1, by Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
