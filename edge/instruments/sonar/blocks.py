"""Pings on a grid of metres, in blocks, so that later steps need not know the sonar."""

from __future__ import annotations

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from edge import _sonar
from edge.errors import InputError
from edge.records import Array, Ping
from edge.sources.traces import MAX_RANGE_M

CELL_M = 0.1
BLOCK_PINGS = 32


@dataclass
class Block:
    """Consecutive pings of about one range."""

    first_ping: int
    pings: list[Ping]
    cells: Array
    """Mean amplitudes, [ping][port, starboard][cell from nadir]. 0 where nothing was recorded."""

    @classmethod
    def of(cls, first_ping: int, pings: list[Ping]) -> Block:
        width = math.ceil(max(ping.slant_range_m for ping in pings) / CELL_M - 1e-3)
        traces = [(side, *span_in_cells(ping)) for ping in pings for side in (ping.port, ping.starboard)]
        return cls(first_ping, pings, _sonar.rebin_pings(traces, max(width, 1)).reshape(len(pings), 2, -1))

    @property
    def width(self) -> int:
        return int(self.cells.shape[2])


def span_in_cells(ping: Ping) -> tuple[float, float]:
    return ping.start_range_m / CELL_M, ping.slant_range_m / CELL_M


def same_range(one: float, other: float) -> bool:
    return abs(one - other) <= _sonar.SAME_RANGE * other


def own_copy(ping: Ping) -> Ping:
    """Check a ping and copy its echoes, since a driver may reuse its buffers."""
    if not isinstance(ping, Ping):
        raise InputError(f"expected an edge.Ping, got {type(ping).__name__}")
    if not 0 <= ping.start_range_m < ping.slant_range_m - 1e-3 < MAX_RANGE_M:
        raise InputError(
            f"a ping spans {ping.start_range_m} to {ping.slant_range_m} m; "
            f"its range must grow, and lie between 0 and {MAX_RANGE_M:.0f} m"
        )
    return msgspec.structs.replace(ping, port=_echoes(ping.port), starboard=_echoes(ping.starboard))


def _echoes(side: Array) -> Array:
    samples = np.asarray(side)
    if samples.ndim != 1 or samples.dtype.kind not in "uif":
        raise InputError(f"a ping's side must be a vector of amplitudes, got {samples.dtype} {samples.shape}")
    return samples.astype(np.float32)
