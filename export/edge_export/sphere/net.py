"""The paper's improved YOLOv2, at its own size and at a board's."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from edge_export.blocks import Residual, conv, doubled, from_pixels, separable
from edge_export.yolo import Head

_DILATIONS = (1, 2, 3)


@dataclass(frozen=True)
class Preset:
    separable: bool
    widths: tuple[int, int, int, int]
    """At strides 4 to 32."""
    repeats: tuple[int, int, int, int]
    fused: tuple[int, int, int]
    """The widths that the head reads, at strides 8 to 32."""
    lateral: tuple[int, int]
    """What is handed down to strides 8 and 16."""
    context: int
    """The width of each of the attention's receptive fields."""


PRESETS = {
    "paper": Preset(False, (256, 512, 1024, 2048), (3, 4, 6, 3), (128, 256, 512), (128, 256), 128),
    "edge": Preset(True, (32, 64, 96, 128), (1, 2, 2, 2), (32, 64, 96), (32, 32), 16),
}


class Focus(nn.Module):
    """Slices a picture into its four half-size samplings, so that nothing is lost."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x[:, :, row::2, column::2] for row in (0, 1) for column in (0, 1)], 1)


class Bottleneck(nn.Module):
    """ResNet-50's block."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        narrow = outputs // 4
        self.branch = nn.Sequential(
            conv(inputs, narrow), conv(narrow, narrow, 3, stride), conv(narrow, outputs)[:-1]
        )
        self.shortcut = nn.Identity() if inputs == outputs else conv(inputs, outputs, 1, stride)[:-1]

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.branch(x) + self.shortcut(x))


class ContextAttention(nn.Module):
    """Weighs each feature by what lies around it, seen through ever wider dilated windows.

    Nothing is pooled over the whole picture, so a crop is judged as the full frame is.
    """

    def __init__(self, channels: int, narrow: int) -> None:
        super().__init__()
        self.reduce = conv(channels, narrow)
        self.fields = nn.ModuleList(
            _finished(nn.Conv2d(narrow, narrow, 3, 1, gap, gap, bias=False)) for gap in _DILATIONS
        )
        self.weigh = nn.Conv2d(narrow * len(_DILATIONS), channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        seen = [self.reduce(x)]
        for field in self.fields:
            seen.append(field(seen[-1]))
        return x * torch.sigmoid(self.weigh(torch.cat(seen[1:], 1)))


class SphereNet(nn.Module):
    def __init__(self, preset: str, attention: bool = True, classes: int = 2) -> None:
        super().__init__()
        plan = PRESETS[preset]
        widths, (fine, middle, coarse) = plan.widths, plan.fused
        self.stages = nn.ModuleList(_separable_stages(plan) if plan.separable else _resnet_stages(plan))

        def fusion(inputs: int, outputs: int, attends: bool) -> nn.Sequential:
            layers = [
                conv(inputs, outputs),
                separable(outputs, outputs) if plan.separable else conv(outputs, outputs, 3),
            ]
            return nn.Sequential(*layers, *([ContextAttention(outputs, plan.context)] if attends else []))

        self.coarse = fusion(widths[3], coarse, attention)
        self.to_middle = conv(coarse, plan.lateral[1])
        self.middle = fusion(widths[2] + plan.lateral[1], middle, attention)
        self.to_fine = conv(middle, plan.lateral[0])
        # On the finest level attention would cost a board a fifth of the whole network.
        self.fine = fusion(widths[1] + plan.lateral[0], fine, attention and not plan.separable)
        self.head = Head(plan.fused, classes)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        features = [from_pixels(pixels)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        coarse = self.coarse(features[-1])
        middle = self.middle(torch.cat([features[-2], doubled(self.to_middle(coarse))], 1))
        fine = self.fine(torch.cat([features[-3], doubled(self.to_fine(middle))], 1))
        outputs: list[Tensor] = self.head([fine, middle, coarse])
        if not self.training:  # Int8 should not spend its steps on degrees of certainty.
            outputs[::2] = [scores.clamp(-8, 8) for scores in outputs[::2]]
        return outputs


def _finished(layer: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU())


def _separable_stages(plan: Preset) -> list[nn.Module]:
    entries = [nn.Sequential(Focus(), _finished(nn.Conv2d(12, plan.widths[0], 2, 2, bias=False)))]
    entries += [
        separable(before, width, 2) for before, width in zip(plan.widths, plan.widths[1:], strict=False)
    ]
    return [
        nn.Sequential(entry, *(Residual(separable(width, width)) for _ in range(repeats)))
        for entry, width, repeats in zip(entries, plan.widths, plan.repeats, strict=True)
    ]


def _resnet_stages(plan: Preset) -> list[nn.Module]:
    stages: list[nn.Module] = []
    before = 64
    for width, repeats in zip(plan.widths, plan.repeats, strict=True):
        stem = [] if stages else [Focus(), conv(12, before, 3, leak=0.1), nn.MaxPool2d(3, 2, 1)]
        first = Bottleneck(before, width, 2 if stages else 1)
        stages.append(nn.Sequential(*stem, first, *(Bottleneck(width, width, 1) for _ in range(repeats - 1))))
        before = width
    return stages
