"""How far the sonar moved between pings, and where on Earth an echo came from.

Vectors are complex numbers, north + 1j * east, so that multiplying by 1j turns to starboard.
"""

from __future__ import annotations

import cmath
import math
from typing import Literal, NamedTuple

import msgspec

from edge.instruments.sonar.fix_track import FixTrack, Motion
from edge.instruments.sonar.globe import moved
from edge.instruments.sonar.mounting import Mounting, to_wgs84
from edge.instruments.sonar.ping_clock import PingClock
from edge.records import Ping

__all__ = ["LOOK_AHEAD_PINGS", "NOMINAL_SPEED_M_S", "Mounting", "Navigator", "Position"]

LOOK_AHEAD_PINGS = 64
NOMINAL_SPEED_M_S = 1.5

_SPEED_BLOCK_PINGS = 16
_HISTORY_PINGS = 4096  # A towed fish is where its ship was some minutes ago.
_SLOWEST_M_S, _FASTEST_M_S = 0.05, 10.0
_SPEED_DISAGREEMENT = 0.15
_ANGLE_LIFE_S = 2.0
_STEEPEST_PITCH_DEG = 70.0
_HEADING_ERROR_DEG, _COURSE_ERROR_DEG = 2.0, 10.0
_RANGE_ERROR, _LAYBACK_ERROR = 0.02, 0.1

_NO_CRS = "positions are logged in metres: give their coordinate system with --crs to get lat and lon"
_OUTSIDE_CRS = "the logged positions lie outside the coordinate system given with --crs"
_NO_FIX = "no position is logged, so contacts have no lat and lon"
_STALE = "navigation is stale in places, and contacts there have no lat and lon"
_NO_HEADING = "no heading is logged, so positions rest on the course over ground and are less exact"


class Position(NamedTuple):
    lat: float
    lon: float
    error_m: float


class _Logged(msgspec.Struct):
    heading_deg: float | None
    pitch_deg: float | None
    speed_m_s: float | None
    layback_m: float
    offset_m: tuple[float, float]


