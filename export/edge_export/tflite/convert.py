"""Walks the graph. Constants, quantisers and the input's preparation leave no operator of their own."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto
from onnx.reference import ReferenceEvaluator

from edge.errors import ModelError
from edge_export.tflite.builder import Steps
from edge_export.tflite.graph import NHWC_AXIS, Conversion, attributes
from edge_export.tflite.operators import OPERATORS, SIGMOID_STEPS


def write_tflite(source: Path, shape: Sequence[int], path: Path) -> None:
    """The input stays uint8 NHWC and the outputs NCHW, so that either file serves an instrument."""
    work = Conversion(onnx.load(source), shape)
    out, pixels = work.out, work.graph.input[0].name
    out.graph.inputs = [out.tensor(shape, Steps(1.0, 0), "uint8")]
    out.graph.tensors[0].name = pixels
    work.values[pixels] = out.add("QUANTIZE", out.graph.inputs, out.tensor(shape, Steps(1.0, -128)))
    for node in work.graph.node:
        if all(name in work.constants or not name for name in node.input):
            _fold(work, node)
        else:
            work.values[node.output[0]] = _convert(work, node)
    for declared in work.graph.output:
        value = work.values[declared.name]
        turned = out.tensor([out.shape(value)[axis] for axis in NHWC_AXIS], out.steps(value))
        out.graph.tensors[turned].name = declared.name
        out.graph.outputs.append(out.add("TRANSPOSE", [value, out.integers(NHWC_AXIS)], turned))
    if work.takes_any_size:
        out.graph.tensors[0].shapeSignature = [1, -1, -1, shape[3]]
    path.write_bytes(out.packed())


def _fold(work: Conversion, node: NodeProto) -> None:
    if node.op_type == "DequantizeLinear":
        levels, scale, zero_point = (work.constant(node, index, np.array(0)) for index in range(3))
        along = [-1 if axis == attributes(node).get("axis", 1) else 1 for axis in range(levels.ndim)]
        real = (levels.astype(np.float64) - zero_point.reshape(along)) * scale.reshape(along)
        work.constants[node.output[0]], work.weight_scales[node.output[0]] = real, scale
    else:
        feeds = {name: work.constants[name] for name in node.input if name}
        results = ReferenceEvaluator(node).run(None, feeds)
        work.constants.update(zip(node.output, map(np.asarray, results), strict=True))


def _convert(work: Conversion, node: NodeProto) -> int:
    out, kind = work.out, node.op_type
    is_pixels = work.values.get(node.input[0]) == 1 and len(out.graph.operators) == 1
    if kind in ("DequantizeLinear", "Identity") or (is_pixels and kind in ("Cast", "Transpose")):
        return work.value(node)
    if kind == "QuantizeLinear":
        value = work.value(node)
        is_final = is_pixels or out.steps(value) == SIGMOID_STEPS
        return value if is_final else work.requantised(value, work.quantiser_steps(node))
    if is_pixels and kind == "Mul" and node.input[1] in work.constants:
        for tensor in out.graph.tensors[:2]:
            tensor.quantization.scale[0] *= work.constant(node, 1).item()
        return work.value(node)
    if kind not in OPERATORS:
        raise ModelError(f"{kind} cannot be written as TFLite")
    return OPERATORS[kind](work, node)
