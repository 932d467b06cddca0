"""The paper's loss: 0.8 of the pixels' L1 distance and 0.2 of the distance between pretrained features."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

Perceptual = Literal["vgg19", "resnet34", "none"]

PERCEPTUAL_SHARE = 0.2
_REPOSITORIES = {"vgg19": "timm/vgg19.tv_in1k", "resnet34": "timm/resnet34.a1_in1k"}
_VGG_STAGES = ((0, 2), (5, 7), (10, 12, 14, 16))
_IMAGENET_MEAN, _IMAGENET_SPREAD = 0.45, 0.225


class Features(nn.Module):
    """The early layers of an ImageNet network, which see edges and corners, run from its weights."""

    def __init__(self, name: Perceptual, file: Path | None) -> None:
        super().__init__()
        if file is None:
            from huggingface_hub import hf_hub_download

            file = Path(hf_hub_download(_REPOSITORIES[name], "model.safetensors"))
        self._layers = self._vgg if name == "vgg19" else self._resnet
        self._weights = load_file(file)

    def forward(self, grey: Tensor) -> list[Tensor]:
        return list(self._layers(((grey - _IMAGENET_MEAN) / _IMAGENET_SPREAD).expand(-1, 3, -1, -1)))

    def _weight(self, name: str, like: Tensor) -> Tensor:
        self._weights[name] = self._weights[name].to(like.device, torch.float32)
        return self._weights[name]

    def _vgg(self, x: Tensor) -> Iterator[Tensor]:
        for stage in _VGG_STAGES:
            for index in stage:
                weight, bias = (self._weight(f"features.{index}.{part}", x) for part in ("weight", "bias"))
                x = functional.conv2d(x, weight, bias, padding=1).relu()
                yield x
            x = functional.max_pool2d(x, 2)

    def _resnet(self, x: Tensor) -> Iterator[Tensor]:
        def layer(x: Tensor, prefix: str, number: int, stride: int = 1) -> Tensor:
            weight = self._weight(f"{prefix}conv{number}.weight", x)
            parts = ("running_mean", "running_var", "weight", "bias")
            mean, variance, gain, bias = (self._weight(f"{prefix}bn{number}.{part}", x) for part in parts)
            x = functional.conv2d(x, weight, None, stride, weight.shape[-1] // 2)
            return functional.batch_norm(x, mean, variance, gain, bias)

        x = layer(x, "", 1, stride=2).relu()
        yield x
        x = functional.max_pool2d(x, 3, 2, 1)
        for block in ("layer1.0.", "layer1.1.", "layer1.2."):
            x = (x + layer(layer(x, block, 1).relu(), block, 2)).relu()
            yield x


class Loss:
    def __init__(self, perceptual: Perceptual, file: Path | None = None) -> None:
        self._features = None if perceptual == "none" else Features(perceptual, file)

    def __call__(self, details: Sequence[Tensor], poor: Tensor, sharp: Tensor) -> Tensor:
        poor, sharp = poor / 255, sharp / 255
        pairs = []
        for detail in details:
            size = detail.shape[2:]
            guess = functional.interpolate(poor, size, mode="bicubic") + detail.float()
            pairs.append((guess, functional.interpolate(sharp, size, mode="bicubic", antialias=True)))
        distance = torch.stack([functional.l1_loss(*pair) for pair in pairs]).mean()
        if self._features is None:
            return distance
        # Only the smallest scale is judged so: the tails share every other layer.
        guess, truth = pairs[0]
        # Each layer's distance is put on the scale of grey levels, so that the shares mean what they say.
        layers = zip(self._features(guess), self._features(truth), strict=True)
        perceived = torch.stack([functional.l1_loss(a, b) / b.std() for a, b in layers]).mean() * truth.std()
        return (1 - PERCEPTUAL_SHARE) * distance + PERCEPTUAL_SHARE * perceived
