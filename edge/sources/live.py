"""Reads a live source on a thread of its own, so that a slow consumer loses frames rather than time."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

from edge.records import Frame

WAITING_FRAMES = 8
"""Enough to ride out one slow frame, such as the first of an event."""
_GOODBYE_S = 2.0


class _Reader(threading.Thread):
    def __init__(self, frames: Iterable[Frame]) -> None:
        super().__init__(name="edge-camera", daemon=True)
        self._frames = frames
        self.waiting: deque[Frame] = deque(maxlen=WAITING_FRAMES)
        self.news = threading.Condition()
        self.is_wanted, self.has_ended = True, False
        self.error: Exception | None = None

    def run(self) -> None:
        start_s = None
        try:
            for frame in self._frames:
                if not self.is_wanted:
                    break
                now_s = time.monotonic()
                start_s = start_s or now_s
                frame.elapsed_s = now_s - start_s if frame.elapsed_s is None else frame.elapsed_s
                frame.time_s = frame.time_s or time.time()
                with self.news:
                    self.waiting.append(frame)
                    self.news.notify()
        except Exception as error:
            self.error = error
        finally:
            del self._frames  # Releases the camera.
            with self.news:
                self.has_ended = True
                self.news.notify()

    def take(self) -> Frame | None:
        with self.news:
            self.news.wait_for(lambda: self.waiting or self.has_ended)
            return self.waiting.popleft() if self.waiting else None


def keep_up(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Stamp each frame as it arrives, drop the oldest when too many wait, and count those."""
    reader = _Reader(frames)
    del frames
    reader.start()
    expected = 0
    try:
        while (frame := reader.take()) is not None:
            frame.dropped += frame.index - expected
            expected = frame.index + 1
            yield frame
    finally:
        reader.is_wanted = False
        reader.join(_GOODBYE_S)
    if reader.error:
        raise reader.error
