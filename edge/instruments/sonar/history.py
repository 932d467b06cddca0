"""The recent pings, and where along the track each one lies."""

from __future__ import annotations

from bisect import bisect_right

import msgspec

from edge.records import Array, Ping


class Trace(msgspec.Struct):
    ping: Ping
    altitude_m: float
    """NaN where the bottom is lost."""
    step_is_measured: bool
    silent: bool
    stripes: list[float]
    """By side: the factor that levels this ping with its neighbours, or 0 if it is dead."""

    def echoes(self, side: int) -> Array:
        return self.ping.starboard if side else self.ping.port

    def span(self, near_m: float, step_m: float) -> tuple[float, float]:
        """Where its samples start and end, on a grid of range."""
        return (self.ping.start_range_m - near_m) / step_m, (self.ping.slant_range_m - near_m) / step_m


class History:
    """Pings count from the start of the recording, also after early ones are forgotten."""

    def __init__(self) -> None:
        self.start = 0
        self._traces: list[Trace] = []
        self._edges = [0.0]

    @property
    def end(self) -> int:
        return self.start + len(self._traces)

    def append(self, trace: Trace, rows: float) -> None:
        self._traces.append(trace)
        self._edges.append(self._edges[-1] + rows)

    def __getitem__(self, index: int) -> Trace:
        return self._traces[index - self.start]

    def span(self, start: int, stop: int) -> list[Trace]:
        return self._traces[start - self.start : stop - self.start]

    def ping_at(self, row: float) -> float:
        """Ping `i` spans `i` to `i + 1`. Rows outside what is kept give its ends."""
        after = min(max(bisect_right(self._edges, row), 1), len(self._traces))
        low, high = self._edges[after - 1], self._edges[after]
        return self.start + after - 1 + min(max((row - low) / (high - low), 0.0), 1.0)

    def forget_before(self, row: float) -> None:
        count = min(int(self.ping_at(row)) - self.start, len(self._traces) - 1)
        del self._traces[:count], self._edges[:count]
        self.start += count
