"""Whole graphs, as exporters write them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge.engine.native.backend import NativeBackend
from edge.engine.network import Network
from edge.engine.onnx_runtime import import_onnxruntime
from engine.qdq import Builder, assert_within_a_step, float_input_layer, run_everywhere, small_detector

PICTURES = np.random.default_rng(1).integers(0, 256, (2, 40, 56, 1), np.uint8)


def assert_close_to_onnx_runtime(path, *inputs):
    """A step's difference in one layer may grow in the next, so a deep graph gets a looser bound."""
    expected = Network(path, "onnxruntime").run(*inputs)
    for actual, wanted in zip(run_everywhere(path, *inputs), expected, strict=True):
        assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
        assert len(np.unique(wanted)) > 20, "the graph has saturated, and would hide mistakes"
        assert np.abs(actual - wanted).mean() < 0.002 * np.ptp(wanted)


@pytest.mark.parametrize("activations", ["uint8", "int8"])
@pytest.mark.parametrize("weights", ["full", "7bit"])
def test_detector_matches_onnx_runtime(tmp_path, activations, weights):
    assert_close_to_onnx_runtime(
        small_detector(tmp_path / "m.onnx", activations=activations, weights=weights), PICTURES
    )


@pytest.mark.parametrize("threads", [2, 3, 16])
def test_threads_change_nothing(tmp_path, threads):
    path = small_detector(tmp_path / "m.onnx")
    expected, network = Network(path).run(PICTURES), Network(path, threads=threads)
    for _ in range(10):
        for actual, wanted in zip(network.run(PICTURES), expected, strict=True):
            assert_array_equal(actual, wanted)


def test_a_residual_block_is_one_pass_with_no_whole_tensors_inside(tmp_path):
    net = Builder()
    x = net.input(64)
    path = net.save(tmp_path / "m.onnx", net.apply("Add", x, net.separable(x, 64)))
    (sized,) = NativeBackend(path.read_bytes(), "scalar", 1).plans.values()
    assert sized.plan.stage_count == 2  # The first brings the input in.
    assert sized.plan.bytes < 1.1 * 64 * 256 * 256


@pytest.mark.parametrize("weights", ["full", "7bit"])
@pytest.mark.parametrize("sign", [1, -1])
def test_sums_near_the_limit_of_16_bits_are_exact(tmp_path, weights, sign):
    """Equal weights on equal levels are the worst case for the AVX2 kernels, and a ramp crosses their limit."""
    net = Builder()
    net.draw_weights = lambda shape: (
        np.full(shape, sign * (127 if weights == "full" else 63), "int8"),
        np.zeros(shape[0], "int8"),
    )
    x = net.input(32, zero_level=0)
    y = net.conv(x, 16, gain=1 / 8, zero_level=128)
    ramp = np.broadcast_to(np.arange(256, dtype=np.uint8)[:, None], (1, 32, 256, 5)).copy()
    one_loud_pixel = np.zeros((1, 32, 9, 9), np.uint8) + np.eye(9, dtype=np.uint8) * 255
    for levels in (ramp, one_loud_pixel):
        assert_within_a_step(net.save(tmp_path / "m.onnx", y), y.scale, levels)


def test_float_input_rounds_ties_to_even_and_saturates(tmp_path):
    path, reals = float_input_layer(tmp_path / "m.onnx")
    assert_array_equal(run_everywhere(path, reals)[0], (np.clip(np.rint(reals * 4), -101, 154) / 4))
    assert_array_equal(run_everywhere(path, reals[..., ::-2])[0], run_everywhere(path, reals)[0][..., ::-2])


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_normalisation_inside_the_graph(tmp_path, dtype):
    net = Builder()
    x = net.node("Transpose", net.node("Cast", net.declare([1, "h", "w", 3], dtype), to=1), perm=[0, 3, 1, 2])
    x = net.node("Mul", net.constant(1 / 255, "float32"), x)
    x = net.node("Sub", x, net.constant([[[0.485]], [[0.456]], [[0.406]]], "float32"))
    x = net.node("Div", x, net.constant([[[0.229]], [[0.224]], [[0.225]]], "float32"))
    y = net.conv(net.requantize(x, 3, 0.02, 114), 8, (3, 3), strides=[2, 2], auto_pad="SAME_UPPER")
    assert_within_a_step(net.save(tmp_path / "m.onnx", y), y.scale, net.codes(1, 12, 21, 3).astype(dtype))


def test_clamp_between_a_convolution_and_its_quantiser(tmp_path):
    net = Builder(activations="int8")
    limits = net.constant(0, "float32"), net.constant(0.6, "float32")
    y = net.conv(net.input(8), 8, then=lambda name: net.node("Clip", name, *limits), zero_level=128)
    assert_within_a_step(net.save(tmp_path / "m.onnx", y), y.scale, net.codes(1, 8, 5, 7))


def test_outputs_may_be_transposed_or_stay_quantised(tmp_path):
    net = Builder(activations="int8")
    y = net.conv(net.input(5), 7, zero_level=128)
    codes = net.node(
        "Transpose", net.node("QuantizeLinear", y.name, *net.grid(y.scale, 128)), perm=[0, 2, 3, 1]
    )
    assert_within_a_step(net.save(tmp_path / "m.onnx", codes), 1, net.codes(2, 5, 3, 4))


def test_max_pool_after_a_falling_function(tmp_path):
    net = Builder()
    x = net.apply("Mul", net.input(4), constants=[net.constant(-1, "float32")], zero_level=128)
    y = net.apply("MaxPool", x, kernel_shape=[2, 2])
    assert_within_a_step(net.save(tmp_path / "m.onnx", y), y.scale, net.codes(1, 4, 6, 6))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("activations", "weights", "per_channel"),
    [("QInt8", "QInt8", True), ("QUInt8", "QInt8", False), ("QUInt8", "QUInt8", False)],
)
def test_what_torch_and_the_onnx_runtime_quantiser_write(tmp_path, activations, weights, per_channel):
    import_onnxruntime()
    import torch
    from onnxruntime.quantization import QuantType, quantize_static
    from torch import nn

    class Net(nn.Module):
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
            up = nn.functional.interpolate(self.down(x), size=x.shape[2:])
            return self.head(torch.cat([x, up], 1)).sigmoid().permute(0, 2, 3, 1)

    torch.manual_seed(0)
    x = torch.randn(1, 3, 38, 50)
    axes = {"x": {2: "h", 3: "w"}}
    torch.onnx.export(
        Net().eval(), (x,), tmp_path / "float.onnx", input_names=["x"], dynamic_axes=axes, dynamo=False
    )
    batches = iter([{"x": x.numpy()}, None])
    reader = type("Reader", (), {"get_next": lambda self: next(batches)})()
    types = {"activation_type": QuantType[activations], "weight_type": QuantType[weights]}
    quantize_static(tmp_path / "float.onnx", tmp_path / "m.onnx", reader, per_channel=per_channel, **types)
    assert_close_to_onnx_runtime(tmp_path / "m.onnx", x.numpy()[:, :, 3:, 1:])
