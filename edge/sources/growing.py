"""Follows a sonar recording while it is being written."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import BinaryIO

from edge.sources.packets import ByteWindow
from edge.sources.pieces import Pieces
from edge.sources.watched import Sighted

_POLL_S = 0.02


class GrowingRecording:
    """Reads from byte 0, or from the packet at byte `start`, until the file has not grown for `stall_s`."""

    def __init__(
        self, file: BinaryIO, sighted: Sighted, start: int, stall_s: float, on_read: Callable[[bool], None]
    ) -> None:
        """`on_read` is told whether the file has anything new."""
        self._file, self._stall_s, self._on_read = file, stall_s, on_read
        file.seek(0)
        self._header = Pieces(ByteWindow(file), sighted.path.name).header if start else b""
        self._size = file.seek(0, 2)
        self._grew_s = time.monotonic() if sighted.has_changed() else sighted.since_s
        file.seek(start)
        self.window = ByteWindow(self, is_live=True)
        self.window.position = self.window.whole_until = start - len(self._header)

    def read(self, size: int, /) -> bytes:
        data, self._header = self._header, b""
        while not data:
            is_overdue = time.monotonic() - self._grew_s > self._stall_s
            data = self._file.read(size)
            self._on_read(bool(data))
            if self._file.tell() > self._size:
                self._size, self._grew_s = self._file.tell(), time.monotonic()
            elif not data:
                if is_overdue:
                    break
                time.sleep(_POLL_S)
        return data
