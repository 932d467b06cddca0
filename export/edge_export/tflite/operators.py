"""Each ONNX operator as TFLite's. A function returns the tensor that holds the node's output."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import Padding
from onnx import NodeProto

from edge.errors import ModelError
from edge.records import Array
from edge_export.tflite.builder import Steps
from edge_export.tflite.graph import NHWC_AXIS, Conversion, attributes

SIGMOID_STEPS = Steps(1 / 256, -128)
_LARGEST = 2**31 - 1


def _window(work: Conversion, node: NodeProto, size: Sequence[int], fill: int) -> tuple[int, dict[str, Any]]:
    """Return the input, padded with the level `fill` unless TFLite pads it alike, and the options."""
    given, out, x = attributes(node), work.out, work.value(node)
    strides, (top, left, bottom, right) = given.get("strides", (1, 1)), given.get("pads", (0,) * 4)
    options = {"strideH": strides[0], "strideW": strides[1], "padding": Padding.VALID}
    reach = (np.array(size) - 1) * given.get("dilations", (1, 1))
    if not any((top, left, bottom, right)):
        return x, options
    if max(strides) == 1 and (2 * top, 2 * left) == (2 * bottom, 2 * right) == tuple(reach):
        return x, options | {"padding": Padding.SAME}
    margins, steps = np.array([(0, 0), (top, bottom), (left, right), (0, 0)]), out.steps(x)
    inputs, padded = [x, out.integers(margins)], out.tensor((margins.sum(1) + out.shape(x)).tolist(), steps)
    if fill == steps.zero_point:
        return out.add("PAD", inputs, padded), options
    level = out.constant(np.array([fill], np.int8), [steps.scale], zero_point=steps.zero_point)
    return out.add("PADV2", [*inputs, level], padded), options


def _filtered(work: Conversion, node: NodeProto, weights: Array, bias: Array, scales: Array) -> int:
    """`weights` are real and OIHW."""
    out, steps = work.out, work.out.steps(work.value(node))
    x, options = _window(work, node, weights.shape[2:], steps.zero_point)
    options["dilationHFactor"], options["dilationWFactor"] = attributes(node).get("dilations", (1, 1))
    scales = np.broadcast_to(scales, len(weights))
    levels = np.rint(weights / scales[:, None, None, None]).astype(np.int8)
    sums = np.clip(np.rint(bias / (scales * steps.scale)), -_LARGEST // 2, _LARGEST // 2).astype(np.int32)
    offsets, result = out.constant(sums, (scales * steps.scale).tolist()), work.result(node)
    if weights.shape[1] == out.shape(x)[3]:
        kernel = out.constant(levels.transpose(0, 2, 3, 1), scales.tolist())
        return out.add("CONV_2D", [x, kernel, offsets], result, "Conv2DOptions", **options)
    if weights.shape[1] != 1:
        raise ModelError(f"the grouped convolution {node.name} cannot be written as TFLite")
    kernel = out.constant(levels.transpose(1, 2, 3, 0), scales.tolist(), axis=3)
    options["depthMultiplier"] = len(weights) // out.shape(x)[3]
    return out.add("DEPTHWISE_CONV_2D", [x, kernel, offsets], result, "DepthwiseConv2DOptions", **options)


def _convolution(work: Conversion, node: NodeProto) -> int:
    weights = work.constant(node, 1)
    bias = work.constant(node, 2, np.zeros(len(weights)))
    return _filtered(work, node, weights, bias, work.weight_scales[node.input[1]])


def _batch_norm(work: Conversion, node: NodeProto) -> int:
    weight, bias, mean, variance = (work.constant(node, index) for index in range(1, 5))
    gains = weight / np.sqrt(variance + attributes(node).get("epsilon", 1e-5))
    scales = np.maximum(abs(gains), 1e-4) / 127
    return _filtered(work, node, gains[:, None, None, None], bias - mean * gains, scales)


def _clamp(work: Conversion, node: NodeProto) -> int:
    """Int8 clamps by itself, at the ends of the quantiser's range."""
    x = work.value(node)
    steps = work.wanted_steps(node.output[0]) or work.out.steps(x)
    low, high = (
        work.constant(node, 1, -np.inf if node.op_type == "Clip" else 0),
        work.constant(node, 2, np.inf),
    )
    if (-127 - steps.zero_point) * steps.scale > low and (126 - steps.zero_point) * steps.scale < high:
        return work.requantised(x, steps)
    if (low, high) not in ((0, 6), (0, np.inf)):
        raise ModelError(f"the limits of Clip {node.name} cannot be written as TFLite")
    return work.out.add("RELU6" if high == 6 else "RELU", [x], work.result(node, steps))


def _leaky_relu(work: Conversion, node: NodeProto) -> int:
    slope = attributes(node).get("alpha", 0.01)
    return work.out.add("LEAKY_RELU", [work.value(node)], work.result(node), "LeakyReluOptions", alpha=slope)


def _sigmoid(work: Conversion, node: NodeProto) -> int:
    return work.out.add("LOGISTIC", [work.value(node)], work.result(node, SIGMOID_STEPS))


