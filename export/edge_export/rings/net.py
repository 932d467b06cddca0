"""EDSR: residual blocks without batch norm, then pixel shuffle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn

from edge_export.blocks import Residual, from_pixels


class Size(NamedTuple):
    width: int
    blocks: int
    light: bool
    """Separable convolutions, and no convolution at the large size."""

    @property
    def reach(self) -> int:
        """How many pixels away the network still looks."""
        return 2 * self.blocks + (2 if self.light else 4)


PRESETS = {"paper": Size(64, 16, light=False), "edge": Size(64, 4, light=True)}


def _dense(inputs: int, outputs: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def _separable(inputs: int, outputs: int) -> nn.Module:
    depthwise = nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False)
    nn.init.kaiming_normal_(depthwise.weight, nonlinearity="linear")
    return nn.Sequential(depthwise, nn.Conv2d(inputs, outputs, 1))


class Edsr(nn.Module):
    """For each scale, what must be added to the bicubic enlargement, with white as 1.

    Giving only this detail spends the output's 8 bits on it alone.
    """

    def __init__(self, preset: str, scales: Sequence[int]) -> None:
        super().__init__()
        width, blocks, light = PRESETS[preset]
        conv = _separable if light else _dense
        self.head = _dense(1, width)
        body = [
            Residual(nn.Sequential(conv(width, width), nn.ReLU(), conv(width, width))) for _ in range(blocks)
        ]
        self.body = Residual(nn.Sequential(*body, conv(width, width)))
        self.tails = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, scale**2, 1), nn.PixelShuffle(scale))
            if light
            else nn.Sequential(_dense(width, width * scale**2), nn.PixelShuffle(scale), _dense(width, 1))
            for scale in scales
        )
        # Training starts near the bicubic enlargement.
        for weight in self.tails.parameters():
            weight.data *= 0.1

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        features = self.body(self.head(from_pixels(pixels)))
        return tuple(tail(features) for tail in self.tails)
