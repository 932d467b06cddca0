"""What a name in the graph can stand for while the graph is being lowered.

An int8 tensor has only 256 levels, so any chain of elementwise operators on it is one table. Such operators
change the table and emit nothing; a step appears only when another operator needs the bytes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from edge.engine.native.graph import UnsupportedError
from edge.records import Array

Shape = tuple[int, ...]
NCHW = (0, 1, 2, 3)
# A table has an axis for the stored level, and then one for each axis of its tensor.
LEVELS = np.arange(256, dtype=np.uint8).reshape(256, 1, 1, 1, 1)


def to_levels(codes: Array) -> Array:
    """Number int8 or uint8 codes from 0 to 255, in order."""
    return codes.view(np.uint8) ^ np.uint8(128) if codes.dtype == np.int8 else codes


def to_codes(levels: Array, dtype: np.dtype[Any]) -> Array:
    """Undo `to_levels`."""
    return (levels ^ np.uint8(128)).view(np.int8) if dtype == np.int8 else levels


@dataclass(frozen=True)
class Grid:
    """The real number that each level of an activation stands for: (level - zero_point) * scale."""

    scale: np.float32
    zero_point: int

    def quantize(self, reals: Array) -> Array:
        # fmax, unlike maximum, turns NaN into level 0.
        levels: Array = np.fmin(np.fmax(np.rint(reals / self.scale) + self.zero_point, 0), 255)
        return levels.astype(np.uint8)

    def dequantize(self, levels: Array) -> Array:
        reals: Array = (levels.astype(np.float32) - self.zero_point) * self.scale
        return reals


@dataclass(frozen=True, eq=False)
class Feed:
    """An input of the graph, on its way into the plan."""

    index: int
    shape: Shape
    prepare: tuple[Callable[[Array], Array], ...] = ()
    """What NumPy does to the caller's array first."""
    grid: Grid | None = None
    """How a float input is quantised."""


@dataclass(frozen=True)
class Mapped:
    """A tensor whose elements are table[level], for the levels of a plan's tensor or of a feed."""

    source: int | Feed
    shape: Shape
    table: Array
    axes: Shape = NCHW
    """Which axis of the source each of our axes is."""
    quantized: tuple[Grid, Array] | None = None
    """Straight after DequantizeLinear: its grid, and the table of levels that it was given."""


@dataclass(frozen=True)
class Pending:
    """The float result of an operator, whose step can be emitted once QuantizeLinear gives it a grid."""

    shape: Shape
    emit: Callable[[Grid], int]
    clamps: tuple[Callable[[Array], Array], ...] = ()


@dataclass(frozen=True)
class QuantizedConstant:
    """Weights after DequantizeLinear. `scale` and `zero_point` broadcast against `codes`."""

    codes: Array
    scale: Array
    zero_point: Array

    @property
    def shape(self) -> Shape:
        return self.codes.shape

    def centred(self) -> Array:
        return self.codes.astype(np.int32) - self.zero_point.astype(np.int32)


# A Feed stands for a float input that has not been quantised yet, and an array for a constant.
Value = Array | QuantizedConstant | Feed | Mapped | Pending
Kind = TypeVar("Kind")


def expect(value: object, kind: type[Kind], complaint: str) -> Kind:
    """Return `value`, or refuse the graph if it is of another kind."""
    if not isinstance(value, kind):
        raise UnsupportedError(complaint)
    return value


def constant(value: Value | None) -> Array:
    """Return the elements of a value that does not depend on the graph's inputs."""
    if isinstance(value, QuantizedConstant):
        reals: Array = value.centred().astype(np.float32) * value.scale
        return reals
    return expect(value, np.ndarray, "an input that must be a constant is not")


def is_constant(value: Value | None) -> bool:
    return isinstance(value, np.ndarray | QuantizedConstant)
