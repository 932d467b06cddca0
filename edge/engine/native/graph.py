"""Reads an ONNX file without the `onnx` package, whose import takes seconds on a board."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from edge.errors import ModelError
from edge.records import Array

# The part of onnx.proto that we read. Fields are number, name and type; a star marks a repeated one.
SCHEMA = {
    "Model": [(7, "graph", "Graph"), (8, "opsets", "*Opset")],
    "Opset": [(1, "domain", "bytes"), (2, "version", "int64")],
    "Graph": [
        (1, "nodes", "*Node"),
        (5, "constants", "*Tensor"),
        (11, "inputs", "*Value"),
        (12, "outputs", "*Value"),
    ],
    "Node": [
        (1, "inputs", "*bytes"),
        (2, "outputs", "*bytes"),
        (3, "name", "bytes"),
        (4, "operator", "bytes"),
        (5, "attributes", "*Attribute"),
        (7, "domain", "bytes"),
    ],
    "Attribute": [
        (1, "name", "bytes"),
        (2, "f", "float"),
        (3, "i", "int64"),
        (4, "s", "bytes"),
        (5, "t", "Tensor"),
        (7, "floats", "*float"),
        (8, "ints", "*int64"),
        (20, "type", "int32"),
    ],
    "Tensor": [
        (1, "dims", "*int64"),
        (2, "type", "int32"),
        (4, "floats", "*float"),
        (5, "int32s", "*int32"),
        (7, "int64s", "*int64"),
        (8, "name", "bytes"),
        (9, "raw", "bytes"),
        (10, "doubles", "*double"),
        (14, "external", "int32"),
    ],
    "Value": [(1, "name", "bytes"), (2, "type", "Type")],
    "Type": [(1, "tensor", "TensorType")],
    "TensorType": [(1, "element", "int32"), (2, "shape", "Shape")],
    "Shape": [(1, "dims", "*Dimension")],
    "Dimension": [(1, "size", "int64")],
}
DTYPES = {1: "float32", 2: "uint8", 3: "int8", 6: "int32", 7: "int64", 9: "bool", 11: "float64"}
OLDEST_OPSET = 11


class UnsupportedError(ModelError):
    """The graph may well be valid, but the native engine does not run it."""


@dataclass(frozen=True)
class Node:
    operator: str
    name: str
    inputs: list[str]
    """An optional input that is left out has an empty name."""
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass(frozen=True)
class Input:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    """A symbolic size is None."""


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    constants: dict[str, Array]
    inputs: list[Input]
    outputs: list[str]


def read_graph(content: bytes) -> Graph:
    """Parse the bytes of an ONNX file."""
    try:
        model = _model_class().FromString(content)
    except message.DecodeError as error:
        raise ModelError("it is not an ONNX file, or it is damaged") from error
    versions = [opset.version for opset in model.opsets if opset.domain in (b"", b"ai.onnx")]
    if not model.graph.outputs or not model.opsets:
        raise ModelError("it is not an ONNX file, or it is cut short")
    if versions and versions[0] < OLDEST_OPSET:
        raise UnsupportedError(f"opset {versions[0]} is older than {OLDEST_OPSET}")
    constants = {_text(tensor.name): _read_tensor(tensor) for tensor in model.graph.constants}
    return Graph(
        nodes=[_read_node(node) for node in model.graph.nodes],
        constants=constants,
        inputs=[_read_input(value) for value in model.graph.inputs if _text(value.name) not in constants],
        outputs=[_text(value.name) for value in model.graph.outputs],
    )


def dtype_of(code: int) -> np.dtype[Any]:
    """Translate a `TensorProto.DataType`."""
    if code not in DTYPES:
        raise UnsupportedError(f"ONNX data type {code} is not supported")
    return np.dtype(DTYPES[code])


@functools.cache
def _model_class() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="edge_onnx.proto")
    for message_name, fields in SCHEMA.items():
        described = file.message_type.add(name=message_name)
        for number, name, declared in fields:
            kind = declared.lstrip("*")
            label = kinds.LABEL_OPTIONAL if kind == declared else kinds.LABEL_REPEATED
            field = described.field.add(name=name, number=number, label=label)
            if kind in SCHEMA:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


def _text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def _read_tensor(tensor: Any) -> Array:
    if tensor.external:
        raise UnsupportedError("its weights are in another file")
    dtype = dtype_of(tensor.type)
    try:
        if tensor.raw:
            flat = np.frombuffer(tensor.raw, dtype)
        else:
            listed = tensor.floats or tensor.int32s or tensor.int64s or tensor.doubles
            with np.errstate(all="ignore"):
                flat = np.array(list(listed)).astype(dtype)
        return flat.reshape(tuple(tensor.dims))
    except ValueError as error:
        raise ModelError(f"tensor {_text(tensor.name)!r} does not hold what its shape says") from error


def _read_attribute(attribute: Any) -> Any:
    match attribute.type:
        case 1:
            return attribute.f
        case 2:
            return attribute.i
        case 3:
            return _text(attribute.s)
        case 4:
            return _read_tensor(attribute.t)
        case 6:
            return list(attribute.floats)
        case 7:
            return list(attribute.ints)
    return None


def _read_node(node: Any) -> Node:
    domain = "" if node.domain in (b"", b"ai.onnx") else f"{_text(node.domain)}."
    outputs = [_text(name) for name in node.outputs]
    return Node(
        operator=domain + _text(node.operator),
        name=_text(node.name) or "".join(outputs[:1]),
        inputs=[_text(name) for name in node.inputs],
        outputs=outputs,
        attributes={_text(attribute.name): _read_attribute(attribute) for attribute in node.attributes},
    )


def _read_input(value: Any) -> Input:
    declared = value.type.tensor
    shape = tuple(dimension.size if dimension.size > 0 else None for dimension in declared.shape.dims)
    return Input(_text(value.name), dtype_of(declared.element), shape)
