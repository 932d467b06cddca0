"""Builds small XTF and JSF recordings for tests, sharing no layout with the readers.

XTF comes from pyxtf's packet classes; JSF from the byte offsets of EdgeTech's specification.
"""

import struct
from io import BytesIO

import numpy as np
from pyxtf import XTFFileHeader, XTFPingChanHeader, XTFPingHeader

from edge.sources.recordings import read_stream


def echo(count=200, seed=0, bottom=0.2, peak=200):
    """One side from nadir: transmit pulse, quiet water, then a seabed that fades with range."""
    ranges = (np.arange(count) + 0.5) / count
    level = np.where(ranges < bottom, 0.03, np.sqrt(bottom / ranges))
    level[:2] = 1
    return np.rint(peak * level * np.random.default_rng(seed).uniform(0.5, 1, count)).astype(np.uint16)


def read_bytes(data, name="line", **options):
    return list(read_stream(BytesIO(data), name, **options))


def _with(structure, fields):
    for name, value in fields.items():
        getattr(structure, name)  # A misspelt field would otherwise be set in silence.
        setattr(structure, name, value)
    return structure


def xtf_header(channels=({}, {}), **fields):
    header = _with(XTFFileHeader(), {"NavUnits": 3, "NumberOfSonarChannels": len(channels), **fields})
    records = b""
    for index, channel in enumerate(channels):
        usual = {"TypeOfChannel": 1 + index % 2, "BytesPerSample": 2, "UniPolar": 1, "Reserved": 0}
        records += bytes(_with(type(header.ChanInfo[0])(), {**usual, **channel}))
    return (bytes(header)[:256] + records).ljust(1024 if len(channels) <= 6 else 2048, b"\0")


def xtf_ping(traces, channels=None, **fields):
    """`traces` are written as they are, so the usual port trace must be given far range first."""
    body = b""
    for index, samples in enumerate(traces):
        usual = {"ChannelNumber": index, "SlantRange": 30, "NumSamples": len(samples)}
        body += bytes(_with(XTFPingChanHeader(), {**usual, **(channels[index] if channels else {})}))
        body += samples.tobytes()
    usual = {"HeaderType": 0, "NumChansToFollow": len(traces), "NumBytesThisRecord": 256 + len(body)}
    return bytes(_with(XTFPingHeader(), {**usual, **fields})) + body


def usual_xtf_ping(number=0, **fields):
    return xtf_ping([echo(seed=number)[::-1], echo(seed=1000 + number)], PingNumber=number, **fields)


def jsf_message(kind, body, subsystem=0, channel=0):
    return struct.pack("<HBBHBBBBHI", 0x1601, 13, 0, kind, 2, subsystem, channel, 0, 0, len(body)) + body


def packed(size, *fields):
    """`size` bytes with each (offset, format, value) set."""
    body = bytearray(size)
    for offset, code, value in fields:
        struct.pack_into("<" + code, body, offset, value)
    return bytes(body)


_JSF_FIELDS = {
    "seconds": (0, "i"), "window": (4, "I"), "number": (8, "I"), "high_bits": (16, "H"),
    "validity": (30, "H"), "format": (34, "h"), "aft_cm": (36, "h"), "starboard_cm": (38, "h"),
    "x": (80, "i"), "y": (84, "i"), "units": (88, "h"), "count": (114, "H"), "interval_ns": (116, "I"),
    "pulse_start": (126, "H"), "pulse_end": (128, "H"), "depth_mm": (136, "i"), "altitude_mm": (144, "i"),
    "sound_speed": (148, "f"), "year": (156, "h"), "day": (158, "h"), "weight": (168, "h"),
    "heading": (172, "H"), "pitch": (174, "h"), "roll": (176, "h"), "speed": (194, "h"),
    "today_ms": (200, "I"), "layback": (228, "f"),
}  # fmt: skip


def jsf_trace(samples, channel, subsystem=20, khz=400, **fields):
    dahz, count = khz * 100, len(samples)
    usual = {
        "count": count & 0xFFFF,
        "high_bits": (dahz >> 16) * 0x11 | count >> 16 << 8,
        "pulse_start": dahz & 0xFFFF,
        "pulse_end": dahz & 0xFFFF,
        "interval_ns": 200_000,
    }
    header = packed(240, *((*_JSF_FIELDS[name], value) for name, value in {**usual, **fields}.items()))
    return jsf_message(80, header + samples.tobytes(), subsystem, channel)


def usual_jsf_ping(number=0, **fields):
    port, starboard = echo(seed=number), echo(seed=1000 + number)
    return jsf_trace(port, 0, number=number, **fields) + jsf_trace(starboard, 1, number=number, **fields)
