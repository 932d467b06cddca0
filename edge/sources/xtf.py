"""Reads side-scan traces from Triton's XTF (revision X41)."""

from __future__ import annotations

import math
import struct
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import lru_cache

import numpy as np

from edge.errors import InputError
from edge.records import Array, Ping
from edge.sources.packets import ByteWindow, Framing, Note, split_packets
from edge.sources.sensors import Sensors
from edge.sources.traces import (
    KNOT_M_S,
    MAX_RANGE_M,
    MAX_SAMPLES,
    NO_SAMPLES,
    PORT,
    SOUND_SPEED_M_S,
    STARBOARD,
    Trace,
    damaged_ping,
    positive,
    set_position,
    weighted,
    within,
)

FILE_MAGIC = b"\x7b"
PACKET_MAGIC = b"\xce\xfa"
HEADER_BLOCK_BYTES = 1024
NAV_IN_DEGREES = 3
GROUND_RANGE = 2
IBM_FLOAT, IEEE_FLOAT = 1, 5

# Navigation units; six counts of channels by kind; the antenna's offsets forward and to starboard.
FILE_HEADER = struct.Struct("<164x H HHBBHB 41x ff 32x")
# Type, correction, unipolar, sample bytes, old sample count, kHz, starboard, forward, sample format.
CHANNEL_INFO = struct.Struct("<Bx HHH I 20x f 12x ff 18x B 53x")
# Magic, type, channels, length; date and time; ping number; the ship's speed, heading, y and x;
# the sensor's speed, y and x; layback, depth, altitude, pitch, roll, heading.
PING_HEADER = struct.Struct("<2sBxH4xI H6B 6x I 88x ffdd 8x f4xdd 8x f4xff4xfff 40x")
# Channel, slant range, ground range, delay, duration, kHz, samples, weight.
CHANNEL_HEADER = struct.Struct("<H2x ffff 6x H 14x I 12x h 4x")

# Magic, type, length, characters that follow.
_SERIAL_HEADER = struct.Struct("<2sB7xI 14x H")
_SONAR, _SERIAL = 0, 6
_PACKET_ALIGNMENT = 64
_LENGTH = struct.Struct("<10xI")
_SIDES = {1: PORT, 2: STARBOARD}
_MAX_CHANNELS = 64
_RANGE_M_PER_S = SOUND_SPEED_M_S / 2
_NEAR_NORTH_DEG = 20.0
_METRES_PER_DEGREE = 111_195.0

FRAMING = Framing(
    magic=PACKET_MAGIC,
    header_bytes=_LENGTH.size,
    packet_bytes=lambda data, start: _LENGTH.unpack_from(data, start)[0],
    is_ping=lambda data, start: (
        data[start + 2] == 0
        and 0 < data[start + 4] <= _MAX_CHANNELS
        and not any(data[start + 5 : start + 10])
    ),
)


def read_traces(window: ByteWindow) -> Iterator[Trace | Note]:
    decoder = _Decoder(window)
    for item in split_packets(window, FRAMING):
        if isinstance(item, Note):
            yield item
        elif item[1][2] == _SONAR:
            traces = decoder.traces(item[1])
            yield from [damaged_ping(item[0])] if traces is None else traces
        elif item[1][2] == _SERIAL:
            decoder.sensors.keep_sentence(item[1][_SERIAL_HEADER.size :])


def file_header(window: ByteWindow) -> bytearray:
    """Take the file header off the stream."""
    if window.holds(HEADER_BLOCK_BYTES):
        _, sonar_count, *other_counts, _, _ = FILE_HEADER.unpack_from(window.data)
        if sonar_count > _MAX_CHANNELS:
            raise InputError(f"its XTF header is damaged: it declares {sonar_count} sonar channels")
        count = min(sonar_count + sum(other_counts), _MAX_CHANNELS)
        blocks = math.ceil((FILE_HEADER.size + count * CHANNEL_INFO.size) / HEADER_BLOCK_BYTES)
        if window.holds(size := blocks * HEADER_BLOCK_BYTES):
            header = window.data[:size]
            window.drop(size)
            return header
    raise InputError("it is cut inside its XTF header")


def is_echo(packet: bytearray) -> bool:
    return len(packet) >= PING_HEADER.size and packet[2] == _SONAR


def echo_time_s(packet: bytearray) -> float | None:
    return _time_s(*PING_HEADER.unpack_from(packet)[4:11])


