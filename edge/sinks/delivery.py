"""What the outputs share: each reads the journal on a thread of its own, so none can hold up measuring."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path

import msgspec

from edge.errors import EdgeError
from edge.sinks.journal import JournalReader

_RETRY_S = 1.0


class Delivered(msgspec.Struct, frozen=True):
    seq: int = 0
    """Of the last entry that is done with."""
    messages: int = 0


class Delivery(threading.Thread, ABC):
    def __init__(self, name: str, folder: Path, delivered: Delivered) -> None:
        super().__init__(name=name, daemon=True)
        self._folder, self.delivered = folder, delivered
        self.fault: str | None = None
        self._news, self._leaving = threading.Event(), threading.Event()

    @abstractmethod
    def _deliver(self, journal: JournalReader) -> None:
        """Connect and send. Return only when leaving, with everything sent."""

    def run(self) -> None:
        while True:
            try:
                with closing(JournalReader(self._folder)) as journal:
                    return self._deliver(journal)
            except (OSError, UnicodeError, EdgeError) as error:
                self.fault = getattr(error, "strerror", None) or str(error)
            if self._leaving.wait(_RETRY_S):
                return

    def wake(self) -> None:
        self._news.set()

    def leave(self) -> None:
        self._leaving.set()
        self._news.set()

    def _wait(self, seconds: float | None = None) -> None:
        self._news.wait(seconds)
        self._news.clear()
