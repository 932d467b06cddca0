"""Hypothesis strategies for one-layer graphs. The ARM suite draws from them too."""

from dataclasses import dataclass, field

import numpy as np
from hypothesis import strategies as st

from engine.qdq import Activation, Builder

channel_counts = st.sampled_from([1, 2, 3, 7, 15, 16, 17, 31, 32, 33, 48, 70])
builders = st.builds(
    Builder,
    seed=st.integers(0, 2**16),
    activations=st.sampled_from(["uint8", "int8"]),
    weights=st.sampled_from(["full", "7bit", "extreme", "uint8"]),
    per_channel=st.booleans(),
)


@dataclass
class Layer:
    about: str
    net: Builder = field(repr=False)
    output: Activation = field(repr=False)
    inputs: list = field(repr=False)


def pairs(values):
    return st.tuples(values, values)


def finish(draw, net, output, channels, reach=(1, 1), **about):
    batch, height, width = draw(st.tuples(st.integers(1, 2), st.integers(0, 6), st.integers(0, 37)))
    inputs = [net.codes(batch, count, reach[0] + height, reach[1] + width) for count in channels]
    return Layer(f"{net.dtype} {net.weights} {[x.shape for x in inputs]} {about}", net, output, inputs)


@st.composite
def windows(draw, size, dilations):
    size, dilations = draw(size), draw(pairs(dilations))
    pads = [draw(st.integers(0, length - 1)) for length in size * 2]
    reach = [max(1, (size[axis] - 1) * dilations[axis] + 1 - pads[axis] - pads[axis + 2]) for axis in (0, 1)]
    return (
        size,
        reach,
        {"strides": draw(pairs(st.sampled_from([1, 1, 2, 2, 3]))), "pads": pads, "dilations": dilations},
    )


@st.composite
def convolutions(draw, kind):
    net, channels = draw(builders), draw(channel_counts)
    sizes = st.just((3, 3)) if kind == "depthwise 3x3" else pairs(st.sampled_from([1, 2, 3, 3, 5]))
    size, reach, window = draw(windows(sizes, st.sampled_from([1, 1, 1, 2])))
    outputs, group = draw(channel_counts), 1
    if kind == "pointwise":
        size, reach, window = (1, 1), (1, 1), {}
    elif kind == "grouped":
        group = draw(st.integers(2, 3))
        channels, outputs = channels * group, outputs * group
    elif kind.startswith("depthwise"):
        outputs = group = channels
    x = net.input(channels)
    output = net.conv(x, outputs, size, group, **window)
    return finish(draw, net, output, [channels], reach, outputs=outputs, size=size, group=group, **window)


@st.composite
def sparse_pointwise(draw):
    """Mostly low levels, as after a ReLU, for which AVX2 has a kernel of its own."""
    net, channels = draw(builders), draw(st.sampled_from([20, 32, 64, 96]))
    layer = finish(draw, net, net.conv(net.input(channels, zero_level=0), draw(channel_counts)), [channels])
    shape = layer.inputs[0].shape
    levels = net.random.exponential(draw(st.integers(5, 80)), shape) * net.random.random(shape[2:])
    layer.inputs = [(levels.clip(0, 255).astype(int) + np.iinfo(net.dtype).min).astype(net.dtype)]
    return layer


@st.composite
def max_pools(draw):
    net, channels = draw(builders), draw(channel_counts)
    size, reach, window = draw(windows(pairs(st.integers(1, 5)), st.just(1)))
    output = net.apply(
        "MaxPool", net.input(channels), kernel_shape=size, ceil_mode=draw(st.integers(0, 1)), **window
    )
    return finish(draw, net, output, [channels], reach, size=size, **window)


@st.composite
def resizes(draw):
    net, channels = draw(builders), draw(channel_counts)
    modes = {
        "coordinate_transformation_mode": draw(
            st.sampled_from(["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"])
        ),
        "nearest_mode": draw(st.sampled_from(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])),
    }
    scales = draw(pairs(st.sampled_from([0.5, 1, 1.5, 2, 4])))
    output = net.apply(
        "Resize", net.input(channels), constants=["", net.constant([1, 1, *scales], "float32")], **modes
    )
    return finish(draw, net, output, [channels], (2, 2), scales=scales, **modes)


@st.composite
def activations(draw):
    net, channels = draw(builders), draw(channel_counts)
    x = net.input(channels)
    operator = draw(st.sampled_from(["Relu", "Clip", "LeakyRelu", "Sigmoid"]))
    settings = {
        "Clip": {"constants": [net.constant(0, "float32"), net.constant(6, "float32")]},
        "LeakyRelu": {"alpha": 0.1},
        "Sigmoid": {"scale": 1 / 256, "zero_level": 0},
    }
    # Joining the result to itself makes it exist as a tensor, and not only as the output's table.
    y = net.apply(operator, x, **settings.get(operator, {}))
    return finish(draw, net, net.apply("Concat", y, y, axis=1, scale=y.scale), [channels], operator=operator)


@st.composite
def sums(draw):
    net, channels = draw(builders), draw(channel_counts)
    return finish(draw, net, net.apply("Add", net.input(channels), net.input(channels)), [channels] * 2)


@st.composite
def concats(draw):
    net, channels = draw(builders), draw(st.lists(channel_counts, min_size=1, max_size=3))
    return finish(draw, net, net.apply("Concat", *map(net.input, channels), axis=1), channels)


LAYERS = {
    **{kind: convolutions(kind) for kind in ("pointwise", "dense", "grouped", "depthwise", "depthwise 3x3")},
    "sparse pointwise": sparse_pointwise(),
    "max pool": max_pools(),
    "resize": resizes(),
    "activation": activations(),
    "add": sums(),
    "concat": concats(),
}
