"""Reads position, heading and speed from NMEA 0183 sentences."""

from __future__ import annotations

from functools import reduce
from operator import xor
from typing import NamedTuple

from edge.sources.traces import KNOT_M_S, positive, within


class Reading(NamedTuple):
    lon_lat: tuple[float, float] | None = None
    heading_deg: float | None = None
    speed_m_s: float | None = None


def parse_sentence(sentence: bytes) -> Reading:
    """An unknown, void or damaged sentence gives an empty reading."""
    body, star, checksum = sentence.strip(b"\0\r\n ").removeprefix(b"$").partition(b"*")
    try:
        if star and int(checksum[:2], 16) != reduce(xor, body, 0):
            return Reading()
        return _read_fields(body.decode("ascii").upper().split(","))
    except (ValueError, IndexError):
        return Reading()


def _read_fields(fields: list[str]) -> Reading:
    kind = fields[0][2:]
    if kind == "GGA" and int(fields[6]) > 0:
        return Reading(_lon_lat(*fields[2:6]))
    if kind == "GLL" and len(fields) > 4 and fields[6:7] != ["V"]:
        return Reading(_lon_lat(*fields[1:5]))
    if kind == "RMC" and len(fields) > 7 and fields[2] == "A":
        return Reading(_lon_lat(*fields[3:7]), speed_m_s=_speed_m_s(fields[7]))
    if kind == "VTG":
        return Reading(speed_m_s=_speed_m_s(fields[5]))
    if kind in ("HDT", "HDG"):
        return Reading(heading_deg=within(float(fields[1]), 360))
    return Reading()


def _lon_lat(lat: str, north_south: str, lon: str, east_west: str) -> tuple[float, float]:
    return _degrees(lon, ("E", "W").index(east_west), 180), _degrees(lat, ("N", "S").index(north_south), 90)


def _degrees(degrees_and_minutes: str, is_negative: int, most: int) -> float:
    whole, minutes = divmod(float(degrees_and_minutes), 100)
    degrees = whole + minutes / 60
    if not (minutes <= 60 and 0 <= degrees <= most):
        raise ValueError(degrees_and_minutes)
    return -degrees if is_negative else degrees


def _speed_m_s(knots: str) -> float | None:
    return positive(float(knots or 0) * KNOT_M_S, 50)
