"""Reads side-scan traces from EdgeTech's JSF (document 0023492)."""

from __future__ import annotations

import calendar
import math
import struct
from collections.abc import Iterator

import numpy as np

from edge.records import Array, Ping
from edge.sources.packets import ByteWindow, Framing, Note, split_packets
from edge.sources.sensors import Sensors
from edge.sources.traces import (
    KNOT_M_S,
    MAX_RANGE_M,
    MAX_SAMPLES,
    NO_SAMPLES,
    SOUND_SPEED_M_S,
    Trace,
    damaged_ping,
    positive,
    set_position,
    weighted,
    within,
)

MAGIC = b"\x01\x16"

# Offsets in these layouts include the 16 bytes of the message header.
_MESSAGE = struct.Struct("<4x H x BB 3x I")  # Type, subsystem, channel, bytes that follow.
# Window offset, ping number, high bits, fraction bits, format, samples, interval, pulse, sound speed, weight.
_ECHO = struct.Struct("<20x II 4x HB 15x h 78x HI 6x HH 18x f 16x h 70x")
# Seconds, validity, tow point, position, depth, altitude, date, attitude, speed, milliseconds, layback.
_LOGGED = struct.Struct("<16x i 26x H 4x hh 40x iih 46x i4xi 8x hh 12x Hhh 16x h 4x I 24x f 8x")
_OFFSETS = struct.Struct("<32x ff")  # Aft, starboard.
_PITCH_ROLL = struct.Struct("<40x hh 6x H I")
_SITUATION = struct.Struct("<28x I 12x dd ff 4x ff 4x fff")
_NMEA_START = 28

_SONAR_DATA, _NMEA = 80, 2002
_SIDE_SCAN = (20, 21, 22)
_ENVELOPE = 0
_SHORTS_PER_SAMPLE = {_ENVELOPE: 1, 1: 2, 2: 1, 3: 1, 4: 1, 9: 2}
_ARC_MINUTES = 2
_COORDINATE_UNITS = {1: 1000, _ARC_MINUTES: 600_000, 3: 10, 4: 100}
_DEGREES_PER_COUNT = 180 / 32768
_DAY_S = 86_400
_HAS_POSITION, _HAS_SPEED, _HAS_HEADING, _HAS_ATTITUDE = 1 << 0, 1 << 2, 1 << 3, 1 << 5
_HAS_ALTITUDE, _HAS_DEPTH, _POSITION_IS_SONARS = 1 << 6, 1 << 9, 1 << 13


def _is_side_scan(data: bytearray, start: int) -> bool:
    kind, subsystem, channel, _ = _MESSAGE.unpack_from(data, start)
    return bool(kind == _SONAR_DATA and subsystem in _SIDE_SCAN and channel < 2)


FRAMING = Framing(
    magic=MAGIC,
    header_bytes=_MESSAGE.size,
    packet_bytes=lambda data, start: _MESSAGE.size + _MESSAGE.unpack_from(data, start)[3],
    is_ping=_is_side_scan,
)


def is_echo(message: bytearray) -> bool:
    return len(message) >= _ECHO.size and _is_side_scan(message, 0)


def echo_time_s(message: bytearray) -> float | None:
    seconds, *_, year, day, _, _, _, _, today_ms, _ = _LOGGED.unpack_from(message)
    return _time_s(seconds, year, day, today_ms)


def nmea_packet(sentence: bytes) -> bytes:
    """A message that carries this sentence, without a time."""
    body = bytes(_NMEA_START - _MESSAGE.size) + sentence
    return MAGIC + _MESSAGE.pack(_NMEA, 100, 0, len(body))[len(MAGIC) :] + body


def read_traces(window: ByteWindow) -> Iterator[Trace | Note]:
    decoder = _Decoder()
    for item in split_packets(window, FRAMING):
        if isinstance(item, Note):
            yield item
        elif _is_side_scan(item[1], 0):
            yield decoder.trace(item[1]) or damaged_ping(item[0])
        else:
            decoder.sensors.read(item[1])


class _Sensors(Sensors):
    def __init__(self) -> None:
        super().__init__()
        self.offset_m = (0.0, 0.0)

    def read(self, message: bytearray) -> None:
        kind = _MESSAGE.unpack_from(message)[0]
        if kind == 181 and len(message) >= _OFFSETS.size:
            aft_m, starboard_m = _OFFSETS.unpack_from(message)
            self.offset_m = (-(within(aft_m, 1000) or 0.0), within(starboard_m, 1000) or 0.0)
        elif kind == _NMEA:
            self.keep_sentence(message[_NMEA_START:])
        elif kind == 2020 and len(message) >= _PITCH_ROLL.size:
            pitch, roll, heading, valid = _PITCH_ROLL.unpack_from(message)
            self.keep(
                pitch_deg=within(pitch * _DEGREES_PER_COUNT, 90) if valid & 1 << 6 else None,
                roll_deg=roll * _DEGREES_PER_COUNT if valid & 1 << 7 else None,
                heading_deg=heading / 100 % 360 if valid & 1 << 9 else None,
            )
        elif kind == 2091 and len(message) >= _SITUATION.size:
            valid, lat, lon, depth, altitude, *velocity, pitch, roll, heading = _SITUATION.unpack_from(
                message
            )
            self.keep(
                lon_lat=(lon, lat) if valid & 0b110 == 0b110 else None,
                depth_m=positive(depth, 12_000) if valid & 1 << 3 else None,
                altitude_m=positive(altitude, 12_000) if valid & 1 << 4 else None,
                speed_m_s=positive(math.hypot(*velocity), 50) if valid & 1 << 6 else None,
                pitch_deg=within(pitch, 90) if valid & 1 << 8 else None,
                roll_deg=within(roll, 180) if valid & 1 << 9 else None,
                heading_deg=within(heading, 360) if valid & 1 << 10 else None,
            )


