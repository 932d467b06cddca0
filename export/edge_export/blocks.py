"""Layers that the networks share."""

from __future__ import annotations

import torch
from torch import Tensor, nn


def conv(
    inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1, leak: float = 0.0
) -> nn.Sequential:
    """Convolution, batch norm and ReLU, which export as one layer."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(leak, inplace=True) if leak else nn.ReLU(inplace=True),
    )


def separable(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(inputs, inputs, 3, stride, groups=inputs), conv(inputs, outputs))


class Residual(nn.Module):
    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.branch = branch

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = x + self.branch(x)
        return total


def from_pixels(pixels: Tensor) -> Tensor:
    """uint8 NHWC, as the runtime gives it, to NCHW between 0 and 1."""
    return pixels.to(torch.float32).permute(0, 3, 1, 2) * (1 / 255)


def doubled(x: Tensor) -> Tensor:
    return nn.functional.interpolate(x, scale_factor=2.0, mode="nearest")