def nmea_packet(sentence: bytes) -> bytes:
    """A raw serial packet that carries this sentence, without a time."""
    length = _SERIAL_HEADER.size + len(sentence)
    length += -length % _PACKET_ALIGNMENT
    return (_SERIAL_HEADER.pack(PACKET_MAGIC, _SERIAL, length, len(sentence)) + sentence).ljust(length, b"\0")


class _Channel:
    """A channel as the file header declares it."""

    def __init__(self, header: bytearray, index: int, seen: Counter[int]) -> None:
        kind, correction, unipolar, self.sample_bytes, self.old_count, khz, right, ahead, self.format = (
            CHANNEL_INFO.unpack_from(header, FILE_HEADER.size + index * CHANNEL_INFO.size)
        )
        self.side = _SIDES.get(kind)
        self.band = seen[kind]
        seen[kind] += 1
        self.in_ground_range = correction == GROUND_RANGE
        self.frequency_khz = positive(khz / 1000 if khz > 10_000 else khz, 10_000)  # Some write hertz.
        self.offset_m = (within(ahead, 1000) or 0.0, within(right, 1000) or 0.0)
        self._signed: bool | None = False if unipolar else None
        if self.side is not None and self.sample_bytes not in (1, 2, 4):
            raise InputError(f"its XTF header is damaged: it gives {self.sample_bytes} bytes a sample")

    def amplitudes(self, packet: bytearray, start: int, count: int) -> Array:
        words: Array = np.frombuffer(packet, f"<u{self.sample_bytes}", count, start)
        if self.sample_bytes == 4 and self.format in (IBM_FLOAT, IEEE_FLOAT):
            return _float_amplitudes(words, self.format)
        if self._signed is False:
            return words
        signed = words.view(f"<i{self.sample_bytes}")
        if self._signed is None and signed.min() < 0:
            # Many writers leave the unipolar flag unset. Read the wrong way, samples wrap and jump.
            self._signed = _roughness(signed) < _roughness(words) / 2
        return np.abs(signed).view(words.dtype) if self._signed else words


