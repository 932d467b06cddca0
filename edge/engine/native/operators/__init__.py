"""How each ONNX operator is lowered. Importing a module here registers its rules."""

from edge.engine.native.operators import (
    convolution,
    elementwise,
    picking,
    pools,
    quantization,
    rearrange,
    resize,
    shapes,
)
from edge.engine.native.operators.rules import RULES, Call

__all__ = [
    "RULES",
    "Call",
    "convolution",
    "elementwise",
    "picking",
    "pools",
    "quantization",
    "rearrange",
    "resize",
    "shapes",
]
