"""A steady time for every ping, from stamps that may be coarse, missing or out of order."""

from __future__ import annotations

import math
from bisect import bisect_right

import msgspec

NOMINAL_PERIOD_S = 0.1
# A longer silence is a stepped clock or a paused recording; neither should stretch the waterfall.
_LONGEST_GAP_S = 5.0
_BACKWARD_STAMPS_TO_BELIEVE = 3
_SMOOTHING_PINGS = 8


class _Tick(msgspec.Struct):
    """A ping at which the stamp changed."""

    ping: int
    stamp_s: float


class PingClock:
    """Times count from an arbitrary start and always rise. The newest are revised as stamps arrive."""

    def __init__(self) -> None:
        self.count = 0
        self._first = 0
        self._times: list[float] = []
        self._period_s = NOMINAL_PERIOD_S
        self._ticks_believed = 0
        self._tick: _Tick | None = None
        self._tick_before: _Tick | None = None
        self._last_stamp_s: float | None = None
        self._backward = 0

    @property
    def is_measured(self) -> bool:
        """False while the pings are merely taken to come at the nominal rate."""
        return self._ticks_believed > 0

    def push(self, stamp_s: float | None) -> None:
        self._times.append(self._times[-1] + self._period_s if self._times else 0.0)
        if stamp_s is not None and stamp_s != self._last_stamp_s and math.isfinite(stamp_s):
            self._last_stamp_s = stamp_s
            self._take(_Tick(self.count, stamp_s))
        self.count += 1

    def _take(self, tick: _Tick) -> None:
        last, before = self._tick, self._tick_before
        if last and before and before.stamp_s < tick.stamp_s < last.stamp_s:
            last = before  # The last stamp was a spike.
        if last and tick.stamp_s <= last.stamp_s and self._backward < _BACKWARD_STAMPS_TO_BELIEVE:
            self._backward += 1
            return
        self._backward = 0
        self._tick_before, self._tick = last, tick
        if last is None or last.ping < self._first:
            return
        pings, span_s = tick.ping - last.ping, tick.stamp_s - last.stamp_s
        if not 0 < span_s <= _LONGEST_GAP_S + 2 * pings * self._period_s:
            return
        period_s = span_s / pings
        self._ticks_believed += 1
        # A recording starts part-way through a coarse tick, so the second tick corrects the first.
        starting = self._ticks_believed == 1 or (self._ticks_believed == 2 and pings > 1)
        start = 0 if starting else last.ping - self._first
        for place in range(start + 1, len(self._times)):
            self._times[place] = self._times[place - 1] + period_s
        self._period_s = period_s if starting else self._period_s + 0.25 * (period_s - self._period_s)

    def time_s(self, ping: float) -> float:
        """The time at a fractional ping, which may lie beyond those held."""
        if isinstance(ping, int) and self._first <= ping < self.count:
            return self._times[ping - self._first]
        place = min(max(int(ping) - self._first, 0), len(self._times) - 1)
        return self._times[place] + (ping - self._first - place) * self._interval_after_s(place)

    def ping_at(self, time_s: float) -> float:
        place = max(bisect_right(self._times, time_s) - 1, 0)
        return self._first + place + (time_s - self._times[place]) / self._interval_after_s(place)

    def _interval_after_s(self, place: int) -> float:
        return self._times[place + 1] - self._times[place] if place + 1 < len(self._times) else self._period_s

    def interval_s(self, ping: int) -> float:
        """Seconds since the ping before, rid of the stamps' rounding but keeping real gaps."""
        times, place = self._times, max(ping - self._first, 1)
        if place >= len(times):
            return self._period_s
        own_s = times[place] - times[place - 1]
        start, end = max(place - _SMOOTHING_PINGS, 0), min(place + _SMOOTHING_PINGS, len(times) - 1)
        mean_s = (times[end] - times[start]) / (end - start)
        return mean_s if abs(own_s - mean_s) <= 0.0101 else own_s  # XTF stamps in hundredths.

    def forget_before(self, ping: int) -> None:
        count = min(ping - self._first, len(self._times) - 1)
        if count > 0:
            del self._times[:count]
            self._first += count
