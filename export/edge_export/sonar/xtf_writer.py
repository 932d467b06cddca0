"""Writes pings as an XTF recording."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from edge.errors import InputError
from edge.records import Array, Ping
from edge.sources import xtf
from edge.sources.traces import KNOT_M_S, SOUND_SPEED_M_S

_SAMPLE_FORMATS = {"uint8": 8, "uint16": 3, "uint32": 2, "float32": xtf.IEEE_FLOAT}
_PACKET_ALIGNMENT = 64


def write_xtf(path: str | os.PathLike[str], pings: Iterable[Ping], dtype: DTypeLike = np.uint16) -> None:
    """Write each ping as it comes. Samples are rounded and clipped to `dtype`, not rescaled.

    XTF states frequency, mounting offset, range correction and position units once: the first ping's count.
    """
    sample_type = np.dtype(dtype)
    pings = iter(pings)
    first = next(pings, None)
    if first is None:
        raise InputError(f"{path}: there are no pings to write")
    with Path(path).open("wb") as file:
        file.write(_file_header(first, sample_type))
        for number, ping in enumerate(chain([first], pings)):
            file.write(_packet(ping, number, sample_type))


def _file_header(ping: Ping, sample_type: np.dtype[np.generic]) -> bytes:
    units = xtf.NAV_IN_DEGREES if ping.grid_m is None else 0
    header = bytearray(xtf.FILE_HEADER.pack(units, 2, 0, 0, 0, 0, 0, 0.0, 0.0))
    header[:10] = xtf.FILE_MAGIC + b"\x01EdgeGaug"
    forward_m, starboard_m = ping.offset_m
    correction = xtf.GROUND_RANGE if ping.in_ground_range else 1
    for kind in (1, 2):
        header += xtf.CHANNEL_INFO.pack(
            kind, correction, 1, sample_type.itemsize, 0, ping.frequency_khz or 0,
            starboard_m, forward_m, _SAMPLE_FORMATS[sample_type.name],
        )  # fmt: skip
    return bytes(header).ljust(xtf.HEADER_BLOCK_BYTES, b"\0")


def _packet(ping: Ping, number: int, sample_type: np.dtype[np.generic]) -> bytes:
    body = _channel(ping, 0, ping.port[::-1], sample_type) + _channel(ping, 1, ping.starboard, sample_type)
    length = xtf.PING_HEADER.size + len(body)
    length += -length % _PACKET_ALIGNMENT
    x, y = ping.grid_m or (ping.lon or 0.0, ping.lat or 0.0)
    knots = (ping.speed_m_s or 0) / KNOT_M_S
    # 0 stands for a heading that was not logged, so north is written as 360.
    heading = 0.0 if ping.heading_deg is None else ping.heading_deg % 360 or 360.0
    header = xtf.PING_HEADER.pack(
        xtf.PACKET_MAGIC, 0, 2, length, *_date_and_time(ping.time_s), number,
        knots, heading, y, x, knots, y, x,
        ping.layback_m, ping.depth_m or 0, ping.altitude_m or 0,
        ping.pitch_deg or 0, ping.roll_deg or 0, heading,
    )  # fmt: skip
    return (header + body).ljust(length, b"\0")


def _channel(ping: Ping, number: int, samples: Array, sample_type: np.dtype[np.generic]) -> bytes:
    if sample_type.kind == "u" and samples.dtype != sample_type:
        samples = np.rint(samples.astype(np.float64)).clip(0, 256**sample_type.itemsize - 1)
    delay_s = 2 * ping.start_range_m / SOUND_SPEED_M_S
    duration_s = 2 * ping.slant_range_m / SOUND_SPEED_M_S - delay_s
    header = xtf.CHANNEL_HEADER.pack(
        number, ping.slant_range_m, 0.0, delay_s, duration_s, round(ping.frequency_khz or 0), len(samples), 0
    )
    return header + samples.astype(sample_type).tobytes()


def _date_and_time(time_s: float | None) -> tuple[int, ...]:
    if time_s is None:
        return (0,) * 7
    seconds, hundredths = divmod(round(time_s * 100), 100)
    return (*time.gmtime(seconds)[:6], hundredths)
