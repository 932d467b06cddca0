"""The arithmetic on shapes that exporters put before a Resize. A plan knows its shapes, so it folds."""

from __future__ import annotations

import numpy as np

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.operators.rules import Call, lowers
from edge.engine.native.values import Value, constant

CONSTANT_TYPES = {
    "value": None,
    "value_int": "int64",
    "value_ints": "int64",
    "value_float": "float32",
    "value_floats": "float32",
}


@lowers("Constant")
def literal(call: Call) -> Value:
    for name, dtype in CONSTANT_TYPES.items():
        if call.attributes.get(name) is not None:
            return np.asarray(call.attributes[name], dtype)
    raise UnsupportedError("only dense numbers are supported")


@lowers("Shape")
def shape(call: Call) -> Value:
    return np.array(call.input(0).shape[call.attributes.get("start") : call.attributes.get("end")], np.int64)


@lowers("Gather")
def gather(call: Call) -> Value:
    elements, indices = constant(call.input(0)), constant(call.input(1))
    call.program.reserve([elements.size, indices.size])
    return np.asarray(elements.take(indices, call.attributes.get("axis", 0)))
