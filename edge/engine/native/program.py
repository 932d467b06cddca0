"""The tensors and steps that `edge._nn.Plan` takes, and how they meet the caller's arrays."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge import _nn
from edge.engine.native.graph import UnsupportedError
from edge.engine.native.values import LEVELS, NCHW, Feed, Flat, Grid, Mapped, Picked, Shape, Value, expect
from edge.records import Array

# Bounds what lowering computes and keeps: weights, tables and folded constants.
MAX_ELEMENTS = 1 << 26
BLOCK = 16
INT32 = np.iinfo(np.int32)
NOT_QUANTIZED = "its input is not quantised to 8 bits"
Line = tuple[float, float]


class ShapeError(ValueError):
    """The graph cannot take inputs of this size."""


@dataclass(frozen=True)
class Output:
    shape: Shape
    declared_shape: Shape
    """Differs for an output that is flattened."""
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class Port:
    """One of the caller's tensors: an input or an output, and the transposition that makes it NHWC."""

    end: Feed | int
    to_nhwc: Shape


class Step(NamedTuple):
    kind: str
    inputs: list[int]
    output: int
    parameters: dict[str, Array]


class Program:
    """Collects steps. Tensors are known by number, and shapes are NCHW as in ONNX."""

    def __init__(self) -> None:
        self.tensors: list[tuple[int, int, int, str]] = []
        self.steps: list[Step] = []
        self.ports: list[Port] = []
        self.outputs: list[Output] = []
        self._stored: dict[Hashable, int] = {}
        self._elements = 0

    def reserve(self, shape: Sequence[int]) -> None:
        """Call this before making an array whose size the file decides."""
        self._elements += math.prod(shape)
        if self._elements > MAX_ELEMENTS:
            raise UnsupportedError(f"its weights and constants have more than {MAX_ELEMENTS:,} elements")

    def emit(
        self,
        kind: str,
        inputs: Sequence[int],
        shape: Shape,
        storage: str = "blocked",
        /,
        **parameters: ArrayLike,
    ) -> int:
        """Add a step, and return the tensor that it writes."""
        arrays = {name: self._parameter(name, values) for name, values in parameters.items()}
        output = self._add_tensor(shape, storage)
        self.steps.append(Step(kind, list(inputs), output, arrays))
        return output

    def quantized(self, value: Value | None, tight: bool = False) -> tuple[int, Grid]:
        """Return the tensor and the grid behind the result of a DequantizeLinear."""
        mapped = expect(value, Mapped, NOT_QUANTIZED)
        if mapped.quantized is None:
            raise UnsupportedError(NOT_QUANTIZED)
        grid, levels = mapped.quantized
        return self.store(mapped, levels, tight), grid

    def settled(self, value: Mapped) -> Mapped:
        """Return the same numbers as a tensor of their own levels."""
        tensor, grid = self.quantized(value, tight=True)
        return Mapped(tensor, value.shape, grid.dequantize(LEVELS), quantized=(grid, LEVELS))

    def uniform(self, value: Value) -> Mapped:
        """Return the same numbers with one table for all, so that they can be moved about."""
        mapped = expect(value, Mapped, NOT_QUANTIZED)
        return mapped if mapped.is_uniform else self.settled(mapped)

    def on_grid(self, value: Mapped, grid: Grid, tight: bool) -> int:
        """Return a tensor of a dequantised value's levels on another grid."""
        line = value.quantized[0].line_to(grid) if value.quantized else None
        return self.store(value, grid.quantize(value.table), tight, line)

    def store(
        self, value: Mapped, levels: Array = LEVELS, tight: bool = False, line: Line | None = None
    ) -> int:
        """Return a tensor that holds levels[source], in the order of the value's own axes.

        `tight` says that the reader does not need whole blocks of channels. `line` is a guess at the table,
        which is faster to compute than to look up.
        """
        key = (value.source, value.axes, levels.tobytes(), tight and value.shape[1] < BLOCK)
        if key not in self._stored:
            self._stored[key] = self._store(value, levels, "tight" if key[-1] else "blocked", line)
        return self._stored[key]

    def add_output(self, value: Value) -> None:
        picture = value.picture if isinstance(value, Flat) else value
        mapped = expect(picture, Mapped, "an output is not quantised to 8 bits")
        if isinstance(mapped.source, Feed):
            mapped = replace(mapped, source=self.store(mapped, tight=True), axes=NCHW)
        if mapped.axes[0] != 0 or mapped.table.dtype.name not in ("float32", "uint8", "int8"):
            raise UnsupportedError("an output must have its batch axis first, and be float32, uint8 or int8")
        to_nchw = tuple(mapped.axes.index(axis) for axis in NCHW)
        table = _by_channel(mapped.table.transpose(0, *(axis + 1 for axis in to_nchw)))
        floats = table.dtype == np.float32
        shape = tuple(mapped.shape[axis] for axis in to_nchw)
        self.reserve((math.ceil(math.prod(shape) * table.itemsize / (_nn.MAX_BYTES / MAX_ELEMENTS)),))
        source = mapped.source
        if not isinstance(source, int):
            source = self.store(Mapped(source, shape, LEVELS), tight=True)
        self.emit(
            "look_up",
            [source],
            shape,
            "floats" if floats else "bytes",
            table=table.view(np.int32 if floats else np.uint8),
            first_channel=0,
        )
        self.ports.append(Port(len(self.outputs), _channels_last(to_nchw)))
        self.outputs.append(Output(mapped.shape, value.shape, table.dtype))

    def _store(self, value: Mapped, levels: Array, storage: str, line: Line | None) -> int:
        source = value.source
        if value.axes[0] != 0 or not (value.is_upright or isinstance(source, Feed)):
            raise UnsupportedError("Transpose is supported only at the graph's inputs and outputs")
        if isinstance(source, Picked):
            # The table goes on whichever side has fewer elements. A feed has to pass through one anyway.
            is_smaller = isinstance(source.base.source, Feed) or math.prod(source.base.shape) <= math.prod(
                value.shape
            )
            before, levels = (
                (levels, LEVELS) if is_smaller and levels.size == LEVELS.size else (LEVELS, levels)
            )
            channels, rows, columns = source.moves
            base = self.store(source.base, before, True, line)
            tensor = self.emit(
                "gather", [base], value.shape, storage, channels=channels, rows=rows, columns=columns
            )
        else:
            tensor = source if isinstance(source, int) else self._read_feed(source, value, storage)
        held = self.tensors[tensor][3]
        storage = held if held == "blocked" else storage
        if held == storage and (levels == LEVELS).all():
            return tensor
        if held == "blocked" and line and _follows(levels, line):
            factors, offsets = (np.full(value.shape[1], number) for number in line)
            return self.emit("affine", [tensor], value.shape, factors=factors, offsets=offsets)
        return self.emit(
            "look_up", [tensor], value.shape, storage, table=_by_channel(levels), first_channel=0
        )

    def _read_feed(self, source: Feed, value: Mapped, storage: str) -> int:
        self.ports.append(Port(source, _channels_last(value.axes)))
        if source.grid is None:
            return self._add_tensor(value.shape, "bytes")
        floats = self._add_tensor(value.shape, "floats")
        return self.emit(
            "quantize",
            [floats],
            value.shape,
            storage,
            scale=source.grid.scale,
            zero_point=source.grid.zero_point,
        )

    def _add_tensor(self, shape: Shape, storage: str) -> int:
        check_size(shape)
        _, channels, height, width = shape
        self.tensors.append((height, width, channels, storage))
        return len(self.tensors) - 1

    def _parameter(self, name: str, values: ArrayLike) -> Array:
        array = np.asarray(values)
        self.reserve(array.shape)
        if array.dtype.kind == "f":
            return np.ascontiguousarray(array, np.float32)
        narrowed = np.ascontiguousarray(array, np.int32)
        if array.itemsize > 4 and narrowed.astype(array.dtype).tobytes() != array.tobytes():
            raise ValueError(f"{name} is out of range")
        return narrowed


def check_size(shape: Shape) -> None:
    if not all(1 <= size <= _nn.MAX_SIDE for size in shape[1:]):
        raise ShapeError(f"a tensor would have shape {shape}, and sizes must be from 1 to {_nn.MAX_SIDE}")


def _follows(levels: Array, line: Line) -> bool:
    """Whether the affine kernel, with its one fused multiplication, gives exactly this table."""
    factor, offset = (float(np.float32(number)) for number in line)
    return bool((np.rint((LEVELS * factor + offset).astype(np.float32)).clip(0, 255) == levels).all())


def _channels_last(nchw: Shape) -> Shape:
    return nchw[0], nchw[2], nchw[3], nchw[1]


def _by_channel(table: Array) -> Array:
    if table.shape != (256, 1, table.shape[2], 1, 1):
        raise UnsupportedError("arithmetic with a constant that varies over the picture is not supported")
    return table.reshape(256, -1).T
