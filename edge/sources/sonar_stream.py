"""Records a sonar's TCP stream into a spool, with the navigation that arrives meanwhile."""

from __future__ import annotations

import socket
import threading
import time
from collections import deque
from typing import Protocol

from edge.errors import InputError
from edge.sources.nmea import Reading, parse_sentence
from edge.sources.packets import ByteWindow
from edge.sources.pieces import Piece, Pieces
from edge.sources.ports import Address, Port, receiver
from edge.sources.spool import Spool, Take

_RETRY_S = 0.5
_CONNECT_S = 2.0
_POLL_S = 0.2
_SENTENCE_LIFE_S = 1.0
_PACKETS_BEFORE_A_PING = 64


class Listener(Protocol):
    """Is told how the stream is doing."""

    stopping: threading.Event

    def heard(self) -> None: ...

    def fail(self, fault: str) -> None: ...

    def tell(self, news: str) -> None: ...


class Navigation(threading.Thread):
    """Gathers the NMEA sentences that hold a position, heading or speed."""

    def __init__(self, port: Port, stall_s: float, listener: Listener) -> None:
        super().__init__(name="edge-navigation", daemon=True)
        self._port, self._stall_s, self._listener = port, stall_s, listener
        self._sentences: deque[tuple[float, bytes]] = deque(maxlen=64)
        self._fault: str | None = None

    def run(self) -> None:
        while True:
            try:
                self._receive()
            except OSError as error:
                self._report(error.strerror or str(error))
                time.sleep(_RETRY_S)

    def _receive(self) -> None:
        heard_s = time.monotonic()
        with receiver(self._port) as read_lines:
            while True:
                for line in read_lines():
                    sentence = line[max(line.find(b"$"), 0) :].strip()
                    if parse_sentence(sentence) != Reading():
                        heard_s = time.monotonic()
                        self._sentences.append((heard_s, sentence + b"\r\n"))
                        self._report(None)
                if time.monotonic() - heard_s > self._stall_s:
                    self._report("no usable sentence is coming")

    def _report(self, fault: str | None) -> None:
        if fault != self._fault:
            self._fault = fault
            self._listener.tell(f"navigation on {self._port}: {fault or 'it is back'}")

    def take(self) -> list[bytes]:
        """A reader dates a sentence by the ping after it, so old ones are left out."""
        arrived = [self._sentences.popleft() for _ in range(len(self._sentences))]
        return [sentence for at_s, sentence in arrived if time.monotonic() - at_s < _SENTENCE_LIFE_S]


class _Connection:
    """Ends when no ping has come for a while, whatever else is being sent."""

    def __init__(self, channel: socket.socket, stall_s: float, stopping: threading.Event) -> None:
        self._channel, self._stall_s, self._stopping = channel, stall_s, stopping
        channel.settimeout(_POLL_S)
        self.fault = ""
        self.pinged()

    def pinged(self) -> None:
        self._pinged_s, self._received_s = time.monotonic(), 0.0

    def read(self, size: int, /) -> bytes:
        while not self._stopping.is_set():
            if time.monotonic() - self._pinged_s > self._stall_s:
                is_sending = self._received_s > self._pinged_s
                self.fault = "what it sends are no XTF or JSF pings" if is_sending else "no pings are coming"
                break
            try:
                data = self._channel.recv(size)
            except TimeoutError:
                continue
            except OSError:
                data = b""
            self._received_s, self.fault = time.monotonic(), "it closed the connection"
            return data
        return b""


class Recorder:
    """Each connection is a line of its own, and so is each `file_bytes` of a long one."""

    def __init__(
        self,
        address: Address,
        spool: Spool,
        navigation: Navigation | None,
        listener: Listener,
        *,
        stall_s: float,
        file_bytes: int,
    ) -> None:
        self._address, self._spool, self._navigation, self._listener = address, spool, navigation, listener
        self._stall_s, self._file_bytes = stall_s, file_bytes
        self._take: Take | None = None

    def run(self) -> None:
        """Connect again and again, until the listener is stopping."""
        stopping = self._listener.stopping
        while not stopping.is_set():
            try:
                with socket.create_connection(self._address, _CONNECT_S) as channel:
                    connection = _Connection(channel, self._stall_s, stopping)
                    self._record(connection)
                    fault = connection.fault
            except InputError as error:
                fault = str(error)
            except OSError as error:
                fault = error.strerror or "it does not answer"
            finally:
                self._end_take()
            if not stopping.is_set():
                self._listener.fail(f"{self._address}: {fault}")
                stopping.wait(_RETRY_S)

    def _record(self, connection: _Connection) -> None:
        pieces = Pieces(ByteWindow(connection, is_live=True), "")
        before: deque[bytes] = deque(maxlen=_PACKETS_BEFORE_A_PING)
        previous = Piece(b"")
        for piece in pieces:
            if not piece.is_echo:
                (self._take.write if self._take else before.append)(bytes(piece.data))
                continue
            # JSF sends a ping's two sides apart, and they belong in one file.
            is_new_ping = piece.time_s is None or piece.time_s != previous.time_s
            if self._take and self._take.size >= self._file_bytes and is_new_ping:
                self._end_take()
            while self._spool.is_choked(self._take is None):
                self._listener.fail("measuring has fallen behind the sonar")
                if self._listener.stopping.wait(_POLL_S):
                    return
            self._listener.heard()
            self._write(pieces, before, piece)
            previous = piece
            connection.pinged()

    def _write(self, pieces: Pieces, before: deque[bytes], echo: Piece) -> None:
        parts = [*map(pieces.carrying, self._navigation.take() if self._navigation else ()), echo.data]
        if self._take is None:
            self._take, parts = self._spool.begin(pieces.suffix), [pieces.header, *before, *parts]
            before.clear()
        was_spilling = self._take.is_spilling
        self._take.write(b"".join(parts))
        if self._take.is_spilling and not was_spilling:
            self._listener.tell(f"no room for the rest of {self._take.path}: its pings are only measured")

    def _end_take(self) -> None:
        if self._take:
            self._take.end()
        self._take = None