class _Decoder:
    """Reads the file header, then turns sonar packets into traces."""

    def __init__(self, window: ByteWindow) -> None:
        header = file_header(window)
        units, sonar_count, *_, antenna_ahead, antenna_right = FILE_HEADER.unpack_from(header)
        seen: Counter[int] = Counter()
        self._channels = [_Channel(header, index, seen) for index in range(sonar_count)]
        self.sensors = Sensors()

        mounts = [channel.offset_m for channel in self._channels if channel.side is not None] or [(0.0, 0.0)]
        ahead, right = np.mean(mounts, axis=0).tolist()
        self._offset_m = (
            ahead - (within(antenna_ahead, 1000) or 0.0),
            right - (within(antenna_right, 1000) or 0.0),
        )
        self._in_degrees = units == NAV_IN_DEGREES
        self._heading_north = False
        self._logs_attitude = False

    def traces(self, packet: bytearray) -> list[Trace] | None:
        """The packet's side-scan traces, or None if it contradicts itself."""
        if len(packet) < PING_HEADER.size:
            return None
        channel_count, ping_number, logged = self._read_ping_header(packet)
        traces = []
        start = PING_HEADER.size
        for place in range(channel_count):
            if start + CHANNEL_HEADER.size > len(packet):
                return None
            number, slant_m, ground_m, delay_s, duration_s, khz, count, weight = CHANNEL_HEADER.unpack_from(
                packet, start
            )
            start += CHANNEL_HEADER.size
            # Writers disagree about channel numbers, so rely on them only where the place cannot tell.
            index = place if channel_count == len(self._channels) else number
            if index >= len(self._channels):
                return None
            channel = self._channels[index]
            if count == 0 and start + channel.old_count * channel.sample_bytes <= len(packet):
                count = channel.old_count
            end = start + count * channel.sample_bytes
            if end > len(packet) or count > MAX_SAMPLES:
                return None
            if count and channel.side is not None:
                logged.in_ground_range = channel.in_ground_range
                range_m = ground_m if channel.in_ground_range and ground_m > 0 else slant_m
                start_m, end_m = _span_m(range_m, delay_s, duration_s)
                if not 0 <= start_m < end_m - 0.01 < MAX_RANGE_M:
                    return None
                samples = weighted(channel.amplitudes(packet, start, count), weight)
                frequency_khz = channel.frequency_khz or positive(khz, 10_000)
                traces.append(
                    Trace(
                        channel.band,
                        channel.side,
                        ping_number,
                        samples,
                        start_m,
                        end_m,
                        frequency_khz,
                        logged,
                    )
                )
            start = end
        return traces

    def _read_ping_header(self, packet: bytearray) -> tuple[int, int, Ping]:
        (
            _, _, channel_count, _,
            year, month, day, hour, minute, second, hundredths, ping_number,
            ship_knots, ship_heading, ship_y, ship_x, knots, y, x,
            layback_m, depth_m, altitude_m, pitch, roll, heading,
        ) = PING_HEADER.unpack_from(packet)  # fmt: skip
        ping = Ping(
            port=NO_SAMPLES,
            starboard=NO_SAMPLES,
            slant_range_m=0.0,
            time_s=_time_s(year, month, day, hour, minute, second, hundredths),
            heading_deg=self._heading_deg(heading or ship_heading),
            speed_m_s=positive((knots or ship_knots) * KNOT_M_S, 50),
            altitude_m=positive(altitude_m, 12_000),
            depth_m=positive(depth_m, 12_000),
            layback_m=positive(layback_m, 20_000) or 0.0,
            offset_m=self._offset_m,
        )
        if pitch or roll or self._logs_attitude:
            self._logs_attitude = True
            ping.pitch_deg, ping.roll_deg = within(pitch, 90), within(roll, 180)
        if not set_position(ping, x, y, self._in_degrees):
            set_position(ping, ship_x, ship_y, self._in_degrees)
        elif ping.layback_m and (ship_x or ship_y) and self._apart_m(x, y, ship_x, ship_y) > layback_m / 2:
            ping.layback_m = 0.0  # The recorder has already put the sensor behind the ship.
        self.sensors.fill(ping)
        return channel_count, ping_number, ping

    def _heading_deg(self, logged: float) -> float | None:
        """Exactly 0 is north only if the heading was near north before; otherwise it was not logged."""
        if logged == 0:
            return 0.0 if self._heading_north else None
        if not -360 <= logged <= 720:
            return None
        heading = logged % 360
        self._heading_north = not _NEAR_NORTH_DEG < heading < 360 - _NEAR_NORTH_DEG
        return heading

    def _apart_m(self, x: float, y: float, other_x: float, other_y: float) -> float:
        if not self._in_degrees:
            return math.hypot(x - other_x, y - other_y)
        return _METRES_PER_DEGREE * math.hypot((x - other_x) * math.cos(math.radians(y)), y - other_y)


def _span_m(range_m: float, delay_s: float, duration_s: float) -> tuple[float, float]:
    """The ranges at which the samples start and end."""
    start_m = delay_s * _RANGE_M_PER_S if delay_s > 0 else 0.0
    recorded_m = duration_s * _RANGE_M_PER_S
    if range_m == 0:
        return start_m, start_m + recorded_m
    # With a delay, some writers count the range from the transducer and others from the first sample.
    if range_m <= start_m or abs(range_m - recorded_m) < start_m / 2:
        return start_m, start_m + range_m
    return start_m, range_m


def _time_s(
    year: int, month: int, day: int, hour: int, minute: int, second: int, hundredths: int
) -> float | None:
    minute_s = _minute_start_s(year, month, day, hour, minute)
    return None if minute_s is None else minute_s + second + hundredths / 100


@lru_cache(maxsize=4)
def _minute_start_s(year: int, month: int, day: int, hour: int, minute: int) -> float | None:
    try:
        start = datetime(year, month, day, hour, minute, tzinfo=timezone.utc)
    except ValueError:
        return None
    return start.timestamp() if 1970 <= year < 2200 else None


def _float_amplitudes(words: Array, sample_format: int) -> Array:
    if sample_format == IBM_FLOAT:
        exponents = (words >> 24 & 0x7F).astype(np.int32)
        values = np.ldexp((words & 0xFFFFFF).astype(np.float64), 4 * (exponents - 64) - 24)
    else:
        values = np.abs(words.view("<f4"))
    # NaN, infinity and what would overflow once weighted all become holes.
    return np.where(values < 1e20, values, 0).astype(np.float32)


def _roughness(samples: Array) -> float:
    return float(np.abs(np.diff(samples.astype(np.float64))).sum())