class _Decoder:
    def __init__(self) -> None:
        self.sensors = _Sensors()
        self._previous: Trace | None = None

    def trace(self, message: bytearray) -> Trace | Note | None:
        """The message's trace, or None if it contradicts itself."""
        if len(message) < _ECHO.size:
            return None
        (
            skipped, number, high_bits, fraction, sample_format,
            count, interval_ns, pulse_start, pulse_end, sound_speed, weight,
        ) = _ECHO.unpack_from(message)  # fmt: skip
        if sample_format not in _SHORTS_PER_SAMPLE:
            return Note(f"skipped pings in EdgeTech's proprietary sample format {sample_format}")
        count |= (high_bits & 0xF00) << 8
        shorts = count * _SHORTS_PER_SAMPLE[sample_format]
        if not 1300 < sound_speed < 1700:
            sound_speed = SOUND_SPEED_M_S
        sample_m = (interval_ns + fraction / 256) * 1e-9 * sound_speed / 2
        start_m, end_m = skipped * sample_m, (skipped + count) * sample_m
        if count > MAX_SAMPLES or _ECHO.size + 2 * shorts > len(message):
            return None
        if not start_m < end_m - 0.01 < MAX_RANGE_M:
            return None
        samples = weighted(_amplitudes(message, shorts, sample_format), weight)
        pulse_sum_dahz = pulse_start + pulse_end + (((high_bits & 0xF) + (high_bits >> 4 & 0xF)) << 16)
        band, side = message[7], message[8]
        other = self._previous
        if other is not None and other.side != side and other.ping_number == number and other.band == band:
            logged = other.logged
        else:
            logged = self._read_logged(message)
        self._previous = Trace(
            band, side, number, samples, start_m, end_m, pulse_sum_dahz / 200 or None, logged
        )
        return self._previous

    def _read_logged(self, message: bytearray) -> Ping:
        (
            seconds, valid, aft_cm, starboard_cm, x, y, units, depth_mm, altitude_mm,
            year, day, heading, pitch, roll, tenth_knots, today_ms, layback_m,
        ) = _LOGGED.unpack_from(message)  # fmt: skip
        ping = Ping(
            port=NO_SAMPLES,
            starboard=NO_SAMPLES,
            slant_range_m=0.0,
            time_s=_time_s(seconds, year, day, today_ms),
            heading_deg=heading / 100 % 360 if valid & _HAS_HEADING else None,
            speed_m_s=positive(tenth_knots / 10 * KNOT_M_S, 50) if valid & _HAS_SPEED else None,
            altitude_m=positive(altitude_mm / 1000, 12_000) if valid & _HAS_ALTITUDE else None,
            depth_m=positive(depth_mm / 1000, 12_000) if valid & _HAS_DEPTH else None,
        )
        if valid & _HAS_ATTITUDE:
            ping.pitch_deg, ping.roll_deg = within(pitch * _DEGREES_PER_COUNT, 90), roll * _DEGREES_PER_COUNT
        if valid & _HAS_POSITION and (per_unit := _COORDINATE_UNITS.get(units)):
            set_position(ping, x / per_unit, y / per_unit, units == _ARC_MINUTES)
        if not valid & _POSITION_IS_SONARS:
            ping.layback_m = positive(layback_m, 20_000) or 0.0
            has_tow_point = aft_cm or starboard_cm
            ping.offset_m = (-aft_cm / 100, starboard_cm / 100) if has_tow_point else self.sensors.offset_m
        self.sensors.fill(ping)
        return ping


def _amplitudes(message: bytearray, shorts: int, sample_format: int) -> Array:
    if sample_format == _ENVELOPE:
        return np.frombuffer(message, "<u2", shorts, _ECHO.size)
    values: Array = np.frombuffer(message, "<i2", shorts, _ECHO.size).astype(np.float32)
    magnitudes: Array = np.abs(
        values.view(np.complex64) if _SHORTS_PER_SAMPLE[sample_format] == 2 else values
    )
    return magnitudes


def _time_s(seconds: int, year: int, day: int, today_ms: int) -> float | None:
    if seconds > 0:
        return seconds + today_ms % 1000 / 1000
    if 1970 <= year < 2200 and 1 <= day <= 366 and today_ms <= 1000 * _DAY_S:  # Before protocol 8.
        return calendar.timegm((year, 1, 1, 0, 0, 0)) + (day - 1) * _DAY_S + today_ms / 1000
    return None
