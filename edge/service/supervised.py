"""The main process's side of one source: it starts the worker, listens to it and restarts it."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from edge.errors import SettingError
from edge.service import messages
from edge.service.board import PYTHON, SAME_MODULES
from edge.service.gaps import Gaps
from edge.service.messages import Commit, Health, Holding, Loaded, Order, Preview, Pulse, Recall, Recalled
from edge.service.storage import Storage
from edge.sinks.journal import Journal

STARTING = "it is starting"
_LOADING_S = 120.0
_RESTART_DELAYS_S = (0.1, 0.5, 1.0, 2.0)
_SOUND_RUN_S = 10.0
_RATE_SPAN_S = 10.0
_ENVIRONMENT = {
    **SAME_MODULES,
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",
    "OPENCV_LOG_LEVEL": "SILENT",  # Its warnings quote a camera's address, password and all.
}


class Supervised:
    def __init__(
        self, order: Order, journal: Journal, storage: Storage, tell: Callable[[str, str], None]
    ) -> None:
        self._order, self._journal, self._storage, self._tell = order, journal, storage, tell
        self.name, self.source = order.name, order.config.sources[order.name]
        self._gaps = Gaps(journal, self.name) if self.source.is_live else None
        self.fault: str | None = STARTING
        self.preview: bytes | None = None
        self.has_tried = False
        """Its first worker has loaded, or has failed to."""
        self.counts = dict.fromkeys(("items", "dropped", "records", "findings", "restarts"), 0)
        self._history: deque[tuple[float, int]] = deque()
        self._failures, self._due_s = 0, 0.0
        self.channel: socket.socket | None = None
        self._is_stopping = False

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*PYTHON, "edge.service.worker", str(theirs.fileno()), self.name],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                cwd="/",
                env=os.environ | _ENVIRONMENT,
                start_new_session=True,  # Ctrl-C is for the main process, which stops its workers in order.
            )
        self.channel, self._buffer, self._holding = ours, bytearray(), Holding()
        self._started_s = time.monotonic()
        self._deadline_s = self._started_s + max(_LOADING_S, self.source.hang_s)
        self._send(self._order)

    def _send(self, message: messages.Message) -> None:
        if self.channel:
            with suppress(OSError):
                self.channel.sendall(messages.pack(message))

    def fileno(self) -> int:
        return self.channel.fileno() if self.channel else -1

    def tend(self) -> None:
        now_s = time.monotonic()
        if self.channel is None and now_s >= self._due_s:
            try:
                self._start()
            except OSError as error:
                self._set_fault(f"its worker cannot be started: {error.strerror}")
                self._due_s, self.has_tried = now_s + _RESTART_DELAYS_S[-1], True
        elif self.channel and now_s > self._deadline_s:
            self.end(f"its worker hung for {self.source.hang_s:g} s")

    def excuse(self) -> None:
        """It is alive, or is silent only because we are not listening."""
        if self.channel:
            self._deadline_s = time.monotonic() + self.source.hang_s

    def listen(self) -> None:
        """Call this when the channel is readable."""
        assert self.channel
        try:
            data = self.channel.recv(1 << 20)
        except ConnectionError:
            data = b""
        self._buffer += data
        for message in messages.unpack(self._buffer):
            self._take(message)
        if not data:
            self.end(None)

    def _take(self, message: messages.Message) -> None:
        match message:
            case Pulse(items, dropped, heard_s):
                self.excuse()
                self.counts["items"] += items
                self.counts["dropped"] += dropped
                if self._gaps:
                    self._gaps.watched_until(heard_s)
            case Commit():
                self._commit(message)
            case Recall(key):
                self._send(Recalled(self._journal.recall(self.name, key)))
            case Holding():
                self._holding = message
            case Health(fault, heard_s):
                self.excuse()  # The long wait for loading ends here, even before the first pulse.
                if self._gaps:
                    self._gaps.watched_until(heard_s) if fault else self._gaps.end(heard_s)
                self._set_fault(fault)
            case Preview(jpeg):
                self.preview = jpeg
            case Loaded(refusal):
                if refusal:
                    raise SettingError(refusal)
                self.has_tried = True

    def _commit(self, commit: Commit) -> None:
        for result in commit.results:
            if self._journal.is_choked and self.source.is_live:
                self._storage.lost_records += 1
                continue
            entry = self._journal.add(self.name, "record", result.record, result.findings)
            self.counts["records"] += 1
            self.counts["findings"] += result.findings
            if result.picture:
                self._storage.offer_picture(entry, result.picture)
        for text in commit.events:
            self._tell(self.name, text)
        for key, value in commit.progress.items():
            self._journal.remember(self.name, key, value)

    def _set_fault(self, fault: str | None) -> None:
        if fault and self._gaps:
            self._gaps.begin(fault)
        if fault != self.fault and not self._is_stopping:
            self._tell(self.name, fault or "it is running")
        self.fault = fault

    def ask_to_stop(self) -> None:
        self._is_stopping = True
        if self.channel:
            with suppress(OSError):
                self.channel.shutdown(socket.SHUT_WR)

    def end(self, reason: str | None) -> None:
        """Be rid of the worker. Without a reason, it has closed its end."""
        if self.channel:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0 if reason else 0.5)
            status = self._process.poll()
            self._process.kill()  # No waiting for it: one that is stuck in a driver may never go.
            self.channel.close()
            self.channel, self.has_tried = None, True
            if status is not None and status < 0:
                reason = f"its worker died: {signal.strsignal(-status)}"
        self._set_fault(reason := reason or "its worker died")
        if not self._is_stopping:
            self._blame()
            self.counts["restarts"] += 1
            self._failures = self._failures + 1 if time.monotonic() - self._started_s < _SOUND_RUN_S else 0
            self._due_s = (
                time.monotonic() + _RESTART_DELAYS_S[min(self._failures, len(_RESTART_DELAYS_S) - 1)]
            )

    def _blame(self) -> None:
        """Twice at one place in one file is no chance."""
        holding = self._holding
        if holding.content:
            key = f"crash:{holding.content}"
            if self._journal.recall(self.name, key) == str(holding.step):
                self._journal.remember(self.name, messages.aside_key(holding.content), holding.name)
                self._tell(self.name, f"{holding.name} is set aside: it has stopped the worker twice")
            self._journal.remember(self.name, key, str(holding.step))

    def state(self) -> dict[str, Any]:
        now_s, history = time.monotonic(), self._history
        history.append((now_s, self.counts["items"]))
        while now_s - history[0][0] > _RATE_SPAN_S:
            history.popleft()
        then_s, items = history[0]
        return {
            "instrument": self.source.instrument,
            "fault": self.fault,
            "pid": self._process.pid if self.channel else None,
            "items_per_s": round((self.counts["items"] - items) / (now_s - then_s), 1)
            if now_s > then_s
            else None,
            "has_preview": self.preview is not None,
            **self.counts,
        }
