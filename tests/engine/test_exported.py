"""What torch's exporter and ONNX Runtime's quantiser write."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from edge.engine.onnx_runtime import import_onnxruntime
from engine.qdq import assert_close_to_onnx_runtime


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 10, 3, 2, 1), nn.ReLU6())
        self.block = nn.Sequential(nn.Conv2d(10, 10, 3, 1, 1, groups=10), nn.ReLU(), nn.Conv2d(10, 10, 1))
        self.down = nn.Sequential(
            nn.MaxPool2d(2), nn.Conv2d(10, 20, 3, padding=1, bias=False), nn.LeakyReLU(0.1)
        )
        self.head = nn.Conv2d(30, 4, 1)

    def forward(self, x):
        x = self.stem(x)
        x = x + self.block(x)
        up = functional.interpolate(self.down(x), size=x.shape[2:])
        return self.head(torch.cat([x, up], 1)).sigmoid().permute(0, 2, 3, 1)


class Enlarger(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(12, 32, 3, padding=1)
        self.dense = nn.Sequential(nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 16, 3, padding=2, dilation=2))
        for values in self.dense[0].state_dict().values():
            values += (torch.rand(values.shape) / 2).to(values.dtype)
        self.places = nn.Conv2d(2, 1, 7, padding=3)
        self.tail = nn.Sequential(nn.Conv2d(32, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, x):
        x = self.stem(torch.cat([x[:, :, row::2, column::2] for row in (0, 1) for column in (0, 1)], 1))
        kept, changed = x.split(16, 1)
        x = torch.cat([kept, self.dense(changed)], 1)
        x = x * self.places(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)).sigmoid()
        x = x + functional.interpolate(functional.avg_pool2d(x, 2), size=x.shape[2:], mode="bilinear")
        return self.tail(x)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 24, 3, 2), nn.ReLU6())
        self.excite = nn.Sequential(nn.Linear(24, 8, bias=False), nn.ReLU(), nn.Linear(8, 24), nn.Sigmoid())
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(24, 100))

    def forward(self, x):
        x = self.stem(x)
        return self.head(x * self.excite(x.mean((2, 3))).view(x.shape[0], -1, 1, 1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("network", [Detector, Enlarger, Classifier])
@pytest.mark.parametrize(
    ("activations", "weights", "per_channel"),
    [("QInt8", "QInt8", True), ("QUInt8", "QInt8", False), ("QUInt8", "QUInt8", False)],
)
def test_exported_network_runs_at_another_size(tmp_path, network, activations, weights, per_channel):
    import_onnxruntime()
    from onnxruntime.quantization import QuantType, quantize_static

    torch.manual_seed(0)
    x = torch.randn(1, 3, 38, 50)
    axes = {"x": {2: "h", 3: "w"}}
    torch.onnx.export(
        network().eval(), (x,), tmp_path / "float.onnx", input_names=["x"], dynamic_axes=axes, dynamo=False
    )
    batches = iter([{"x": x.numpy()}, None])
    reader = type("Reader", (), {"get_next": lambda self: next(batches)})()
    types = {"activation_type": QuantType[activations], "weight_type": QuantType[weights]}
    quantize_static(tmp_path / "float.onnx", tmp_path / "m.onnx", reader, per_channel=per_channel, **types)
    assert_close_to_onnx_runtime(tmp_path / "m.onnx", x.numpy()[:, :, 4:, 2:])