class Navigator:
    """Takes every ping of one recording in order. Pings count from 0."""

    def __init__(self, mounting: Mounting | None = None) -> None:
        self._mounting = mounting or Mounting()
        self._clock = PingClock()
        self._track = FixTrack(self._clock)
        self._logged: list[_Logged] = []
        self._first = 0
        self._last_fix: tuple[float, float] | None = None
        self._fix_fault = _NO_FIX
        self._motion_key = (-1, -1)
        self._motion: Motion | None = None

    def push(self, ping: Ping) -> None:
        index = self._clock.count
        self._clock.push(ping.time_s)
        self._logged.append(
            _Logged(ping.heading_deg, ping.pitch_deg, ping.speed_m_s, ping.layback_m, ping.offset_m)
        )
        in_degrees = ping.lat is not None
        fix = ping.grid_m if ping.lat is None or ping.lon is None else (ping.lon, ping.lat)
        if fix is None or fix == self._last_fix or fix == (0, 0):
            return
        self._last_fix = x, y = fix
        if not in_degrees and self._mounting.crs is not None:
            x, y = to_wgs84(self._mounting.crs).transform(x, y)
            in_degrees, self._fix_fault = True, _OUTSIDE_CRS
        if math.isfinite(x + y) and (abs(y) <= 90 or not in_degrees):
            self._track.push(index, x, y, in_degrees)

    def step(self, ping_index: int) -> tuple[float, bool]:
        """Metres travelled since the ping before, and whether they rest on more than the nominal speed.

        Best once `LOOK_AHEAD_PINGS` more have been pushed.
        """
        speed_m_s, interval_s = self._speed_m_s(ping_index), self._clock.interval_s(ping_index)
        return (NOMINAL_SPEED_M_S if speed_m_s is None else speed_m_s) * interval_s, speed_m_s is not None

    def _speed_m_s(self, ping_index: int) -> float | None:
        middle = ping_index - ping_index % _SPEED_BLOCK_PINGS + _SPEED_BLOCK_PINGS // 2
        horizon = min(self._clock.count, middle + LOOK_AHEAD_PINGS - _SPEED_BLOCK_PINGS)
        if self._motion_key != (middle, horizon):
            self._motion_key, self._motion = (middle, horizon), self._track.motion(middle, horizon)
        logged = self._logged_at(ping_index).speed_m_s
        # Without time stamps only the fixes give metres a ping: the nominal period cancels in them.
        if logged is None or not (self._clock.is_measured and _SLOWEST_M_S < logged < _FASTEST_M_S):
            return None if self._motion is None else abs(self._motion.velocity)
        if self._motion is None:
            return logged
        over_ground = abs(self._motion.velocity)
        tolerance = _SPEED_DISAGREEMENT * over_ground + 2 * self._motion.error_m_s
        return over_ground if abs(logged - over_ground) > tolerance else logged

    def locate(
        self, ping_index: float, side: Literal["port", "starboard"], ground_range_m: float, altitude_m: float
    ) -> Position | None:
        """Where an echo lay, or None if there is no fresh fix in degrees or no way to tell the heading."""
        if not self._track.fixes:
            return None
        mounting = self._mounting
        ping = self._navigation_ping(ping_index)
        estimate, heading = self._track.estimate(ping), self._heading(ping)
        if (
            estimate is None
            or heading is None
            or not (fix := self._track.fixes[estimate.fix_index]).in_degrees
        ):
            return None
        ahead, heading_error_deg = heading
        logged = self._logged_at(round(ping))
        layback_m = logged.layback_m if mounting.layback_m is None else mounting.layback_m
        lever = complex(
            logged.offset_m[0] if mounting.forward_m is None else mounting.forward_m,
            logged.offset_m[1] if mounting.starboard_m is None else mounting.starboard_m,
        )
        pitch_deg = (self._angle_deg(ping, "pitch_deg") or 0.0) + mounting.pitch_deg
        pitch_deg = min(max(pitch_deg, -_STEEPEST_PITCH_DEG), _STEEPEST_PITCH_DEG)
        # With the nose up, the fan of the beam meets the seabed ahead of the sonar.
        beam = complex(
            altitude_m * math.tan(math.radians(pitch_deg)),
            -ground_range_m if side == "port" else ground_range_m,
        )
        reach = ahead * (lever + beam * cmath.rect(1, math.radians(mounting.yaw_deg)))
        place = estimate.place + reach
        if layback_m:
            place += layback_m * (self._track.astern(estimate, layback_m) or -ahead)
        error_m = math.hypot(
            mounting.fix_error_m,
            estimate.error_m,
            abs(reach) * math.radians(heading_error_deg),
            _RANGE_ERROR * math.hypot(ground_range_m, altitude_m),
            _LAYBACK_ERROR * layback_m,
        )
        return Position(*moved(fix.y, fix.x, place - fix.place), error_m)

    def warnings(self, first_ping: int, last_ping: int) -> list[str]:
        """What is wrong with the navigation of these pings, both ends included."""
        if not self._track.fixes:
            return [self._fix_fault]
        if not self._track.fixes[-1].in_degrees:
            return [_NO_CRS]
        first, last = self._navigation_ping(first_ping), self._navigation_ping(last_ping)
        checks = max(1, math.ceil((last - first) / _SPEED_BLOCK_PINGS))
        pings = [first + (last - first) * check / checks for check in range(checks + 1)]
        found = [_STALE] if any(self._track.anchor(ping) is None for ping in pings) else []
        found += [
            f"the position jumps by {fix.jump_m:.0f} m at ping {fix.ping}; earlier ones may be off as much"
            for fix in self._track.jumps(first, last)[:3]
        ]
        if any(
            self._logged_at(int(ping)).heading_deg is None and self._angle_deg(ping, "heading_deg") is None
            for ping in pings
        ):
            found.append(_NO_HEADING)
        return found

    def forget_before(self, ping_index: int) -> None:
        """Promise to ask about no earlier ping."""
        keep = min(ping_index, self._clock.count) - _HISTORY_PINGS
        if keep > self._first:
            del self._logged[: keep - self._first]
            self._first = keep
            self._clock.forget_before(keep)
            self._track.forget_before(keep)

    def _logged_at(self, ping_index: int) -> _Logged:
        return self._logged[min(max(ping_index - self._first, 0), len(self._logged) - 1)]

    def _navigation_ping(self, ping_index: float) -> float:
        """The ping that carries the navigation of this one."""
        offset_s = self._mounting.clock_offset_s
        return self._clock.ping_at(self._clock.time_s(ping_index) + offset_s) if offset_s else ping_index

    def _heading(self, ping: float) -> tuple[complex, float] | None:
        """The unit vector ahead, and its error in degrees."""
        heading_deg = self._angle_deg(ping, "heading_deg")
        if heading_deg is not None:
            return cmath.rect(
                1, math.radians(heading_deg + self._mounting.declination_deg)
            ), _HEADING_ERROR_DEG
        motion = self._track.motion(ping)
        if motion is None or (speed_m_s := abs(motion.velocity)) < _SLOWEST_M_S + 2 * motion.error_m_s:
            return None
        error_deg = math.hypot(_COURSE_ERROR_DEG, math.degrees(motion.error_m_s / speed_m_s))
        return motion.velocity / speed_m_s, error_deg

    def _angle_deg(self, ping: float, name: Literal["heading_deg", "pitch_deg"]) -> float | None:
        """Interpolate the short way round between readings. A slow sensor's are repeated, like fixes."""
        clock = self._clock
        now_s = clock.time_s(ping)
        start = max(math.ceil(clock.ping_at(now_s - _ANGLE_LIFE_S)), self._first)
        stop = min(math.floor(clock.ping_at(now_s + _ANGLE_LIFE_S)) + 1, clock.count)
        readings: list[tuple[int, float]] = []
        for index in range(start, stop):
            value = getattr(self._logged[index - self._first], name)
            if value is not None and math.isfinite(value) and not (readings and readings[-1][1] == value):
                readings.append((index, value))
                if index > ping:
                    break
        if not readings:
            return None
        (index, value), (next_index, next_value) = ([readings[0], *readings])[-2:]
        if not index <= ping < next_index:
            return next_value
        if index == start and ping - start > 1:  # It had been steady, so it says nothing about when it moved.
            return value
        share = (now_s - clock.time_s(index)) / (clock.time_s(next_index) - clock.time_s(index))
        return value + share * ((next_value - value + 180) % 360 - 180)
