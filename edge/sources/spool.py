"""Numbered recordings that one thread writes as pings arrive, and another reads at its own pace."""

from __future__ import annotations

import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_MOST_SPILLED_BYTES = 16 << 20
_MOST_UNREAD_FILES = 4
_WAIT_S = 0.2


def spooled_files(folder: Path) -> list[Path]:
    """Oldest first. They are numbered, not dated, since a board's clock may step."""
    return sorted(folder.glob("[0-9]" * 8 + ".???"))


class Take:
    """One survey line. What the disk has no room for waits in memory, so that measuring goes on."""

    def __init__(self, path: Path, on_read: Callable[[], None], keep_free: int | None = None) -> None:
        """Without `keep_free` the file is left from an earlier run."""
        self.path, self.number, self.size = path, int(path.stem), 0
        self._on_read, self._keep_free = on_read, keep_free or 0
        self._news = threading.Condition()
        self._spilled: deque[bytes] = deque()
        self._read = self._stored = self.spilled_bytes = 0
        self._room_checked_s = 0.0
        self._descriptor: int | None = None
        self._is_whole = keep_free is None
        self.is_spilling = False
        with suppress(OSError):
            flags = os.O_RDONLY if self._is_whole else os.O_RDWR | os.O_CREAT | os.O_EXCL
            self._descriptor = os.open(path, flags, 0o644)
            self._stored = os.fstat(self._descriptor).st_size

    def write(self, data: bytes) -> None:
        self.is_spilling = self.is_spilling or not self._store(data)
        with self._news:
            self.size += len(data)
            if self.is_spilling:
                self._spilled.append(data)
                self.spilled_bytes += len(data)
            else:
                self._stored = self.size
            self._news.notify()

    def _store(self, data: bytes) -> bool:
        try:
            if time.monotonic() - self._room_checked_s > 1:
                self._room_checked_s = time.monotonic()
                if shutil.disk_usage(self.path.parent).free < self._keep_free:
                    return False
            return self._descriptor is not None and os.write(self._descriptor, data) == len(data)
        except OSError:
            return False

    def end(self) -> None:
        with self._news:
            self._is_whole = True
            self._news.notify()

    def read(self, size: int, /) -> bytes:
        while True:
            self._on_read()
            with self._news:
                if self._descriptor is not None and self._read < self._stored:
                    data = os.pread(self._descriptor, min(size, self._stored - self._read), self._read)
                    self._read += len(data)
                    return data
                if self._spilled:
                    self.spilled_bytes -= len(self._spilled[0])
                    return self._spilled.popleft()
                if self._is_whole:
                    return b""
                self._news.wait(_WAIT_S)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)


class Spool:
    """`takes` are those still to be read, from number `first` on. The reader removes each when it is done."""

    def __init__(self, folder: Path, first: int, keep_free: int, on_read: Callable[[], None]) -> None:
        self._folder, self._keep_free, self._on_read = folder, keep_free, on_read
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        self.takes = deque(Take(path, on_read) for path in spooled_files(folder) if int(path.stem) >= first)
        self._next = self.takes[-1].number + 1 if self.takes else first

    def begin(self, suffix: str) -> Take:
        take = Take(self._folder / f"{self._next:08d}{suffix}", self._on_read, self._keep_free)
        self._next += 1
        self.takes.append(take)
        return take

    def is_choked(self, is_beginning: bool) -> bool:
        """The reader is so far behind that no more may be taken in."""
        takes = list(self.takes)
        too_many = is_beginning and len(takes) >= _MOST_UNREAD_FILES
        return too_many or sum(take.spilled_bytes for take in takes) > _MOST_SPILLED_BYTES

    def sync(self) -> None:
        for take in list(self.takes):
            with suppress(OSError), take.path.open("rb") as file:
                os.fdatasync(file.fileno())