def _arithmetic(work: Conversion, node: NodeProto) -> int:
    def operand(name: str) -> int:
        if name in work.values:
            return work.values[name]
        values = np.array(work.constants[name], ndmin=4).transpose(0, 2, 3, 1)
        scale = max(float(abs(values).max()), 1e-9) / 127
        return work.out.constant(np.rint(values / scale).astype(np.int8), [scale])

    inputs = list(map(operand, node.input))
    return work.out.add(node.op_type.upper(), inputs, work.result(node), f"{node.op_type}Options")


def _concat(work: Conversion, node: NodeProto) -> int:
    result = work.result(node)
    parts = [work.requantised(work.values[name], work.out.steps(result)) for name in node.input]
    axis = NHWC_AXIS[attributes(node)["axis"]]
    return work.out.add("CONCATENATION", parts, result, "ConcatenationOptions", axis=axis)


def _pool(work: Conversion, node: NodeProto) -> int:
    given, is_max = attributes(node), node.op_type == "MaxPool"
    if given.get("ceil_mode") or (not is_max and any(given.get("pads", ()))):
        raise ModelError(f"the padding of {node.op_type} {node.name} cannot be written as TFLite")
    x, options = _window(work, node, given["kernel_shape"], -128)
    options["filterHeight"], options["filterWidth"] = given["kernel_shape"]
    code = "MAX_POOL_2D" if is_max else "AVERAGE_POOL_2D"
    return work.out.add(code, [x], work.alike(node), "Pool2DOptions", **options)


def _reduce(work: Conversion, node: NodeProto) -> int:
    axes = attributes(node).get("axes") or work.constant(node, 1, (2, 3))
    inputs = [work.value(node), work.out.integers([NHWC_AXIS[axis] for axis in axes])]
    if "Max" in node.op_type:
        return work.out.add("REDUCE_MAX", inputs, work.alike(node), "ReducerOptions", keepDims=True)
    result = work.result(node) if work.wanted_steps(node.output[0]) else work.alike(node)
    return work.out.add("MEAN", inputs, result, "ReducerOptions", keepDims=True)


def _resize(work: Conversion, node: NodeProto) -> int:
    out, x, result = work.out, work.value(node), work.alike(node)
    if work.takes_any_size:
        whole = out.add("SHAPE", [x], out.tensor([4], dtype="int32"), "ShapeOptions", outType=2)
        bounds = [out.integers([value]) for value in (1, 3, 1)]
        sides = out.add(
            "STRIDED_SLICE", [whole, *bounds], out.tensor([2], dtype="int32"), "StridedSliceOptions"
        )
        factors = out.integers(work.constant(node, 2)[2:])
        size = out.add("MUL", [sides, factors], out.tensor([2], dtype="int32"), "MulOptions")
    else:
        size = out.integers(out.shape(result)[1:3])
    if attributes(node).get("mode", b"nearest") == b"nearest":
        return out.add("RESIZE_NEAREST_NEIGHBOR", [x, size], result, "ResizeNearestNeighborOptions")
    return out.add("RESIZE_BILINEAR", [x, size], result, "ResizeBilinearOptions", halfPixelCenters=True)


def _depth_to_space(work: Conversion, node: NodeProto) -> int:
    out, x, given = work.out, work.value(node), attributes(node)
    cells, channels = given["blocksize"] ** 2, out.shape(x)[3]
    if given.get("mode") == b"CRD" and channels > cells:  # TFLite wants each cell's channels together.
        order = out.integers(np.arange(channels).reshape(-1, cells).T.ravel())
        x = out.add("GATHER", [x, order], out.tensor(out.shape(x), out.steps(x)), "GatherOptions", axis=3)
    return out.add(
        "DEPTH_TO_SPACE", [x], work.alike(node), "DepthToSpaceOptions", blockSize=given["blocksize"]
    )


def _space_to_depth(work: Conversion, node: NodeProto) -> int:
    x, size = work.value(node), attributes(node)["blocksize"]
    return work.out.add("SPACE_TO_DEPTH", [x], work.alike(node), "SpaceToDepthOptions", blockSize=size)


def _slice(work: Conversion, node: NodeProto) -> int:
    bounds = np.array([[0] * 4, [_LARGEST] * 4, [1] * 4])
    axes = [NHWC_AXIS[axis] for axis in work.constant(node, 3)]
    for row, index in zip(bounds, (1, 2, 4), strict=True):
        row[axes] = np.minimum(work.constant(node, index, 1), _LARGEST)
    open_ends = sum(1 << axis for axis in range(4) if bounds[1, axis] == _LARGEST)
    inputs = [work.value(node), *map(work.out.integers, bounds % _LARGEST)]
    return work.out.add("STRIDED_SLICE", inputs, work.alike(node), "StridedSliceOptions", endMask=open_ends)


OPERATORS: dict[str, Callable[[Conversion, NodeProto], int]] = {
    "Conv": _convolution,
    "BatchNormalization": _batch_norm,
    "LeakyRelu": _leaky_relu,
    "Sigmoid": _sigmoid,
    "Concat": _concat,
    "Resize": _resize,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
    "Slice": _slice,
    **dict.fromkeys(("Relu", "Clip"), _clamp),
    **dict.fromkeys(("Add", "Mul"), _arithmetic),
    **dict.fromkeys(("MaxPool", "AveragePool"), _pool),
    **dict.fromkeys(("ReduceMean", "ReduceMax", "GlobalAveragePool", "GlobalMaxPool"), _reduce),
}
