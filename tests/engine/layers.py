"""Hypothesis strategies for one-layer graphs. The ARM suite draws from them too."""

from dataclasses import dataclass, field

import numpy as np
from hypothesis import strategies as st

from engine.qdq import Activation, Builder

channel_counts = st.sampled_from([1, 2, 3, 4, 7, 15, 16, 17, 31, 32, 33, 48, 70])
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
    gain = draw(st.sampled_from([1, 1, 1, 1e-7, 300]))  # The last two need other ways to scale the sums.
    output = net.conv(net.input(channels), outputs, size, group, gain=gain, **window)
    return finish(
        draw, net, output, [channels], reach, outputs=outputs, size=size, group=group, gain=gain, **window
    )


@st.composite
def quiet_convolutions(draw):
    """Most levels near the zero point, as in a trained network, for which AVX2 has kernels of its own."""
    net, channels = draw(builders), draw(st.sampled_from([16, 20, 32, 48, 64, 96]))
    zero_level = draw(st.sampled_from([0, 0, 90, 128]))
    size, reach, window = draw(windows(pairs(st.sampled_from([1, 3])), st.integers(1, 2)))
    output = net.conv(net.input(channels, zero_level), draw(channel_counts), size, **window)
    layer = finish(draw, net, output, [channels], reach, size=size, zero_level=zero_level, **window)
    shape = layer.inputs[0].shape
    levels = zero_level + net.random.laplace(0, draw(st.integers(5, 80)), shape) * net.random.random(
        shape[2:]
    )
    layer.inputs = [(levels.clip(0, 255).astype(int) + np.iinfo(net.dtype).min).astype(net.dtype)]
    return layer


@st.composite
def heads(draw):
    """Narrow layers on one input, which the engine merges."""
    net, channels = draw(builders), draw(channel_counts)
    x = net.input(channels)
    parts = [
        net.conv(x, count)
        for count in draw(st.lists(st.sampled_from([1, 3, 4, 9, 16]), min_size=2, max_size=4))
    ]
    parts[0] = net.apply("LeakyRelu", parts[0], scale=x.scale)
    return finish(draw, net, net.apply("Concat", *parts, axis=1, scale=2 * x.scale), [channels])


@st.composite
def pools(draw, operator):
    net, channels = draw(builders), draw(channel_counts)
    size, reach, window = draw(windows(pairs(st.integers(1, 5)), st.integers(1, 2)))
    window["ceil_mode"] = draw(st.integers(0, 1))
    if operator == "AveragePool":
        # ONNX Runtime's int8 kernel counts what ceil_mode adds as padding, against the specification.
        window["count_include_pad"] = 0 if window["ceil_mode"] else draw(st.integers(0, 1))
        window["dilations"] = None
    reach = [2 * length for length in size] if operator == "MaxPool" else size
    output = net.apply(operator, net.input(channels), kernel_shape=size, **window)
    return finish(draw, net, output, [channels], reach, size=size, **window)


@st.composite
def reductions(draw):
    net, channels = draw(builders), draw(channel_counts)
    operator = draw(st.sampled_from(["ReduceMean", "ReduceMax", "GlobalAveragePool", "GlobalMaxPool"]))
    settings, axes = {}, draw(st.sampled_from([[1], [1], [-3], [2, 3], [-1, -2], [2], [3]]))
    if operator.startswith("Reduce"):
        settings = {"constants": [net.constant(axes)], "keepdims": int(axes != [-1, -2])}
    output = net.apply(operator, net.input(channels), **settings)
    return finish(draw, net, output, [channels], operator=operator, axes=axes)


@st.composite
def slices(draw):
    net, channels = draw(builders), draw(channel_counts)
    x = net.input(channels + 3)
    cuts = draw(
        st.lists(st.tuples(st.integers(1, 3), st.sampled_from([1, 2, 3, -1, -2])), min_size=1, max_size=2)
    )
    for axis, step in cuts:
        ends = (draw(st.integers(0, 1)), 10**9) if step > 0 else (-1, -(10**9))
        x = net.apply("Slice", x, constants=[net.constant([number]) for number in (*ends, axis, step)])
    return finish(draw, net, x, [channels + 3], (5, 5), cuts=cuts)


@st.composite
def shuffles(draw):
    net, channels, block = draw(builders), draw(channel_counts), draw(st.integers(1, 4))
    mode = draw(st.sampled_from(["CRD", "DCR"]))
    y = net.apply("DepthToSpace", net.input(channels * block**2), blocksize=block, mode=mode)
    if draw(st.booleans()):
        y = net.apply("SpaceToDepth", y, blocksize=block)
    return finish(draw, net, y, [channels * block**2], block=block, mode=mode)


@st.composite
def normalisations(draw):
    net, channels = draw(builders), draw(channel_counts)
    ranges = [(-2, 2), (-1, 1), (-1, 1), (0.5, 2)]
    constants = [net.constant(net.random.uniform(*ends, channels), "float32") for ends in ranges]
    return finish(
        draw, net, net.apply("BatchNormalization", net.input(channels), constants=constants), [channels]
    )


@st.composite
def resizes(draw):
    net, channels = draw(builders), draw(channel_counts)
    modes = {
        "coordinate_transformation_mode": draw(
            st.sampled_from(["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"])
        ),
        "nearest_mode": draw(st.sampled_from(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])),
        "mode": draw(st.sampled_from(["nearest", "linear"])),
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
def combinations(draw, operator):
    net, channels = draw(builders), draw(channel_counts)
    single = draw(st.sampled_from([(), (), (1,), (2, 3), (2,), (3,), (1, 2, 3)]))
    counts = [channels, 1 if 1 in single else channels]
    operands = [net.input(count) for count in counts][:: draw(st.sampled_from([1, -1]))]
    scale = 100 * operands[0].scale * operands[1].scale if operator == "Mul" else None
    layer = finish(draw, net, net.apply(operator, *operands, scale=scale), counts, single=single)
    layer.inputs[1] = layer.inputs[1][tuple(slice(1 if axis in single else None) for axis in range(4))]
    return layer


@st.composite
def concats(draw):
    net, channels = draw(builders), draw(st.lists(channel_counts, min_size=1, max_size=3))
    return finish(draw, net, net.apply("Concat", *map(net.input, channels), axis=1), channels)


LAYERS = {
    **{kind: convolutions(kind) for kind in ("pointwise", "dense", "grouped", "depthwise", "depthwise 3x3")},
    "quiet": quiet_convolutions(),
    **{operator: pools(operator) for operator in ("MaxPool", "AveragePool")},
    **{operator: combinations(operator) for operator in ("Add", "Sub", "Mul")},
    "heads": heads(),
    "reduction": reductions(),
    "slice": slices(),
    "shuffle": shuffles(),
    "batch norm": normalisations(),
    "resize": resizes(),
    "activation": activations(),
    "concat": concats(),
}
