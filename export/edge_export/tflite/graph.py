"""An ONNX graph on its way to TFLite. Every value there is int8 and NHWC."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from edge.errors import ModelError
from edge.records import Array
from edge_export.tflite.builder import Builder, Steps

NHWC_AXIS = (0, 3, 1, 2)
"""Where each of ONNX's axes lies."""
_CLAMPS = ("Relu", "Clip")


def attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


class Conversion:
    def __init__(self, model: onnx.ModelProto, shape: Sequence[int]) -> None:
        """`shape` is the input's size as the file will declare it."""
        dimensions = model.graph.input[0].type.tensor_type.shape.dim
        self.takes_any_size = not dimensions[1].dim_value
        for dimension, length in zip(dimensions, shape, strict=True):
            dimension.dim_value = length
        del model.graph.value_info[:]
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        self.graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        self.out = Builder()
        self.values: dict[str, int] = {}
        self.constants: dict[str, Array] = {t.name: numpy_helper.to_array(t) for t in self.graph.initializer}
        self.weight_scales: dict[str, Array] = {}
        self._shapes = {
            value.name: [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
            for value in (*self.graph.value_info, *self.graph.output)
        }
        self._readers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self.graph.node:
            for name in node.input:
                self._readers[name].append(node)

    def value(self, node: NodeProto, index: int = 0) -> int:
        return self.values[node.input[index]]

    def constant(self, node: NodeProto, index: int, default: Any = None) -> Any:
        name = node.input[index] if index < len(node.input) else ""
        if name and name not in self.constants:
            raise ModelError(f"input {index} of {node.op_type} {node.name} must be a constant")
        return self.constants[name] if name else default

    def quantiser_steps(self, node: NodeProto) -> Steps:
        zero_point = self.constant(node, 2, np.uint8(0))
        return Steps(self.constant(node, 1).item(), zero_point.item() - 128 * (zero_point.dtype == np.uint8))

    def wanted_steps(self, name: str) -> Steps | None:
        """Those of the quantiser that this value is on its way to."""
        readers = self._readers[name]
        for reader in readers:
            if reader.op_type == "QuantizeLinear":
                return self.quantiser_steps(reader)
        if len(readers) == 1 and readers[0].op_type in _CLAMPS:
            return self.wanted_steps(readers[0].output[0])
        return None

    def result(self, node: NodeProto, steps: Steps | None = None) -> int:
        """A tensor for the node's output."""
        steps = steps or self.wanted_steps(node.output[0])
        if steps is None:
            raise ModelError(f"the output of {node.op_type} {node.name} is not quantised")
        batch, channels, height, width = self._shapes[node.output[0]]
        return self.out.tensor((batch, height, width, channels), steps)

    def alike(self, node: NodeProto) -> int:
        """A tensor for the output of a node that only picks or blends its input's values."""
        return self.result(node, self.out.steps(self.value(node)))

    def requantised(self, tensor: int, steps: Steps) -> int:
        if self.out.steps(tensor).matches(steps):
            return tensor
        return self.out.add("QUANTIZE", [tensor], self.out.tensor(self.out.shape(tensor), steps))
