"""Watches a live camera, and opens it again whenever it stalls or fails."""

from __future__ import annotations

import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress

from edge.errors import InputError
from edge.records import Frame
from edge.service.link import Link
from edge.service.messages import Commit
from edge.service.optics import Optics
from edge.sources.frames import Reading, Source, find_sources

QUIET_S = 10.0
"""While nothing is seen and nothing changes, one record in this time is journalled."""
_POLL_S = 0.2
_RETRY_S = 0.5
_OPENING_S = 15.0
_MOST_STUCK_READERS = 8


class _Reader(threading.Thread):
    """OpenCV cannot be interrupted and is slow to time out, so a stalled reader is left to end by itself."""

    def __init__(self, source: Source) -> None:
        super().__init__(name="edge-reader", daemon=True)
        self._source = source
        self.handed: queue.Queue[Frame | InputError] = queue.Queue(1)
        self.is_wanted = True

    def run(self) -> None:
        try:
            with closing(self._source.frames()) as frames:
                for frame in frames:
                    if not self._hand(frame):
                        return
            raise InputError(f"{self._source}: it closed")
        except InputError as error:
            self._hand(error)

    def _hand(self, item: Frame | InputError) -> bool:
        while self.is_wanted:
            with suppress(queue.Full):
                self.handed.put(item, timeout=_POLL_S)
                return True
        return False


def _frames(reader: _Reader, source: Source, link: Link, arrivals: deque[float]) -> Iterator[Frame]:
    is_open, waited_from_s = False, time.monotonic()
    while not link.stopping.is_set():
        link.beat()
        try:
            item = reader.handed.get(timeout=_POLL_S)
        except queue.Empty:
            waited_s = time.monotonic() - waited_from_s
            if waited_s > link.source.stall_s:
                stall = InputError(f"{source}: no frames are coming")
                # A pipe is the same one when its writer is back, and a second reader would split its frames.
                if not link.source.raw and (is_open or waited_s > _OPENING_S):
                    raise stall from None
                link.fail(str(stall))
            continue
        if isinstance(item, InputError):
            raise item
        arrivals.append(now_s := time.monotonic())
        link.heard(arrivals[0] if now_s - arrivals[0] < link.source.stall_s else now_s)
        yield item
        is_open, waited_from_s = True, time.monotonic()


def watch_camera(optics: Optics, link: Link) -> None:
    (source,) = find_sources([link.source.camera or ""], Reading(raw=link.source.raw, live=True))
    readers: list[_Reader] = []
    while True:
        readers = [reader for reader in readers if reader.is_alive()]
        if len(readers) > _MOST_STUCK_READERS:
            raise SystemExit(f"{source}: the camera's driver does not let go")
        readers.append(reader := _Reader(source))
        reader.start()
        try:
            _journal(optics, link, reader, source)
        except InputError as error:
            link.fail(str(error))
        finally:
            reader.is_wanted = False
        link.rest(_RETRY_S)


def _journal(optics: Optics, link: Link, reader: _Reader, source: Source) -> None:
    arrivals: deque[float] = deque()  # Of the frames whose records the instrument still holds.
    journalled_s, last_state = 0.0, None
    for record, ready in optics.follow(_frames(reader, source, link, arrivals), source.name):
        arrived_s = arrivals.popleft()
        state = (record.status, len(record.warnings), bool(record.findings))
        if (
            link.source.every_frame
            or record.findings
            or state != last_state
            or arrived_s - journalled_s > QUIET_S
        ):
            link.send(Commit([ready()]))
            journalled_s, last_state = arrived_s, state
