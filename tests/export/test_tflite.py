import numpy as np
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from torch import nn
from torch.nn import functional

from edge import Network
from edge.errors import InputError, ModelError, SettingError
from edge_export import quantise
from edge_export.attention import CBAM
from edge_export.blocks import Residual, conv, doubled, from_pixels, separable
from edge_export.rounding import rounding
from edge_export.tflite import write_tflite

NAMES = ["gated", "pooled", "shuffled", "smooth"]


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            conv(12, 16, 3, leak=0.1), separable(16, 16, 2), Residual(separable(16, 16))
        )
        self.attention, self.dilated = CBAM(16), nn.Conv2d(16, 8, 3, padding=2, dilation=2)
        self.before = nn.Sequential(nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 8, 1), nn.ReLU6())

    def forward(self, pixels):
        x = from_pixels(pixels)
        x = self.stem(torch.cat([x[:, :, row::2, column::2] for row in (0, 1) for column in (0, 1)], 1))
        wide = self.dilated(x)
        pooled = torch.cat(
            [functional.max_pool2d(wide, 3, 2, 1), functional.avg_pool2d(self.before(x), 2)], 1
        )
        smooth = functional.interpolate(wide, scale_factor=2.0, mode="bilinear")
        return [self.attention(x), doubled(pooled), functional.pixel_shuffle(wide, 2), smooth]


def pictures(count, height, width):
    coarse = np.random.default_rng(height).integers(0, 256, (count, height // 4, width // 4, 3), np.uint8)
    return coarse.repeat(4, 1).repeat(4, 2)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, calibration = tmp_path_factory.mktemp("graphs"), pictures(32, 32, 32)
    torch.manual_seed(0)
    model = Everything()
    with torch.no_grad():
        for _ in range(30):  # Settles the batch norms.
            model(torch.from_numpy(calibration))
    quantise.write_float(model, calibration[:1], NAMES, folder / "float.onnx")
    quantise.write_int8(folder / "float.onnx", [calibration], folder / "int8.onnx")
    write_tflite(folder / "int8.onnx", (1, 32, 32, 3), folder / "int8.tflite")
    return model, folder


@pytest.mark.parametrize("size", [(32, 32), (24, 56)])
def test_every_output_follows_onnx_at_any_size(exported, size):
    pixels, folder = pictures(1, *size), exported[1]
    wanted = Network(folder / "int8.onnx", "onnxruntime").run(pixels)
    for got, exact in zip(Network(folder / "int8.tflite").run(pixels), wanted, strict=True):
        assert got.shape == exact.shape
        assert np.std(got - exact) < 0.05 * np.std(exact)


def test_it_holds_no_float(exported):
    tensors = Interpreter(str(exported[1] / "int8.tflite")).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} == {np.uint8, np.int8, np.int32}


def test_rounding_is_as_coarse_as_int8_and_leaves_no_trace(exported):
    (model, folder), pixels = exported, pictures(1, 32, 32)
    with torch.no_grad():
        exact = model(torch.from_numpy(pixels))[2]
        with rounding(model):
            rounded = model(torch.from_numpy(pixels))[2]
        assert torch.equal(model(torch.from_numpy(pixels))[2], exact)
    int8_error = np.std(Network(folder / "int8.onnx", "onnxruntime").run(pixels)[2] - exact.numpy())
    assert 0.5 < (rounded - exact).std() / int8_error < 1.5


def test_faults_are_named(exported):
    path = exported[1] / "int8.tflite"
    with pytest.raises(ModelError, match="TFLite cannot load"):
        Network(exported[1] / "int8.onnx", "tflite")
    with pytest.raises(InputError, match="TFLite cannot run"):
        Network(path).run(np.zeros((1, 32, 32, 1), np.uint8))
    with pytest.raises(SettingError, match=r"delegate libnone\.so"):
        Network(path, "tflite:libnone.so")
