"""Collects tensors and operators, and packs them as a TFLite file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from edge.records import Array

_TYPES = {"int8": schema.TensorType.INT8, "uint8": schema.TensorType.UINT8, "int32": schema.TensorType.INT32}
# The first version of each operator that takes int8. Where it is not listed, that is 2.
_VERSIONS = {"CONV_2D": 3, "DEPTHWISE_CONV_2D": 3, "RESIZE_BILINEAR": 3, "RESIZE_NEAREST_NEIGHBOR": 3}
_VERSIONS |= dict.fromkeys(("QUANTIZE", "SHAPE", "SUB"), 1)


class Steps(NamedTuple):
    """An int8 level `q` stands for `(q - zero_point) * scale`."""

    scale: float
    zero_point: int

    def matches(self, other: Steps) -> bool:
        """To the last bit, as TFLite asks of the operators that keep their input's steps."""
        return self.zero_point == other.zero_point and bool(np.float32(self.scale) == np.float32(other.scale))


class Builder:
    def __init__(self) -> None:
        self._model, self.graph = schema.ModelT(), schema.SubGraphT()
        self._model.version, self._model.subgraphs = 3, [self.graph]
        self._model.buffers, self._model.operatorCodes = [schema.BufferT()], []
        self.graph.tensors, self.graph.operators, self.graph.inputs, self.graph.outputs = [], [], [], []
        self._codes: dict[str, int] = {}

    def tensor(self, shape: Sequence[int], steps: Steps | None = None, dtype: str = "int8") -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape, tensor.type = str(len(self.graph.tensors)), list(shape), _TYPES[dtype]
        self.graph.tensors.append(tensor)
        if steps is not None:
            tensor.quantization = _quantization([steps.scale], steps.zero_point)
        return len(self.graph.tensors) - 1

    def constant(
        self, values: Array, scales: Sequence[float] = (), axis: int = 0, zero_point: int = 0
    ) -> int:
        index = self.tensor(values.shape, dtype=values.dtype.name)
        buffer, tensor = schema.BufferT(), self.graph.tensors[index]
        buffer.data, tensor.buffer = np.frombuffer(values.tobytes(), np.uint8), len(self._model.buffers)
        self._model.buffers.append(buffer)
        if len(scales):
            tensor.quantization = _quantization(scales, zero_point, axis)
        return index

    def integers(self, values: ArrayLike) -> int:
        return self.constant(np.array(values, np.int32))

    def shape(self, index: int) -> list[int]:
        return list(self.graph.tensors[index].shape)

    def steps(self, index: int) -> Steps:
        quantization = self.graph.tensors[index].quantization
        return Steps(quantization.scale[0], quantization.zeroPoint[0])

    def add(self, code: str, inputs: Sequence[int], output: int, options: str = "", **fields: Any) -> int:
        """`options` names a table of the schema, such as "Conv2DOptions", and `fields` fill it."""
        if code not in self._codes:
            self._codes[code] = len(self._codes)
            entry, number = schema.OperatorCodeT(), getattr(schema.BuiltinOperator, code)
            entry.builtinCode, entry.deprecatedBuiltinCode = number, min(number, 127)
            entry.version = _VERSIONS.get(code, 2)
            self._model.operatorCodes.append(entry)
        operator = schema.OperatorT()
        operator.opcodeIndex, operator.inputs, operator.outputs = self._codes[code], list(inputs), [output]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = getattr(schema, f"{options}T")(**fields)
        self.graph.operators.append(operator)
        return output

    def packed(self) -> bytes:
        packer = flatbuffers.Builder(0)
        packer.Finish(self._model.Pack(packer), b"TFL3")
        return bytes(packer.Output())


def _quantization(scales: Sequence[float], zero_point: int, axis: int = 0) -> Any:
    return schema.QuantizationParametersT(
        scale=list(map(float, scales)), zeroPoint=[zero_point] * len(scales), quantizedDimension=axis
    )
