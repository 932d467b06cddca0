"""Navigation that a recording logs beside its pings."""

from __future__ import annotations

from typing import Any

from edge.records import Ping
from edge.sources.nmea import parse_sentence
from edge.sources.traces import set_position

_MESSAGE_LIFE_S = 5.0
_LONGEST_SENTENCE = 256


class Sensors:
    """The latest readings of the navigation messages, which fill what a ping's own header lacks."""

    def __init__(self) -> None:
        self._fresh: dict[str, Any] = {}
        self._held: dict[str, tuple[Any, float]] = {}

    def keep_sentence(self, text: bytearray) -> None:
        self.keep(**parse_sentence(bytes(text[:_LONGEST_SENTENCE]))._asdict())

    def keep(self, **readings: Any) -> None:
        self._fresh.update((name, value) for name, value in readings.items() if value is not None)

    def fill(self, ping: Ping) -> None:
        # Readings age by the pings' clock: the messages may be stamped by another computer's.
        now_s = ping.time_s or 0.0
        for name, value in self._fresh.items():
            self._held[name] = (value, now_s)
        self._fresh.clear()
        for name, (value, read_s) in self._held.items():
            if abs(now_s - read_s) > _MESSAGE_LIFE_S:
                continue
            if name == "lon_lat":
                if ping.lat is None and ping.grid_m is None:
                    set_position(ping, value[0], value[1], in_degrees=True)
            elif getattr(ping, name) is None:
                setattr(ping, name, value)
