"""What a name in the graph can stand for while the graph is being lowered.

An int8 tensor has only 256 levels, so any chain of elementwise operators on it is one table. Such operators
change the table and emit nothing; a step appears only when another operator needs the bytes.
"""

from __future__ import annotations

import math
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


def check_reach(steps: float) -> None:
    """Refuse results that may not fit in 32 bits, on which instruction sets would disagree."""
    if not steps <= 2**28:
        raise UnsupportedError("its scales are out of all proportion")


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

    def line_to(self, other: Grid) -> tuple[float, float]:
        """Return the factor and the offset that take our levels to the other's."""
        factor = float(self.scale / other.scale)
        check_reach(255 * factor)
        return factor, other.zero_point - factor * self.zero_point


@dataclass(frozen=True, eq=False)
class Feed:
    """An input of the graph, on its way into the plan."""

    index: int
    shape: Shape
    prepare: tuple[Callable[[Array], Array], ...] = ()
    """What NumPy does to the caller's array first."""
    grid: Grid | None = None
    """How a float input is quantised."""


@dataclass(frozen=True, eq=False)
class Picked:
    """Some of the levels behind `base`, in a new order, not yet copied."""

    base: Mapped
    moves: tuple[Array, ...]
    """For each channel, row and column, a (channel, row, column). An element's three add up to its place."""

    @classmethod
    def whole(cls, base: Mapped) -> Picked:
        lengths = zip(base.shape[1:], np.eye(3, dtype=int), strict=True)
        return cls(base, tuple(np.arange(length)[:, None] * unit for length, unit in lengths))

    def from_origin(self) -> tuple[Array, Array, Array]:
        """Return moves to the same places, of which the first row's and the first column's are zero."""
        channels, rows, columns = self.moves
        return channels + rows[0] + columns[0], rows - rows[0], columns - columns[0]


@dataclass(frozen=True)
class Mapped:
    """A tensor whose elements are table[level], for the levels of a plan's tensor, a feed or a pick."""

    source: int | Feed | Picked
    shape: Shape
    table: Array
    axes: Shape = NCHW
    """Which axis of the source each of our axes is."""
    quantized: tuple[Grid, Array] | None = None
    """Straight after DequantizeLinear: its grid, and the table of levels that it was given."""

    @property
    def is_upright(self) -> bool:
        return self.axes == NCHW

    @property
    def is_uniform(self) -> bool:
        """Whether one table serves every element."""
        return self.table.size == LEVELS.size


@dataclass(frozen=True)
class Pending:
    """The float result of an operator, whose step can be emitted once QuantizeLinear gives it a grid."""

    shape: Shape
    emit: Callable[[Grid], int]
    clamps: tuple[Callable[[Array], Array], ...] = ()


@dataclass(frozen=True)
class Flat:
    """A picture as a matrix, with one row for each member of the batch."""

    picture: Mapped | Pending

    @property
    def shape(self) -> Shape:
        return self.picture.shape[0], math.prod(self.picture.shape[1:])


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
Value = Array | QuantizedConstant | Feed | Mapped | Pending | Flat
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
