"""The paper's SSD on a DenseNet, at its own size and at a board's."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d

from edge.instruments.plate.detector import GRAIN_PX, LABELS, STRIDES, Attention
from edge_export.attention import CBAM, SqueezeExcite
from edge_export.blocks import conv, doubled, from_pixels, separable
from edge_export.yolo import Head

_SURE_LOGIT, _WIDEST_GEOMETRY = 8.0, 3.0

OUTPUT_NAMES = ["opening"] + [
    f"{kind}_{stride}" for stride in STRIDES for kind in ("objects", "scores", "geometry")
]


@dataclass(frozen=True)
class Block:
    layers: int
    bottleneck: int
    growth: int
    outputs: int
    """What its transition squeezes it to."""


@dataclass(frozen=True)
class Preset:
    separable: bool
    stem: tuple[int, int, int]
    blocks: tuple[Block | None, Block, Block, Block]
    """At strides 4 to 32."""


PRESETS = {
    # The paper's table of layers is lost, so these are DenseNet-121's.
    "paper": Preset(
        False,
        (64, 64, 64),
        (Block(6, 128, 32, 128), Block(12, 128, 32, 256), Block(24, 128, 32, 512), Block(16, 128, 32, 512)),
    ),
    "edge": Preset(
        True, (16, 32, 32), (None, Block(3, 64, 32, 64), Block(3, 96, 64, 96), Block(3, 128, 64, 128))
    ),
}


class _WindowSE(SqueezeExcite):
    """Pools over a fixed window, not the picture, so that scores do not depend on the tile's size."""

    def __init__(self, channels: int, window: int) -> None:
        super().__init__(channels, reduction=2)
        self.window = window

    def forward(self, x: Tensor) -> Tensor:
        gate = torch.sigmoid(self.weigh(avg_pool2d(x, self.window)))
        weighed: Tensor = x * interpolate(gate, scale_factor=float(self.window))
        return weighed


class _WindowCBAM(CBAM):
    """Likewise."""

    def __init__(self, channels: int, window: int) -> None:
        super().__init__(channels, reduction=2)
        self.window = window

    def forward(self, x: Tensor) -> Tensor:
        mean, peak = avg_pool2d(x, self.window), max_pool2d(x, self.window)
        gate = torch.sigmoid(self.weigh_channels(mean) + self.weigh_channels(peak))
        x = x * interpolate(gate, scale_factor=float(self.window))
        summary = torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)
        return x * torch.sigmoid(self.weigh_places(summary))


def _preactivated(inputs: int, outputs: int, size: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.BatchNorm2d(inputs), nn.ReLU(), nn.Conv2d(inputs, outputs, size, padding=size // 2)
    )


class _DenseBlock(nn.Module):
    """Ends in its transition's 1x1 convolution."""

    def __init__(
        self, inputs: int, plan: Block, is_separable: bool, attention: Attention, stride: int
    ) -> None:
        super().__init__()
        squeeze = conv if is_separable else _preactivated
        self.layers = nn.ModuleList()
        for index in range(plan.layers):
            layer = nn.Sequential(
                squeeze(inputs + index * plan.growth, plan.bottleneck),
                separable(plan.bottleneck, plan.growth)
                if is_separable
                else _preactivated(plan.bottleneck, plan.growth, 3),
            )
            if attention != "none":
                layer.append(
                    (_WindowCBAM if attention == "cbam" else _WindowSE)(plan.growth, GRAIN_PX // stride)
                )
            self.layers.append(layer)
        self.transition = squeeze(inputs + plan.layers * plan.growth, plan.outputs)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = torch.cat([x, layer(x)], 1)
        squeezed: Tensor = self.transition(x)
        return squeezed


class PlateNet(nn.Module):
    """Gives `OUTPUT_NAMES`, and while it trains also each level's first-stage geometry."""

    def __init__(self, preset: str, attention: Attention = "cbam", classes: int = len(LABELS)) -> None:
        super().__init__()
        plan = PRESETS[preset]
        first, second, width = plan.stem

        def mix(inputs: int, outputs: int) -> nn.Module:
            return separable(inputs, outputs) if plan.separable else conv(inputs, outputs, 3)

        self.stem = nn.Sequential(conv(3, first, 3, 2))
        if plan.separable:
            self.stem.extend([separable(first, second, 2), separable(second, width)])
        else:
            self.stem.extend([mix(first, second), mix(second, width), nn.MaxPool2d(2)])
        self.stages, widths = nn.ModuleList(), []
        for stride, block in zip(STRIDES, plan.blocks, strict=True):
            stage = nn.Sequential()
            if plan.separable and stride == STRIDES[1]:
                # No dense block has yet looked at the finest detail, which pooling would blur.
                stage.append(separable(width, 2 * width, 2))
                width *= 2
            elif stride > STRIDES[0]:
                stage.append(nn.AvgPool2d(2))
            if block:
                stage.append(_DenseBlock(width, block, plan.separable, attention, stride))
                width = block.outputs
            self.stages.append(stage)
            widths.append(width)
        self.hand_down = nn.ModuleList(map(conv, widths[1:], widths[:-1]))
        self.mixers = nn.ModuleList(mix(width, width) for width in widths)
        self.first = Head(widths, 1, anchors=1)
        self.second = Head(widths, 1 + classes, anchors=1)
        self.opening = nn.Conv2d(widths[0], 4, 1)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        features = [self.stem(from_pixels(pixels))]
        for stage in self.stages:
            features.append(stage(features[-1]))
        del features[0]
        refined = [self.mixers[-1](features[-1])]
        for level in reversed(range(len(self.hand_down))):
            refined.insert(
                0, self.mixers[level](features[level] + doubled(self.hand_down[level](refined[0])))
            )
        first, second = self.first(features), self.second(refined)
        outputs = [self.opening(refined[0])]
        for objects, rough, scores, correction in zip(
            first[::2], first[1::2], second[::2], second[1::2], strict=True
        ):
            outputs += [objects, scores, rough + correction]
        if self.training:
            return [*outputs, *first[1::2]]
        # Logits beyond these say nothing more, and would waste the int8 range.
        limits = [_SURE_LOGIT, *[_SURE_LOGIT, _SURE_LOGIT, _WIDEST_GEOMETRY] * len(STRIDES)]
        return [output.clamp(-limit, limit) for output, limit in zip(outputs, limits, strict=True)]
