"""Quantisation-aware training: a network that rounds as its int8 graph will."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from edge_export.blocks import Residual
from edge_export.quantise import WEIGHT_LEVELS

_VALUE_LEVELS = 255
_FUSED = (nn.BatchNorm2d, nn.ReLU, nn.ReLU6)
"""These export as part of the layer before them."""


def _rounded(x: Tensor, step: Tensor) -> Tensor:
    """The gradient passes straight through."""
    step = step.detach().clamp_min(1e-12)
    return x + ((x / step).round() * step - x).detach()


class _RoundedWeights(nn.Module):
    def forward(self, weights: Tensor) -> Tensor:
        return _rounded(weights, weights.abs().amax((1, 2, 3), keepdim=True) / WEIGHT_LEVELS)


def _round_output(module: nn.Module, inputs: object, output: Tensor) -> Tensor:
    low, high = torch.aminmax(output.detach())
    return _rounded(output, (high.clamp_min(0) - low.clamp_max(0)) / _VALUE_LEVELS)


@contextmanager
def rounding(model: nn.Module) -> Iterator[None]:
    layers = list(model.modules())
    # The modules of a sequence are listed in the order in which they run.
    hidden = {layer for layer, after in pairwise(layers) if isinstance(after, _FUSED)}
    with ExitStack() as undo:
        for layer in layers:
            if isinstance(layer, nn.Conv2d):
                parametrize.register_parametrization(layer, "weight", _RoundedWeights())
                undo.callback(parametrize.remove_parametrizations, layer, "weight", leave_parametrized=False)
            if isinstance(layer, (nn.Conv2d, nn.LeakyReLU, Residual, *_FUSED)) and layer not in hidden:
                undo.callback(layer.register_forward_hook(_round_output).remove)
        yield
