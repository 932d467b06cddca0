"""The networks that the engine is timed on, each as a folder of graphs with an input."""

import math
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cv2
import numpy as np
import onnx
import torch
from torch import nn

import edge
from edge.engine.model_folder import FLOAT_ONNX, INT8_ONNX, INT8_TFLITE, ModelFolder
from edge.instruments import sample_of
from edge_export import quantise
from edge_export.blocks import Residual, conv, doubled, from_pixels, separable
from edge_export.task import task_for
from edge_export.tflite import write_tflite

BUILT = Path(__file__).resolve().parents[2] / "build" / "bench"
_CALIBRATION_SIDE = 256


class Case(NamedTuple):
    name: str
    folder: Path
    pixels: np.ndarray

    def sized_graph(self):
        model = onnx.load(self.folder / FLOAT_ONNX)
        for dimension, size in zip(
            model.graph.input[0].type.tensor_type.shape.dim, self.pixels.shape, strict=True
        ):
            dimension.dim_value = size
        return onnx.shape_inference.infer_shapes(model, data_prop=True)

    def size(self):
        """The weights of its convolutions, and their multiply-adds on this input."""
        graph = self.sized_graph().graph
        shapes = {
            value.name: value.type.tensor_type.shape.dim for value in (*graph.value_info, *graph.output)
        }
        filters = {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
        used = [(node.input[1], node.output[0]) for node in graph.node if node.op_type in ("Conv", "Gemm")]
        work = sum(
            filters[name] * math.prod(d.dim_value for d in shapes[output][2:]) for name, output in used
        )
        return sum(filters[name] for name in dict(used)), work


def shipped(instrument):
    return Case(instrument, ModelFolder.open(instrument).path, _demo_input(instrument))


def paper(instrument):
    task, card = task_for(instrument), ModelFolder.open(instrument).card
    card.preset = "paper"
    pixels = _demo_input(instrument)
    return _built(
        f"{instrument}, paper",
        lambda: task.network(card),
        task.output_names(card),
        pixels,
        task.takes_any_size,
    )


def others():
    photo = cv2.imread(str(sample_of("sphere")))
    small, wide = (cv2.resize(photo, size)[None] for size in ((224, 224), (600, 360)))
    yield _built("MobileNet v1", lambda: Classifier(_mobilenet_v1(), 1024), ["logits"], small)
    yield _built("MobileNet v2", lambda: Classifier(_mobilenet_v2(), 1280), ["logits"], small)
    yield _built("U-Net 16-128", lambda: UNet((16, 32, 64, 128)), ["mask"], wide)
    yield _built("U-Net 11-83", lambda: UNet((11, 23, 45, 83)), ["mask"], wide)


def _demo_input(instrument):
    """The largest that the instrument gives its network on the demo's sample."""
    sample = sample_of(instrument)
    if instrument == "rings":  # Its sample needs no enlarging, so take the patch round its first target.
        first = next(iter(edge.Rings().run(sample))).findings[0]
        grey = cv2.imread(str(sample), cv2.IMREAD_GRAYSCALE)
        return cv2.getRectSubPix(grey, (32, 32), (first.x, first.y))[None, ..., None]
    inputs, run = [], edge.Network.run

    def record(network, pixels):
        inputs.append(pixels[:1].copy())
        return run(network, pixels)

    with mock.patch.object(edge.Network, "run", record):
        list(getattr(edge, instrument.capitalize())().run(sample))
    return max(inputs, key=np.size)


def _built(name, make, outputs, pixels, any_size=False):
    """With random weights, and batch norms that have seen the input, so that levels spread as in use."""
    folder = BUILT / name
    if not (folder / INT8_TFLITE).exists():
        folder.mkdir(parents=True, exist_ok=True)
        part = (pixels[:, :_CALIBRATION_SIDE, :_CALIBRATION_SIDE] if any_size else pixels).copy()
        part[0, 0, :2, 0] = 0, 255
        torch.manual_seed(0)
        model = make()
        torch.optim.swa_utils.update_bn([torch.from_numpy(part)], model.requires_grad_(False))
        quantise.write_float(model, part, outputs, folder / FLOAT_ONNX, any_size)
        quantise.write_int8(folder / FLOAT_ONNX, [part], folder / INT8_ONNX)
        write_tflite(folder / INT8_ONNX, part.shape, folder / INT8_TFLITE)
    return Case(name, folder, pixels)


class Classifier(nn.Module):
    def __init__(self, layers, width):
        super().__init__()
        self.layers = nn.Sequential(
            conv(3, 32, 3, 2), *layers, nn.AdaptiveAvgPool2d(1), nn.Conv2d(width, 1000, 1)
        )

    def forward(self, pixels):
        return self.layers(from_pixels(pixels))


def _mobilenet_v1():
    widths = (32, 64, 128, 128, 256, 256, *[512] * 6, 1024, 1024)
    for before, width in pairwise(widths):
        yield separable(before, width, 2 if width > max(before, 64) else 1)


def _mobilenet_v2():
    yield nn.Sequential(conv(32, 32, 3, groups=32), conv(32, 16)[:-1])
    before = 16
    for width, repeats, stride in (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1):
        for index in range(repeats):
            wide = 6 * before
            spread = conv(wide, wide, 3, 1 if index else stride, groups=wide)
            block = nn.Sequential(conv(before, wide), spread, conv(wide, width)[:-1])
            yield Residual(block) if index else block
            before = width
    yield conv(before, 1280)


class UNet(nn.Module):
    def __init__(self, widths):
        super().__init__()
        self.stem = conv(3, widths[0], 3)
        steps = list(pairwise(widths))
        self.down = nn.ModuleList(nn.Sequential(separable(a, b, 2), separable(b, b)) for a, b in steps)
        self.up = nn.ModuleList(separable(a + b, a) for a, b in reversed(steps))
        self.mask = nn.Conv2d(widths[0], 1, 1)

    def forward(self, pixels):
        skips = [self.stem(from_pixels(pixels))]
        for down in self.down:
            skips.append(down(skips[-1]))
        x = skips.pop()
        for up in self.up:
            x = up(torch.cat([skips.pop(), doubled(x)], 1))
        return self.mask(x)
