"""What the main process and a worker say to each other. Times are on their monotonic clock."""

from __future__ import annotations

import struct
from collections.abc import Iterator

import msgspec

from edge.service.config import Config

_LENGTH = struct.Struct("<I")


class Message(msgspec.Struct, tag=True):
    pass


class Order(Message):
    """The first that a worker gets. It holds passwords, and so is not on the command line."""

    config: Config
    name: str
    base: str
    """The folder from which the settings' paths count."""


class Recall(Message):
    key: str


class Recalled(Message):
    value: str | None


class Loaded(Message):
    refusal: str | None = None
    """What is wrong with the keys of the settings. No retry can mend that."""


class Pulse(Message):
    """Comes from the measuring loop itself, so it stops when that hangs."""

    items: int
    """Pings or frames since the last one."""
    dropped: int
    heard_s: float


class Health(Message):
    fault: str | None
    heard_s: float


class Holding(Message):
    """What to blame if the worker dies now."""

    content: str | None = None
    name: str = ""
    step: int = 0


class Result(msgspec.Struct):
    record: str
    findings: int
    picture: bytes | None


class Commit(Message):
    """Is journalled whole or not at all."""

    results: list[Result] = []
    progress: dict[str, str] = {}
    events: list[str] = []


class Preview(Message):
    jpeg: bytes


class Place(msgspec.Struct, omit_defaults=True):
    """How far a sonar recording has been measured. A restart measures the line in hand again."""

    take: int = 0
    """In a spool, the number of the file. All before it are done."""
    byte: int = 0
    ping: int = 0
    frame: int = 0
    """These three are where the line in hand starts."""
    next_frame: int = 0
    first_time: str | None = None
    size: int = -1
    """Of the file, when its last line ended."""


SPOOL = "spool"
"""The key of a stream's `Place`."""


def aside_key(content: str) -> str:
    return f"aside:{content}"


Report = Recall | Loaded | Pulse | Health | Holding | Commit | Preview
_DECODER = msgspec.msgpack.Decoder(Report | Order | Recalled)


def pack(message: Message) -> bytes:
    body = msgspec.msgpack.encode(message)
    return _LENGTH.pack(len(body)) + body


def unpack(buffer: bytearray) -> Iterator[Message]:
    """Take the whole messages out of the buffer."""
    while len(buffer) >= _LENGTH.size and len(buffer) >= (
        end := _LENGTH.size + _LENGTH.unpack_from(buffer)[0]
    ):
        message = _DECODER.decode(buffer[_LENGTH.size : end])
        del buffer[:end]
        yield message
