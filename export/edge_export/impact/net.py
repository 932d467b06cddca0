"""CPD-BASNet, at the paper's size and at a board's."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from edge_export.attention import CBAM, ResidualBlock
from edge_export.blocks import conv, from_pixels, separable

OUTPUT_NAMES = ("logits",)
_MAPS = 2  # Flame and smoke.
_PYRAMID_CELLS = (1, 2, 4, 8)
_LOGIT_LIMIT = 8.0


@dataclass(frozen=True)
class Preset:
    stem: int
    stem_stride: int
    """The masks come out at this stride."""
    stages: tuple[tuple[int, int, int], ...]
    """Width, residual blocks and stride of each stage of the encoder."""
    decoder: tuple[int, ...]
    """A width for the stem and each stage but the last, or for each stage if the first has stride 1."""
    decoder_depth: int
    refiner: int
    refiner_levels: int


PRESETS = {
    "paper": Preset(
        stem=64,
        stem_stride=1,
        stages=((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2), (512, 3, 2), (512, 3, 2)),
        decoder=(64, 64, 128, 256, 512),
        decoder_depth=3,
        refiner=64,
        refiner_levels=4,
    ),
    "edge": Preset(
        stem=16,
        stem_stride=2,
        stages=((64, 2, 2), (128, 4, 2), (160, 3, 2), (160, 1, 2)),
        decoder=(16, 64, 128, 128),
        decoder_depth=2,
        refiner=16,
        refiner_levels=2,
    ),
}


@dataclass(frozen=True)
class Switches:
    """The paper's three changes to BASNet."""

    cbam: bool = True
    pyramid: bool = True
    separable: bool = True

    def layer(self, inputs: int, outputs: int, stride: int = 1) -> nn.Module:
        return separable(inputs, outputs, stride) if self.separable else conv(inputs, outputs, 3, stride)


def _enlarged(x: Tensor, factor: int = 2) -> Tensor:
    return nn.functional.interpolate(x, scale_factor=float(factor), mode="bilinear")


class PyramidPooling(nn.Module):
    """Adds to a square map what its whole, its quarters and its smaller parts hold."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        share = channels // len(_PYRAMID_CELLS)
        self.levels = nn.ModuleList(
            nn.Sequential(nn.Conv2d(channels, share, 1), nn.ReLU()) for _ in _PYRAMID_CELLS
        )
        self.fuse = conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        # The levels meet on the finest one's grid, so the map is pooled and enlarged once, not four times.
        cell = int(x.shape[-1]) // max(_PYRAMID_CELLS)
        finest = nn.functional.avg_pool2d(x, cell)
        parts = [self.levels[-1](finest)]
        for level, cells in zip(self.levels[:-1], _PYRAMID_CELLS, strict=False):
            factor = max(_PYRAMID_CELLS) // cells
            parts.append(_enlarged(level(nn.functional.avg_pool2d(finest, factor)), factor))
        fused: Tensor = self.fuse(torch.cat([x, _enlarged(torch.cat(parts, 1), cell)], 1))
        return fused


class Refiner(nn.Module):
    """The residual refinement module: a small U-Net that corrects the decoder's maps."""

    def __init__(self, plan: Preset, switches: Switches) -> None:
        super().__init__()
        width, levels = plan.refiner, range(1, plan.refiner_levels + 1)
        self.enter = conv(plan.decoder[0], width)
        self.down = nn.ModuleList(switches.layer(width, width, 2) for _ in levels)
        self.context = nn.ModuleList(
            PyramidPooling(width) if switches.pyramid else nn.Identity() for _ in levels
        )
        self.up = nn.ModuleList(switches.layer(2 * width, width) for _ in levels)
        self.leave = nn.Conv2d(width, _MAPS, 1)

    def forward(self, features: Tensor) -> Tensor:
        x = self.enter(features)
        skips = [x]
        for down, context in zip(self.down, self.context, strict=True):
            x = down(x)
            skips.append(context(x))
        x = skips.pop()
        for up in self.up:
            x = up(torch.cat([skips.pop(), _enlarged(x)], 1))
        correction: Tensor = self.leave(x)
        return correction


class ImpactNet(nn.Module):
    """Takes `views.network_input`. Gives logits of flame and smoke, and in training the side outputs too."""

    def __init__(self, preset: str, switches: Switches | None = None) -> None:
        super().__init__()
        plan, switches = PRESETS[preset], switches or Switches()
        self.stem = conv(4, plan.stem, 3, plan.stem_stride)
        self.stages = nn.ModuleList()
        widths = [plan.stem]
        for width, repeats, stride in plan.stages:
            shapes = [(widths[-1], stride)] + [(width, 1)] * (repeats - 1)
            blocks = (
                ResidualBlock(inputs, width, step, switches.separable, CBAM(width) if switches.cbam else None)
                for inputs, step in shapes
            )
            self.stages.append(nn.Sequential(*blocks))
            widths.append(width)
        self.decoder, self.narrow = nn.ModuleList(), nn.ModuleList()
        decoded = [widths[-1], *plan.decoder[::-1]]
        for skip, (coarse, width) in zip(widths[-2::-1], pairwise(decoded), strict=False):
            self.narrow.append(conv(coarse, width))
            rest = (switches.layer(width, width) for _ in range(plan.decoder_depth - 1))
            self.decoder.append(nn.Sequential(switches.layer(skip + width, width), *rest))
        self.sides = nn.ModuleList(nn.Conv2d(width, _MAPS, 1) for width in decoded)
        self.refiner = Refiner(plan, switches)
        for side in self.sides:
            nn.init.constant_(side.bias, -3.0)  # type: ignore[arg-type]

    def forward(self, pixels: Tensor) -> list[Tensor]:
        skips = [self.stem(from_pixels(pixels))]
        for stage in self.stages:
            skips.append(stage(skips[-1]))
        decoded = [skips.pop()]
        for narrow, stage in zip(self.narrow, self.decoder, strict=True):
            decoded.append(stage(torch.cat([skips.pop(), _enlarged(narrow(decoded[-1]))], 1)))
        refined = self.sides[-1](decoded[-1]) + self.refiner(decoded[-1])
        if self.training:
            return [refined, *(side(x) for side, x in zip(self.sides, decoded, strict=True))]
        # Certainty beyond this would only use up the range of int8.
        return [refined.clamp(-_LOGIT_LIMIT, _LOGIT_LIMIT)]
