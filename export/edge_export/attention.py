"""Attention and residual blocks, made only of operators that the native engine runs."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from edge_export.blocks import conv, separable


def _bottleneck(channels: int, reduction: int) -> nn.Sequential:
    hidden = max(channels // reduction, 8)
    return nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1))


class SqueezeExcite(nn.Module):
    """Weighs each channel by what the whole picture holds (Hu et al., 2018)."""

    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        self.weigh = _bottleneck(channels, reduction)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.weigh(x.mean((2, 3), keepdim=True)))


class CBAM(nn.Module):
    """Weighs the channels and then the places, each by their mean and maximum (Woo et al., 2018)."""

    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        self.weigh_channels = _bottleneck(channels, reduction)
        self.weigh_places = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        mean, peak = x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)
        x = x * torch.sigmoid(self.weigh_channels(mean) + self.weigh_channels(peak))
        summary = torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)
        return x * torch.sigmoid(self.weigh_places(summary))


class ResidualBlock(nn.Module):
    """ResNet's basic block. `attention` weighs the branch before it joins the shortcut."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        stride: int = 1,
        is_separable: bool = False,
        attention: nn.Module | None = None,
    ) -> None:
        super().__init__()
        # Slicing off the last layer drops the ReLU, which comes after the sum.
        if is_separable:
            depthwise = conv(outputs, outputs, 3, groups=outputs)
            layers = [separable(inputs, outputs, stride), depthwise, conv(outputs, outputs)[:-1]]
        else:
            layers = [conv(inputs, outputs, 3, stride), conv(outputs, outputs, 3)[:-1]]
        self.branch = nn.Sequential(*layers, attention or nn.Identity())
        keeps_shape = inputs == outputs and stride == 1
        self.shortcut = nn.Identity() if keeps_shape else conv(inputs, outputs, 1, stride)[:-1]

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.branch(x) + self.shortcut(x))
