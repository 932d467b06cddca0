"""A worker's side of its connection to the main process."""

from __future__ import annotations

import queue
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from edge.service.messages import (
    Commit,
    Health,
    Holding,
    Message,
    Order,
    Preview,
    Pulse,
    Recall,
    Recalled,
    aside_key,
    pack,
    unpack,
)

_PULSE_S = 0.2
_PREVIEW_S = 1.0


class Stopped(Exception):
    """The service is stopping, and what is in hand can be taken up again later."""


class Link:
    """The main process asks a worker to stop by closing its sending half."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel, self._lock = channel, threading.Lock()
        self._inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self.stopping = threading.Event()
        self.items = self.dropped = 0
        self._heard_s = self._pulsed_s = self._shown_s = 0.0
        self._fault: str | None = ""
        self._told, self._holding = "", Holding()
        threading.Thread(target=self._receive, name="edge-link", daemon=True).start()
        order = self._answer()
        assert isinstance(order, Order)
        self.order, self.source = order, order.config.sources[order.name]

    def _receive(self) -> None:
        buffer = bytearray()
        with suppress(OSError):
            while data := self._channel.recv(1 << 16):
                buffer += data
                for message in unpack(buffer):
                    self._inbox.put(message)
        self.stopping.set()
        self._inbox.put(None)

    def _answer(self) -> Message:
        if self.stopping.is_set() or (message := self._inbox.get()) is None:
            raise Stopped
        return message

    def send(self, message: Message) -> None:
        with self._lock, suppress(ConnectionError):
            self._channel.sendall(pack(message))

    def beat(self, at_once: bool = False) -> None:
        if at_once or time.monotonic() - self._pulsed_s > _PULSE_S:
            self.send(Pulse(self.items, self.dropped, self._heard_s))
            self._pulsed_s, self.items, self.dropped = time.monotonic(), 0, 0

    def beat_or_stop(self) -> None:
        self.beat()
        if self.stopping.is_set():
            raise Stopped

    def rest(self, seconds: float) -> None:
        until_s = time.monotonic() + seconds
        while (left_s := until_s - time.monotonic()) > 0:
            self.stopping.wait(min(left_s, _PULSE_S))
            self.beat_or_stop()

    def heard(self, at_s: float | None = None) -> None:
        """The source works, and what it sent up to this moment is safe."""
        self._heard_s = at_s or time.monotonic()
        self._report(None)

    def fail(self, fault: str) -> None:
        self._report(fault)

    def _report(self, fault: str | None) -> None:
        if fault != self._fault:
            self._fault = fault
            self.send(Health(fault, self._heard_s))

    def tell(self, news: str) -> None:
        if news != self._told:
            self._told = news
            self.send(Commit(events=[news]))

    def hold(self, content: str | None = None, name: str = "", step: int = 0) -> None:
        if (holding := Holding(content, name, step)) != self._holding:
            self._holding = holding
            self.send(holding)

    def recall(self, key: str) -> str | None:
        """What was last committed under this key, in this run or an earlier one."""
        self.send(Recall(key))
        answer = self._answer()
        assert isinstance(answer, Recalled)
        return answer.value

    def is_set_aside(self, content: str) -> bool:
        return self.recall(aside_key(content)) is not None

    def show(self, draw: Callable[[], bytes | None], at_once: bool = False) -> None:
        """Renew the status page's picture if it is due."""
        if (at_once or time.monotonic() - self._shown_s > _PREVIEW_S) and (jpeg := draw()):
            self._shown_s = time.monotonic()
            self.send(Preview(jpeg))
