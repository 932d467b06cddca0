"""The paper's three-scale YOLO, at its own size and at a board's."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from edge_export.blocks import Residual, conv, doubled, from_pixels, separable
from edge_export.yolo import Head, with_bounded_scores

_LEAK = 0.1


@dataclass(frozen=True)
class Preset:
    separable: bool
    widths: tuple[int, int, int, int, int, int]
    """At strides 1 to 32. A separable network does no work at stride 1."""
    repeats: tuple[int, int, int, int]
    """Residual blocks at strides 4 to 32."""
    lateral: tuple[int, int]
    """What is handed down to strides 8 and 16."""
    necks: tuple[int, int]


PRESETS = {
    "paper": Preset(False, (24, 32, 64, 128, 256, 512), (0, 0, 0, 0), (128, 128), (256, 256)),
    "edge": Preset(True, (0, 16, 32, 64, 128, 160), (1, 3, 2, 2), (32, 64), (64, 96)),
}


class SonarNet(nn.Module):
    def __init__(self, preset: str, classes: int = 1) -> None:
        super().__init__()
        plan = PRESETS[preset]
        widths, (fine, middle) = plan.widths, plan.necks
        leak = 0 if plan.separable else _LEAK
        stages: list[nn.Module]
        if plan.separable:
            stages = [conv(1, widths[1], 3, 2)]
            for before, width, repeats in zip(widths[1:-1], widths[2:], plan.repeats, strict=True):
                rest = (Residual(separable(width, width)) for _ in range(repeats))
                stages.append(nn.Sequential(separable(before, width, 2), *rest))
            self.middle = nn.Sequential(
                separable(widths[4] + plan.lateral[1], middle), separable(middle, middle)
            )
            self.fine = nn.Sequential(separable(widths[3] + plan.lateral[0], fine), separable(fine, fine))
        else:
            stages = [conv(1, widths[0], 3, leak=leak)]
            for before, width in pairwise(widths):
                stages.append(nn.Sequential(nn.MaxPool2d(2), conv(before, width, 3, leak=leak)))
            self.middle = nn.Sequential(
                conv(widths[4] + plan.lateral[1], middle, 3, leak=leak),
                conv(middle, middle // 2, leak=leak),
                conv(middle // 2, middle, 3, leak=leak),
            )
            self.fine = conv(widths[3] + plan.lateral[0], fine, 3, leak=leak)
        self.stages = nn.ModuleList(stages)
        self.to_middle = conv(widths[5], plan.lateral[1], leak=leak)
        self.to_fine = conv(middle, plan.lateral[0], leak=leak)
        self.head = Head([fine, middle, widths[5]], classes)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        features = [from_pixels(pixels)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        coarse = features[-1]
        middle = self.middle(torch.cat([features[-2], doubled(self.to_middle(coarse))], 1))
        fine = self.fine(torch.cat([features[-3], doubled(self.to_fine(middle))], 1))
        outputs: list[Tensor] = self.head([fine, middle, coarse])
        return outputs if self.training else with_bounded_scores(outputs)
