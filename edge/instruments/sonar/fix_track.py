"""The path through a recording's distinct position fixes, broken wherever it cannot be trusted."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import msgspec
import numpy as np

from edge.instruments.sonar.globe import displacement
from edge.instruments.sonar.ping_clock import PingClock

STALE_S = 5.0
"""No position is given farther than this from a fix."""

_SMOOTHING_S = 3.0
_BASELINE_S = 6.0
_SMALLEST_JUMP_M = 3.0
_WIDEST_SCATTER_M = 15.0  # Without a bound, a run of rubbish would come to pass for noise.
_TOP_SPEED_M_S = 8.0
_UNKNOWN_SPEED_M_S = 2.0
_DRIFT_M_S = 0.3
_JUMP_LOOK_AHEAD_S = 120.0


class Fix(msgspec.Struct):
    ping: int
    """The first ping that carried it."""
    place: complex
    """Metres north + 1j * east, summed from fix to fix. Its phase is thus a compass bearing."""
    x: float
    """Longitude, or easting if the track is not in degrees."""
    y: float
    in_degrees: bool
    leg: int
    """Nothing is interpolated between fixes of different legs."""
    jump_m: float
    """How far it leapt from where the vehicle should have been, or 0."""


class Estimate(NamedTuple):
    place: complex
    error_m: float
    """What scatter, age and a coming jump add to the error of a fix."""
    fix_index: int
    """The fix that it hangs on, valid until the next push."""


class Motion(NamedTuple):
    velocity: complex
    error_m_s: float


class FixTrack:
    def __init__(self, clock: PingClock) -> None:
        self.fixes: list[Fix] = []
        self._pings: list[int] = []
        self._clock = clock
        self._velocity: complex | None = None
        self._scatter_m = 0.0
        self._pushed = 0

    def push(self, ping: int, x: float, y: float, in_degrees: bool) -> None:
        """Add a fix that differs from the one before."""
        fixes = self.fixes
        self._pushed += 1
        if not fixes:
            self._append(Fix(ping, 0j, x, y, in_degrees, 0, 0.0))
            return
        last = fixes[-1]
        place = last.place + (
            displacement(last.y, last.x, y, x) if last.in_degrees else complex(y - last.y, x - last.x)
        )
        elapsed_s, surprise_m, allowed_m = self._surprise(last, ping, place)
        if surprise_m > allowed_m and last.jump_m and len(fixes) > 1:
            from_before = self._surprise(fixes[-2], ping, place)
            if from_before[1] <= from_before[2]:  # It came back, so the last fix was a wild one.
                del fixes[-1], self._pings[-1]
                last, (elapsed_s, surprise_m, allowed_m) = fixes[-1], from_before
        jumped, lapsed = surprise_m > allowed_m, elapsed_s > 2 * STALE_S
        if lapsed:
            self._velocity = None
        elif self._velocity is None:
            self._velocity = None if jumped else (place - last.place) / max(elapsed_s, 1.0)
        else:
            self._scatter_m += 0.1 * (min(surprise_m, allowed_m, _WIDEST_SCATTER_M) - self._scatter_m)
            if not jumped:
                share = elapsed_s / (elapsed_s + _SMOOTHING_S)
                self._velocity += share * ((place - last.place) / elapsed_s - self._velocity)
        self._append(Fix(ping, place, x, y, in_degrees, last.leg + (jumped or lapsed), surprise_m * jumped))
        if self._pushed == 3 == len(fixes) and fixes[1].ping - fixes[0].ping < ping - fixes[1].ping - 1:
            del fixes[0], self._pings[0]  # It was already old when the recording began.

    def _append(self, fix: Fix) -> None:
        self.fixes.append(fix)
        self._pings.append(fix.ping)

    def _surprise(self, last: Fix, ping: int, place: complex) -> tuple[float, float, float]:
        """Seconds since `last`, the distance from dead reckoning, and the most that is no jump."""
        elapsed_s = self._clock.time_s(ping) - self._clock.time_s(last.ping)
        velocity = self._velocity or 0j
        settled = self._velocity is not None and self._pushed > 5
        leeway_m_s = 0.5 + abs(velocity) * min(elapsed_s / 4, 2) if settled else _TOP_SPEED_M_S
        allowed_m = _SMALLEST_JUMP_M + 3 * self._scatter_m + leeway_m_s * elapsed_s
        return elapsed_s, abs(place - last.place - velocity * elapsed_s), allowed_m

    def anchor(self, ping: float) -> int | None:
        """The index of the fix that speaks for this ping: the last before it if fresh, else the next."""
        after = bisect_right(self._pings, ping)
        now_s = self._clock.time_s(ping)
        for index in (after - 1, after):
            if 0 <= index < len(self.fixes) and abs(self._time_s(index) - now_s) <= STALE_S:
                return None if index == after and self.fixes[index].jump_m else index
        return None

    def estimate(self, ping: float) -> Estimate | None:
        anchor = self.anchor(ping)
        if anchor is None:
            return None
        now_s = self._clock.time_s(ping)
        near = self._leg_around(anchor, now_s, _SMOOTHING_S)
        times = np.array([self._time_s(index) - now_s for index in near])
        places = np.array([self.fixes[index].place for index in near])
        age_s = float(np.abs(times).min())
        if len(near) == 1:
            place, error_m = places[0], _UNKNOWN_SPEED_M_S * age_s
        else:
            # A parabola follows a turn while it averages the noise, but is wild beyond its last fix.
            degree = 2 if len(near) > 2 and times[0] <= 0 <= times[-1] else 1
            terms = np.vander(times, degree + 1)
            fit = np.linalg.lstsq(terms, places, rcond=None)[0]
            place = fit[-1]
            error_m = math.hypot(np.sqrt(np.mean(np.abs(terms @ fit - places) ** 2)), _DRIFT_M_S * age_s)
        # A fix that leaps shows how far the navigation before it had drifted.
        coming = self.jumps(math.floor(ping) + 1, self._clock.ping_at(now_s + _JUMP_LOOK_AHEAD_S))
        return Estimate(complex(place), math.hypot(error_m, coming[0].jump_m if coming else 0), anchor)

    def motion(self, ping: float, last_ping: float = math.inf) -> Motion | None:
        """Velocity over the ground in the seconds around this ping, from fixes up to `last_ping`."""
        anchor = self.anchor(ping)
        if anchor is None:
            return None
        near = self._leg_around(anchor, self._clock.time_s(ping), _BASELINE_S)
        indices = near[: max(bisect_right(self._pings, last_ping) - near.start, 0)]
        if len(indices) < 2:
            return None
        indices = indices[:: len(indices) // 24 + 1]
        half = len(indices) // 2
        pairs = list(zip(indices[:half], indices[-half:], strict=True))
        moved = sum(self.fixes[late].place - self.fixes[early].place for early, late in pairs)
        taken_s = sum(self._time_s(late) - self._time_s(early) for early, late in pairs)
        return Motion(moved / taken_s, self._scatter_m * math.sqrt(half) / taken_s)

    def astern(self, estimate: Estimate, distance_m: float) -> complex | None:
        """The unit vector to where the track was this far back, or as far back as it is known."""
        leg = self.fixes[estimate.fix_index].leg
        back = 0j
        for fix in reversed(self.fixes[: estimate.fix_index + 1]):
            if fix.leg != leg or abs(back) >= distance_m:
                break
            back = fix.place - estimate.place
        # Over a short way back, the direction is mostly the fixes' noise.
        return back / abs(back) if abs(back) > 1 + 10 * self._scatter_m else None

    def jumps(self, first_ping: float, last_ping: float) -> list[Fix]:
        within = self.fixes[bisect_left(self._pings, first_ping) : bisect_right(self._pings, last_ping)]
        return [fix for fix in within if fix.jump_m]

    def forget_before(self, ping: int) -> None:
        count = min(bisect_left(self._pings, ping), len(self._pings) - 1)
        del self.fixes[:count], self._pings[:count]

    def _time_s(self, index: int) -> float:
        return self._clock.time_s(self._pings[index])

    def _leg_around(self, anchor: int, now_s: float, reach_s: float) -> range:
        """The anchor, its neighbours and the other fixes within reach, as far as they are of its leg."""
        start = bisect_left(self._pings, self._clock.ping_at(now_s - reach_s))
        stop = bisect_right(self._pings, self._clock.ping_at(now_s + reach_s))
        start, stop = max(min(start, anchor - 1), 0), max(stop, anchor + 2)
        leg = self.fixes[anchor].leg
        return range(
            bisect_left(self.fixes, leg, start, anchor, key=_leg_of),
            bisect_right(self.fixes, leg, anchor, min(stop, len(self.fixes)), key=_leg_of),
        )


def _leg_of(fix: Fix) -> int:
    return fix.leg
