"""Sends each finding that has a position to a chart plotter, as an NMEA TLL sentence."""

from __future__ import annotations

from functools import reduce
from operator import xor
from pathlib import Path

import msgspec

from edge.sinks.delivery import Delivered, Delivery
from edge.sinks.journal import JournalReader
from edge.sources.ports import Port, sender

_MINUTE_PARTS = 100_000


class Target(msgspec.Struct):
    lat: float | None = None
    lon: float | None = None
    time: str | None = None


class _Targets(msgspec.Struct):
    findings: list[Target]


def tll_sentence(number: int, name: str, lat: float, lon: float, time: str | None) -> bytes:
    """The sentence has room for only 100 numbers, so `name` tells targets apart."""
    clock = time[11:22].replace(":", "") if time else ""
    body = (
        f"IITLL,{number % 100:02d},{_angle(lat, 2, 'NS')},{_angle(lon, 3, 'EW')},{name},{clock},T,".encode()
    )
    return b"$%s*%02X\r\n" % (body, reduce(xor, body))


def _angle(degrees: float, digits: int, hemispheres: str) -> str:
    whole, parts = divmod(round(abs(degrees) * 60 * _MINUTE_PARTS), 60 * _MINUTE_PARTS)
    return f"{whole:0{digits}d}{parts / _MINUTE_PARTS:08.5f},{hemispheres[degrees < 0]}"


class TllDelivery(Delivery):
    def __init__(self, folder: Path, delivered: Delivered, port: Port) -> None:
        super().__init__("tll", folder, delivered)
        self._port = port

    def _deliver(self, journal: JournalReader) -> None:
        with sender(self._port) as send:
            while True:
                is_leaving = self._leaving.is_set()
                for entry in journal.entries(self.delivered.seq):
                    count = self.delivered.messages
                    targets = (
                        msgspec.json.decode(entry.body, type=_Targets).findings if entry.findings else []
                    )
                    for place, target in enumerate(targets, 1):
                        if target.lat is not None and target.lon is not None:
                            count += 1
                            send(
                                tll_sentence(
                                    count, f"{entry.seq}-{place}", target.lat, target.lon, target.time
                                )
                            )
                    self.delivered = Delivered(entry.seq, count)
                self.fault = None
                if is_leaving:
                    return
                self._wait()
