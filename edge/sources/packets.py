"""Splits a byte stream into length-prefixed packets, and finds its way back after damage."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

MAX_PACKET_BYTES = 16 << 20
_READ_BYTES = 256 << 10


class Note(NamedTuple):
    """Something that a reader has to say at this point of the stream."""

    text: str
    data_lost: bool = True


class Framing(NamedTuple):
    """How a format marks its packets. Both functions take a buffer and where a header starts in it."""

    magic: bytes
    header_bytes: int
    packet_bytes: Callable[[bytearray, int], int]
    is_ping: Callable[[bytearray, int], bool]
    """True only for a header that echo samples would not form by chance."""


class Readable(Protocol):
    def read(self, size: int, /) -> bytes:
        """At most `size` bytes, and none only at the end."""


class ByteWindow:
    """The unread part of a stream. It never seeks, so pipes and sockets serve as well as files."""

    def __init__(self, stream: Readable, is_live: bool = False) -> None:
        self._stream, self.is_live = stream, is_live
        self.has_ended = False
        self.data = bytearray()
        self.position = 0
        self.whole_until = 0
        """Where the last whole packet ended."""

    def holds(self, count: int) -> bool:
        """Read until `data` has `count` bytes. False if the stream ends first."""
        while len(self.data) < count and not self.has_ended:
            more = self._stream.read(_READ_BYTES)
            self.has_ended = not more
            self.data += more
        return len(self.data) >= count

    def drop(self, count: int) -> None:
        del self.data[:count]
        self.position += count


def split_packets(window: ByteWindow, framing: Framing) -> Iterator[tuple[int, bytearray] | Note]:
    """Yield each whole packet with its place in the stream, and a note for each stretch between them."""
    data = window.data
    lost_from = window.whole_until = window.position
    while window.holds(1):
        length = _length_at(window, framing, 0)
        # A packet that lost its tail has swallowed the start of the next one.
        if length and (
            _is_followed(window, framing, length)
            or (window.holds(length) and _find_packet(window, framing, length) == length)
        ):
            if lost_from < window.position:
                yield Note(f"skipped {window.position - lost_from:,} damaged bytes at byte {lost_from:,}")
            yield window.position, data[:length]
            window.drop(length)
            lost_from = window.whole_until = window.position
        else:
            window.drop(_find_packet(window, framing, min(len(data), _READ_BYTES)))
    if lost_from < window.position:
        yield Note(
            f"the recording is cut or damaged: its last {window.position - lost_from:,} bytes are lost"
        )


def _length_at(window: ByteWindow, framing: Framing, start: int) -> int:
    """The length of the packet that starts here, or 0 if none can."""
    if not (window.holds(start + framing.header_bytes) and window.data.startswith(framing.magic, start)):
        return 0
    length = framing.packet_bytes(window.data, start)
    return length if framing.header_bytes <= length <= MAX_PACKET_BYTES else 0


def _is_followed(window: ByteWindow, framing: Framing, end: int) -> bool:
    """Whether another packet, or the end of the stream, comes exactly here."""
    if window.is_live and window.holds(end) and len(window.data) == end:
        return True  # The next may be long in coming.
    if window.holds(end + len(framing.magic)):
        return window.data.startswith(framing.magic, end)
    return len(window.data) == end


def _find_packet(window: ByteWindow, framing: Framing, limit: int) -> int:
    """Where the first convincing packet after byte 0 starts, or `limit` if none does before it."""
    window.holds(limit + 1)
    start = 0
    while (start := window.data.find(framing.magic, start + 1, limit + 1)) >= 0:
        length = _length_at(window, framing, start)
        if length and (framing.is_ping(window.data, start) or _is_followed(window, framing, start + length)):
            return start
    return limit
