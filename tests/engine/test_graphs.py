"""Whole graphs, as exporters write them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge.engine.native.backend import NativeBackend
from edge.engine.native.graph import read_graph
from edge.engine.native.lowering import lower
from edge.engine.network import Network
from engine.qdq import (
    Builder,
    assert_close_to_onnx_runtime,
    assert_within_a_step,
    attentive_network,
    float_input_layer,
    run_everywhere,
    small_detector,
)

PICTURES = np.random.default_rng(1).integers(0, 256, (2, 40, 56, 1), np.uint8)


@pytest.mark.parametrize("activations", ["uint8", "int8"])
@pytest.mark.parametrize("weights", ["full", "7bit"])
def test_detector_matches_onnx_runtime(tmp_path, activations, weights):
    path = small_detector(tmp_path / "m.onnx", activations=activations, weights=weights)
    assert_close_to_onnx_runtime(path, PICTURES)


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
    backend = NativeBackend(path.read_bytes(), "scalar", 1)
    backend.try_out()
    (sized,) = backend.plans.values()
    assert sized.plan.stage_count == 2  # The first brings the input in.
    assert sized.plan.bytes < 1.1 * 64 * 256 * 256


@pytest.mark.parametrize("weights", ["full", "7bit"])
@pytest.mark.parametrize("sign", [1, -1])
def test_sums_near_the_limit_of_16_bits_are_exact(tmp_path, weights, sign):
    """Equal weights on equal levels are the worst case on AVX2, and a ramp crosses the limit."""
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


def steps_of(path, shape):
    return [kind for kind, *_ in lower(read_graph(path.read_bytes()), [shape]).steps]


@pytest.mark.parametrize("activations", ["uint8", "int8"])
def test_attention_matches_onnx_runtime(tmp_path, activations):
    assert_close_to_onnx_runtime(attentive_network(tmp_path / "m.onnx", activations=activations), PICTURES)


@pytest.mark.parametrize("growth", [16, 24])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_chain_of_concatenations_shares_one_tensor(tmp_path, growth, threads):
    net = Builder(weights="7bit")
    x = net.input(32, zero_level=0)
    for _ in range(6):
        grown = net.conv(net.conv(x, 32, gain=2, zero_level=0), growth, (3, 3), zero_level=0, pads=[1] * 4)
        x = net.apply("Concat", x, grown, axis=1, scale=x.scale, zero_level=0)
    path, codes = net.save(tmp_path / "m.onnx", x, net.separable(x, 16)), net.codes(1, 32, 12, 19)
    assert_close_to_onnx_runtime(path, codes)
    assert_array_equal(Network(path, threads=threads).run(codes)[1], Network(path).run(codes)[1])
    if growth == 16:
        backend = NativeBackend(path.read_bytes(), "scalar", 1)
        backend.run([np.zeros((1, 32, 64, 256), np.uint8)])
        assert backend.plans[(1, 32, 64, 256),].plan.bytes < 1.7 * x.channels * 64 * 256


@pytest.mark.parametrize(
    ("height", "phases", "folds"),
    [(12, (0, 1), True), (12, (1, 0), True), (12, (0, 0), False), (13, (0, 0), False)],
)
def test_focus_folds_into_the_convolution_after_it(tmp_path, height, phases, folds):
    net = Builder()
    x = net.input(3, zero_level=7)
    cuts = [([row, column], [99, 99], [2, 3], [2, 2]) for row in phases for column in (0, 1)]
    slices = [net.node("Slice", x.name, *map(net.constant, cut)) for cut in cuts]
    focus = net.requantize(net.node("Concat", *slices, axis=1), 12, x.scale, zero_level=7)
    y = net.conv(focus, 8, (3, 3), zero_level=128, strides=[2, 1], pads=[1] * 4)
    path, codes = net.save(tmp_path / "m.onnx", y), net.codes(1, 3, height, 18)
    assert_within_a_step(path, y.scale, codes)
    assert ("gather" not in steps_of(path, codes.shape)) == folds


def test_an_activation_comes_before_upsampling_and_after_pooling(tmp_path):
    net = Builder()
    x = net.apply("LeakyRelu", net.conv(net.input(16), 16, zero_level=128), zero_level=30)
    pooled = net.apply("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    path = net.save(tmp_path / "m.onnx", net.conv(net.upsample(pooled), 16))
    assert steps_of(path, (1, 16, 8, 8))[1:-1] == ["dense", "max_pool", "look_up", "gather", "dense"]


def test_narrow_heads_on_one_tensor_run_as_one_layer(tmp_path):
    net = Builder()
    x = net.input(32)
    scores, rough, correction, detail = (net.conv(x, count, zero_level=20 * count) for count in (3, 4, 4, 8))
    outputs = (
        scores,
        net.apply("Add", rough, correction, zero_level=99),
        net.apply("DepthToSpace", detail, blocksize=2, zero_level=99),
    )
    path, codes = net.save(tmp_path / "m.onnx", *outputs), net.codes(2, 32, 5, 9)
    assert_close_to_onnx_runtime(path, codes)
    assert steps_of(path, codes.shape).count("dense") == 1


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("size", [1, 3])
def test_a_strided_first_layer_reads_the_callers_array_in_any_layout(tmp_path, channels, size):
    net = Builder()
    y = net.conv(net.input(channels), 7, (size, size), zero_level=128, strides=[2, 2], pads=[size // 2] * 4)
    path, planes = net.save(tmp_path / "m.onnx", y), net.codes(2, channels, 9, 21)
    assert steps_of(path, planes.shape)[0] == "dense"
    pixels = planes.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2)
    for view in (planes, pixels, planes[:, ::-1, ::-1, ::-2], pixels[:, :, 2:, ::3], pixels[..., :5]):
        assert_within_a_step(path, y.scale, view)
