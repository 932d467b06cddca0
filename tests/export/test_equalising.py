import numpy as np
import onnx
import pytest
import torch
from torch import nn

from edge import Network
from edge.engine.native.graph import read_graph
from edge_export import quantise
from edge_export.blocks import Residual, conv, from_pixels, separable
from edge_export.equalising import equalise

PIXELS = np.random.default_rng(0).integers(256, size=(2, 16, 16, 3), dtype=np.uint8)


class Lopsided(nn.Module):
    """One channel of its stem is far louder than the rest, and then unused."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(
            conv(3, 8), Residual(separable(8, 8)), separable(8, 8), nn.Conv2d(8, 32, 1)
        )
        with torch.no_grad():
            for name, weight in self.named_parameters():
                if name.endswith("bias"):  # The exporter would share equal ones.
                    weight.uniform_(0, 0.05)
            self.layers[0][0].weight[0] = 20
            self.layers[1].branch[0][0].weight[0] = self.layers[2][0][0].weight[0] = 0

    def forward(self, pixels):
        return self.layers(from_pixels(pixels))


def test_quiet_channels_are_raised_and_the_outputs_stay(tmp_path):
    def output(name):
        return Network(tmp_path / name, "onnxruntime").run(PIXELS)[0]

    quantise.write_float(Lopsided(), PIXELS, ["out"], tmp_path / "float")
    model = onnx.load(tmp_path / "float")
    equalise(model, [PIXELS])
    onnx.save(model, tmp_path / "equalised")
    np.testing.assert_allclose(output("equalised"), output("float"), atol=1e-5)

    graphs = (read_graph((tmp_path / name).read_bytes()) for name in ("float", "equalised"))
    before, after = (g.constants[next(n for n in g.nodes if n.operator == "Conv").inputs[1]] for g in graphs)
    loud, *quiet = (after / before)[:, 0, 0, 0]
    assert loud == pytest.approx(1) and min(quiet) >= 1 and np.median(quiet) > 1.5


def test_the_rounding_errors_of_a_filter_cancel(tmp_path):
    quantise.write_float(Lopsided(), PIXELS, ["out"], tmp_path / "float")
    quantise.write_int8(tmp_path / "float", [PIXELS], tmp_path / "int8")
    exact, rounded = (read_graph((tmp_path / name).read_bytes()) for name in ("float", "int8"))
    last = [node for node in rounded.nodes if node.operator == "Conv"][-1]
    levels, steps, _ = (
        rounded.constants[name]
        for name in next(n for n in rounded.nodes if last.inputs[1] in n.outputs).inputs
    )
    errors = exact.constants[exact.nodes[-1].inputs[1]][..., 0, 0] / steps[:, None] - levels[..., 0, 0]
    assert abs(errors.sum(axis=1)).max() <= 0.5 and abs(errors).max() < 1
