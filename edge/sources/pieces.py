"""A recording as whole packets that are not decoded, for passing it on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from edge.sources import jsf, xtf
from edge.sources.packets import ByteWindow, Note, split_packets
from edge.sources.recordings import is_xtf

_MOST_DAMAGE_BYTES = 64 << 10


class Piece(NamedTuple):
    data: bytes | bytearray
    is_echo: bool = False
    time_s: float | None = None


class Pieces:
    """`header` is XTF's file header, and empty for JSF. Damage comes as zeros, for a reader to notice."""

    def __init__(self, window: ByteWindow, name: str) -> None:
        self._window = window
        self._format = xtf if is_xtf(window, name) else jsf
        self.suffix = ".xtf" if self._format is xtf else ".jsf"
        self.header = bytes(xtf.file_header(window)) if self._format is xtf else b""

    def __iter__(self) -> Iterator[Piece]:
        expected = self._window.position
        for item in split_packets(self._window, self._format.FRAMING):
            if not isinstance(item, Note):
                position, packet = item
                if position > expected:
                    yield Piece(bytes(min(position - expected, _MOST_DAMAGE_BYTES)))
                expected = position + len(packet)
                is_echo = self._format.is_echo(packet)
                yield Piece(packet, is_echo, self._format.echo_time_s(packet) if is_echo else None)

    def carrying(self, sentence: bytes) -> bytes:
        """A packet of this format that holds an NMEA sentence."""
        packet: bytes = self._format.nmea_packet(sentence)
        return packet
