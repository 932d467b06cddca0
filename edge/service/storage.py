"""Keeps the journal's folder within its quota, and the disk from filling."""

from __future__ import annotations

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from edge.service.config import MEGABYTE, Config
from edge.service.messages import SPOOL, Place
from edge.sinks.journal import SERVICE, Entry, Journal
from edge.sources.spool import spooled_files

RESERVE = "reserve"
"""A file that only holds space, and is deleted when the journal finds none."""
_RESERVE_BYTES = 16 * MEGABYTE
_WORKING_SHARE = 0.95
_MOST_DELETIONS = 1000
_MOST_WAITING_PICTURES = 64
_RETRY_S = 1.0
_REMIND_S = 3600.0


def picture_path(state: Path, seq: int) -> Path:
    return state / "pictures" / f"{seq // 1000:07d}" / f"{seq:010d}.jpg"


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


class Storage:
    """Pictures give way first, then measured spool files. Results give way only to the quota."""

    def __init__(self, config: Config, journal: Journal, tell: Callable[[str, str], None]) -> None:
        self._config, self._journal, self._tell = config, journal, tell
        self._reserve = config.state / RESERVE
        self._reserve_bytes = min(_RESERVE_BYTES, config.journal.quota_mb * MEGABYTE // 10)
        self._room = int(config.journal.quota_mb * MEGABYTE * _WORKING_SHARE) - self._reserve_bytes
        self._picture_bytes = sum(map(_size, self._pictures()))
        self._waiting: list[tuple[Entry, bytes]] = []
        self._told_s: dict[str, float] = {}
        self._retry_s = 0.0
        self._is_low = False
        self.free_bytes = self.lost_records = self._trimmed_findings = 0
        self.fault: str | None = None

    def _pictures(self) -> Iterator[Path]:
        """Oldest first."""
        for folder in sorted((self._config.state / "pictures").glob("*/")):
            yield from sorted(folder.glob("*.jpg"))

    def _remind(self, topic: str, text: str) -> bool:
        is_due = time.monotonic() - self._told_s.get(topic, -_REMIND_S) >= _REMIND_S
        if is_due:
            self._told_s[topic] = time.monotonic()
            self._tell(SERVICE, text)
        return is_due

    def offer_picture(self, entry: Entry, jpeg: bytes) -> None:
        """It is written once the entry is."""
        if not self._is_low and (not self.fault or len(self._waiting) < _MOST_WAITING_PICTURES):
            self._waiting.append((entry, jpeg))

    def commit(self) -> None:
        if time.monotonic() < self._retry_s:
            return
        try:
            self._commit_or_make_room()
        except sqlite3.Error as error:
            if not self.fault:
                self._tell(SERVICE, f"the journal cannot be written ({error}): results wait in memory")
            self.fault, self._retry_s = str(error), time.monotonic() + _RETRY_S
            return
        if self.fault:
            self._tell(SERVICE, f"the journal is written again; {self.lost_records} records found no room")
        self.fault, self.lost_records = None, 0
        waiting, self._waiting = self._waiting, []
        for entry, jpeg in waiting:
            path = picture_path(self._config.state, entry.seq)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                self._picture_bytes += path.write_bytes(jpeg)
            except OSError:
                with suppress(OSError):
                    path.unlink()

    def _commit_or_make_room(self) -> None:
        try:
            self._journal.commit()
        except sqlite3.OperationalError:
            with suppress(OSError):
                self._reserve.unlink()
            self._journal.commit()

    def tidy(self) -> None:
        with suppress(OSError, sqlite3.Error):  # A disk that cannot be tidied shows at the next commit.
            self._tidy()

    def _tidy(self) -> None:
        spool_bytes, measured = self._bound_spools()
        self.free_bytes = shutil.disk_usage(self._config.state).free
        lacking = self._config.journal.keep_free_mb * MEGABYTE - self.free_bytes
        excess = self._journal.size + self._picture_bytes + spool_bytes - self._room
        wanted = max(lacking, excess)
        freed = self._delete(islice(self._pictures(), _MOST_DELETIONS), wanted, "pictures")
        self._picture_bytes = max(self._picture_bytes - freed, 0)
        if freed < wanted and next(self._pictures(), None) is None:
            self._picture_bytes = 0
            freed += self._delete(iter(measured), wanted - freed, "spool files")
            if freed < excess:
                self._trim(self._journal.size - (excess - freed))
        is_low = freed < lacking
        if is_low and not self._is_low:
            self._remind(
                "low", f"only {self.free_bytes // MEGABYTE} MB of the disk are free: no pictures are kept"
            )
        self._is_low = is_low
        if not self._reserve.exists() and self.free_bytes > 2 * self._reserve_bytes:
            with self._reserve.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, self._reserve_bytes)

    def _bound_spools(self) -> tuple[int, list[Path]]:
        """Return the bytes that stay, and the files among them that are measured."""
        config, total, measured = self._config, 0, []
        for folder in (config.state / "spool").glob("*/"):
            place = msgspec.json.decode(self._journal.recall(folder.name, SPOOL) or "{}", type=Place)
            sizes = {path: _size(path) for path in spooled_files(folder)}
            size = sum(sizes.values())
            for path in (path for path in sizes if int(path.stem) < place.take):
                if size > config.spool_bytes - config.spool_file_bytes:
                    path.unlink()
                    size -= sizes[path]
                else:
                    measured.append(path)
            total += size
        return total, sorted(measured, key=lambda path: path.name)

    def _delete(self, oldest: Iterator[Path], wanted: int, kind: str) -> int:
        freed = 0
        while freed < wanted and (path := next(oldest, None)):
            freed += _size(path)
            path.unlink()
            if kind == "pictures":
                with suppress(OSError):
                    path.parent.rmdir()
        if freed:
            self._remind(kind, f"the quota or the disk is full: the oldest {kind} are being deleted")
        return freed

    def _trim(self, size: int) -> None:
        for _ in range(20):
            if self._journal.size > size:
                self._trimmed_findings += self._journal.trim()
        lost = self._trimmed_findings
        text = (
            f"the journal has reached its quota: its oldest entries are being deleted, with {lost} findings"
        )
        if self._remind(f"trim {bool(lost)}", text):
            self._trimmed_findings = 0
