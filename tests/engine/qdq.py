"""Writes small QDQ graphs with random weights, and runs them on both backends."""

from dataclasses import dataclass

import numpy as np
import onnx
from numpy.testing import assert_array_equal
from onnx import helper, numpy_helper

from edge.engine.network import Network, available_isas
from edge.engine.onnx_runtime import make_session


@dataclass
class Activation:
    name: str
    channels: int
    scale: float


class Builder:
    """`weights` is "full", "7bit", "extreme" (only -128 and 127) or "uint8" (any zero point)."""

    def __init__(self, seed=0, activations="uint8", weights="full", per_channel=True):
        self.random = np.random.default_rng(seed)
        self.dtype, self.weights, self.per_channel = np.dtype(activations), weights, per_channel
        self.nodes, self.constants, self.inputs = [], [], []

    def constant(self, values, dtype=None):
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operator, *inputs, **attributes):
        self.nodes.append(helper.make_node(operator, inputs, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def declare(self, shape, dtype):
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(f"x{len(self.inputs)}", code, shape))
        return self.inputs[-1].name

    def grid(self, scale, zero_level=None):
        level = (
            self.random.choice([0, 255, *self.random.integers(0, 256, 4)])
            if zero_level is None
            else zero_level
        )
        return self.constant(scale, "float32"), self.constant(level + np.iinfo(self.dtype).min, self.dtype)

    def input(self, channels, zero_level=None):
        """An NCHW input of codes, with symbolic batch, height and width."""
        scale = self.random.uniform(0.01, 0.05)
        codes = self.declare(["n", channels, None, None], self.dtype)
        return Activation(
            self.node("DequantizeLinear", codes, *self.grid(scale, zero_level)), channels, scale
        )

    def picture(self):
        """A uint8 NHWC grey input, as the shipped graphs have."""
        pixels = self.node(
            "DequantizeLinear", self.declare(["n", "h", "w", 1], "uint8"), self.constant(1 / 255, "float32")
        )
        return self.requantize(self.node("Transpose", pixels, perm=[0, 3, 1, 2]), 1, 1 / 255, 0)

    def requantize(self, name, channels, scale, zero_level=None):
        grid = self.grid(scale, zero_level)
        return Activation(
            self.node("DequantizeLinear", self.node("QuantizeLinear", name, *grid), *grid), channels, scale
        )

    def apply(self, operator, *inputs, constants=(), scale=None, zero_level=None, **attributes):
        channels = sum(x.channels for x in inputs) if operator == "Concat" else inputs[0].channels
        name = self.node(operator, *(x.name for x in inputs), *constants, **attributes)
        scale = scale or max(x.scale for x in inputs) * self.random.uniform(0.7, 1.5)
        return self.requantize(name, channels, scale, zero_level)

    def draw_weights(self, shape):
        zero_points = np.zeros(shape[0] if self.per_channel else (), "int8")
        if self.weights == "uint8":
            return self.random.integers(0, 256, shape, "uint8"), self.random.integers(
                0, 256, zero_points.shape, "uint8"
            )
        if self.weights == "extreme":
            return self.random.choice(np.array([-128, 127], "int8"), shape), zero_points
        limit = 63 if self.weights == "7bit" else 127
        return self.random.integers(-limit, limit + 1, shape, "int8"), zero_points

    def conv(self, x, channels, size=(1, 1), group=1, then=None, gain=1, zero_level=None, **attributes):
        """`then` may put more float nodes before the quantiser."""
        codes, zero_points = self.draw_weights((channels, x.channels // group, *size))
        # Chosen so that the outputs spread over the grid and some saturate.
        scales = gain * self.random.uniform(0.5, 1.5, zero_points.shape) / np.sqrt(codes[0].size) / 90
        scales = scales.astype("float32")
        bias = self.random.integers(-4000, 4000, channels, "int32")
        weights = self.node(
            "DequantizeLinear",
            self.constant(codes),
            self.constant(scales),
            self.constant(zero_points),
            axis=0,
        )
        bias = self.node(
            "DequantizeLinear", self.constant(bias), self.constant(np.float32(x.scale) * scales), axis=0
        )
        name = self.node("Conv", x.name, weights, bias, group=group, **attributes)
        return self.requantize(
            then(name) if then else name, channels, x.scale * self.random.uniform(0.8, 1.2), zero_level
        )

    def separable(self, x, channels, stride=1):
        x = self.conv(
            x, x.channels, (3, 3), x.channels, gain=3, zero_level=0, strides=[stride] * 2, pads=[1] * 4
        )
        return self.conv(x, channels, gain=3, zero_level=0)

    def upsample(self, x):
        return self.apply("Resize", x, constants=["", self.constant([1, 1, 2, 2], "float32")], zero_level=128)

    def save(self, path, *outputs):
        names = [getattr(output, "name", output) for output in outputs]
        declared = [helper.make_empty_tensor_value_info(name) for name in names]
        graph = helper.make_graph(self.nodes, "test", self.inputs, declared, self.constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9), path)
        return path

    def codes(self, *shape):
        """Random codes, a third of them at the ends of the range."""
        limits = np.iinfo(self.dtype)
        return (
            self.random.integers(limits.min - 64, limits.max + 65, shape)
            .clip(limits.min, limits.max)
            .astype(self.dtype)
        )


def small_detector(path, seed=0, **settings):
    """It takes uint8 NHWC grey pictures whose sides are multiples of 8."""
    net = Builder(seed, **settings)
    x = net.picture()
    x = net.apply(
        "LeakyRelu",
        net.conv(x, 16, (3, 3), zero_level=128, strides=[2, 2], pads=[1] * 4),
        zero_level=20,
        alpha=0.1,
    )
    fine = net.separable(x, 24, stride=2)
    fine = net.apply("Add", fine, net.separable(fine, 24), zero_level=0)
    coarse = net.conv(
        net.apply("MaxPool", fine, zero_level=0, kernel_shape=[2, 2], strides=[2, 2]), 40, zero_level=128
    )
    merged = net.separable(net.apply("Concat", net.upsample(coarse), fine, zero_level=100, axis=1), 32)
    return net.save(path, net.conv(merged, 3, zero_level=128), net.conv(coarse, 12, zero_level=128))


def attentive_network(path, **settings):
    """The kinds of step that `small_detector` lacks, on the same pictures."""
    net = Builder(weights="7bit", **settings)

    def apply(operator, *inputs, **attributes):
        return net.apply(operator, *inputs, zero_level=128, **attributes)

    def gate(x):
        return net.apply("Sigmoid", x, scale=1 / 256, zero_level=0)

    x = net.conv(net.picture(), 32, (3, 3), gain=2, zero_level=128, strides=[2, 2], pads=[1] * 4)
    x = apply(
        "BatchNormalization",
        x,
        constants=[net.constant(np.linspace(1, 1.5, 32) * size, "float32") for size in (1, 0.1, -0.1, 1)],
    )
    x = apply("Mul", x, gate(net.conv(apply("GlobalAveragePool", x), 32, zero_level=128)))
    maps = [apply(operator, x, constants=[net.constant([1])]) for operator in ("ReduceMean", "ReduceMax")]
    summary = net.requantize(net.node("Concat", *(each.name for each in maps), axis=1), 2, x.scale, 100)
    x = apply("Mul", x, gate(net.conv(summary, 1, (7, 7), zero_level=128, pads=[3] * 4)))
    x = net.conv(x, 32, (3, 3), 32, gain=3, zero_level=128, dilations=[2, 2], pads=[2] * 4)
    pooled = apply("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
    smooth = apply("Resize", pooled, constants=["", net.constant([1, 1, 2, 2], "float32")], mode="linear")
    shuffled = apply("DepthToSpace", apply("Sub", x, smooth), blocksize=2)
    cut = [net.constant([number]) for number in (1, 99, 2, 2)]
    return net.save(path, shuffled, net.node("Flatten", apply("Slice", smooth, constants=cut).name))


def float_input_layer(path):
    """Return a graph that passes on its quantised float input, and an input with ties and extremes."""
    net = Builder(activations="int8")
    x = net.requantize(net.declare([1, 3, "h", "w"], "float32"), 3, 0.25, zero_level=101)
    reals = net.random.integers(-400, 400, (1, 3, 9, 37)).astype("float32") / 8
    return net.save(path, x), reals


def run_everywhere(path, *inputs):
    """Return the native outputs, having checked that every instruction set gives the same bytes."""
    expected = Network(path, "native", isa="scalar").run(*inputs)
    for isa in available_isas()[:-1]:
        for actual, wanted in zip(Network(path, "native", isa=isa).run(*inputs), expected, strict=True):
            assert_array_equal(actual, wanted, err_msg=isa, strict=True)
    return expected


def assert_within_a_step(path, step, *inputs):
    session = make_session(path)
    expected = session.run(
        None, {declared.name: x for declared, x in zip(session.get_inputs(), inputs, strict=True)}
    )
    for actual, wanted in zip(run_everywhere(path, *inputs), expected, strict=True):
        assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
        steps_off = np.abs(actual.astype(float) - wanted) / step
        assert steps_off.max() < 1.01
        assert (steps_off > 0.5).sum() <= 2 + actual.size / 50, "more than ties in rounding can explain"


def assert_close_to_onnx_runtime(path, *inputs):
    """A step's difference in one layer may grow in the next, so a deep graph gets a looser bound."""
    expected = Network(path, "onnxruntime").run(*inputs)
    for actual, wanted in zip(run_everywhere(path, *inputs), expected, strict=True):
        assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
        assert len(np.unique(wanted)) > 20, "the graph has saturated, and would hide mistakes"
        assert np.abs(actual - wanted).mean() < 0.002 * np.ptp(wanted)
