"""Keeps account of the time in which a live source was not watched."""

from __future__ import annotations

import time
from pathlib import Path

import msgspec

from edge.sinks.journal import Journal
from edge.times import utc

_KEY = "watched"
_SAVE_EVERY_S = 5.0


class _Moment(msgspec.Struct):
    boot: str
    monotonic_s: float
    time_s: float


class Gaps:
    def __init__(self, journal: Journal, name: str) -> None:
        self._journal, self._name = journal, name
        self._boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        self._watched = msgspec.json.decode(journal.recall(name, _KEY) or "null", type=_Moment | None)
        self._saved_s = 0.0
        self._reason: str | None = "the service was not running"

    def _moment(self, monotonic_s: float) -> _Moment:
        return _Moment(self._boot, monotonic_s, time.time() - (time.monotonic() - monotonic_s))

    def watched_until(self, monotonic_s: float) -> None:
        """After a power cut the gap starts at the last moment saved, so it errs on the long side."""
        if self._reason is None and self._watched and monotonic_s > self._watched.monotonic_s:
            self._watched = self._moment(monotonic_s)
            if monotonic_s - self._saved_s > _SAVE_EVERY_S:
                self._save()

    def _save(self) -> None:
        self._journal.remember(self._name, _KEY, msgspec.json.encode(self._watched).decode())
        self._saved_s = time.monotonic()

    def begin(self, reason: str) -> None:
        if self._reason is None:
            self._reason = reason
            self._save()

    def end(self, monotonic_s: float) -> None:
        start, now = self._watched, self._moment(monotonic_s)
        if start:
            span_s = (
                now.monotonic_s - start.monotonic_s if start.boot == now.boot else now.time_s - start.time_s
            )
            gap = {
                "from": utc(start.time_s),
                "to": utc(now.time_s),
                "duration_s": round(span_s, 3) if span_s >= 0 else None,
                "reason": self._reason,
            }
            self._journal.add(self._name, "gap", msgspec.json.encode(gap).decode())
        self._watched, self._reason = now, None
        self._save()
