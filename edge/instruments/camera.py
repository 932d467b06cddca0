"""What the camera instruments have in common. Each adds `_measure`, and `_follower` if it uses time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from datetime import datetime
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import msgspec
import numpy as np

from edge.errors import InputError
from edge.records import Array, Frame, Record
from edge.sources.frames import Named, Reading, as_frame, find_sources
from edge.sources.paths import as_unicode
from edge.sources.pictures import as_8_bits
from edge.times import utc_if_known
from edge.vision.quality import Limits, QualityWatch, degrade

Made = TypeVar("Made", bound=Record)


class Follower(Protocol[Made]):
    """Measures one sequence of frames of one size. It may hold records back, but returns all in order."""

    def push(self, frame: Frame, record: Made) -> list[Made]:
        """Fill in the frame's record. The caller may overwrite the image afterwards."""

    def finish(self) -> list[Made]: ...


class CameraInstrument(ABC, Generic[Made]):
    """Subclasses get each image as contiguous 8-bit grey or BGR, with a record that has its status."""

    name: ClassVar[str]
    record_type: ClassVar[type[Any]] = Record
    limits: ClassVar[Limits] = Limits()
    keeps_depth: ClassVar[bool] = False
    """Take 16-bit images as they come."""

    def __init__(self, identity: str) -> None:
        """`identity` is the model's checksum."""
        self._identity = identity
        self.reset()

    @abstractmethod
    def _measure(self, frame: Frame, record: Made) -> None:
        """Fill in the record of a picture on its own, and keep no state."""

    def _follower(self) -> Follower[Made]:
        return _EachAlone(self._measure)

    def run(
        self,
        *inputs: Named,
        sequence: bool = False,
        capture_fps: float | None = None,
        start_time: str | datetime | None = None,
        raw: str | None = None,
        live: bool = False,
    ) -> Iterator[Made]:
        """Lazily measure files, folders, cameras and iterables of arrays. `Reading` explains the options."""
        for source in find_sources(inputs, Reading(sequence, capture_fps, start_time, raw, live)):
            if source.is_sequence:
                yield from self.run_frames(source.frames())
            else:
                yield from map(self.measure, source.frames())

    def run_frames(
        self, frames: Iterable[Array | Frame], source: str | None = None
    ) -> Generator[Made, None, None]:
        """Lazily measure one sequence, apart from whatever is being pushed."""
        sequence = _Sequence(self, source)
        try:
            for frame in frames:
                yield from sequence.push(frame)
        except (InputError, KeyboardInterrupt):
            # A camera's run always ends in one of these, and what it saw last still counts.
            yield from sequence.finish()
            raise
        yield from sequence.finish()

    def run_with_frames(self, frames: Iterable[Frame], source: str | None) -> Iterator[tuple[Frame, Made]]:
        """As `run_frames`, with each record's frame."""
        waiting: deque[Frame] = deque()

        def kept() -> Iterator[Frame]:
            for frame in frames:
                waiting.append(frame)
                yield frame

        return ((waiting.popleft(), record) for record in self.run_frames(kept(), source))

    def push(self, item: Array | Frame) -> list[Made]:
        """Take the next frame, and return the records that became final."""
        return self._pushed.push(item)

    def flush(self) -> list[Made]:
        """End the sequence and return its last records. The next frame starts a new one."""
        records = self._pushed.finish()
        self.reset(self._pushed.source)
        return records

    def reset(self, source: str | None = None) -> None:
        """Drop the sequence in hand. `source` names the next one in its records."""
        self._pushed = _Sequence(self, source)

    def measure(self, image: Array | Frame, source: str | None = None) -> Made:
        """Measure one picture on its own: grey, or BGR as OpenCV gives it."""
        frame, record = self._begin_still(image, source)
        self._measure(frame, record)
        return record

    def _begin_still(self, image: Array | Frame, source: str | None) -> tuple[Frame, Made]:
        return self._begin(as_frame(image, 0), source, QualityWatch(self.limits))

    def _begin(self, frame: Frame, source: str | None, watch: QualityWatch) -> tuple[Frame, Made]:
        name = source or frame.source
        record = self.record_type(
            instrument=self.name,
            model=self._identity,
            source=name and as_unicode(name),
            frame=frame.index,
            time=utc_if_known(frame.time_s, digits=6),
            elapsed_s=None if frame.elapsed_s is None else round(frame.elapsed_s, 6),
        )
        image = as_8_bits(frame.image, frame.bits or 8)
        watch.judge(image, record)
        if self.keeps_depth and frame.image.dtype == np.uint16:
            deep = np.ascontiguousarray(np.atleast_3d(frame.image)[:, :, :3]).reshape(image.shape)
            frame = msgspec.structs.replace(frame, image=deep)
        else:
            frame = msgspec.structs.replace(frame, image=image, bits=8)
        if frame.dropped:
            degrade(record, f"dropped frames: {frame.dropped} just before this one")
        return frame, record


class _EachAlone(Generic[Made]):
    def __init__(self, measure: Callable[[Frame, Made], None]) -> None:
        self._measure = measure

    def push(self, frame: Frame, record: Made) -> list[Made]:
        self._measure(frame, record)
        return [record]

    def finish(self) -> list[Made]:
        return []


class _Sequence(Generic[Made]):
    def __init__(self, instrument: CameraInstrument[Made], source: str | None) -> None:
        self._instrument, self.source = instrument, source
        self._watch = QualityWatch(instrument.limits)
        self._follower: Follower[Made] | None = None
        self._shape: tuple[int, ...] = ()
        self._next_index, self._bits = 0, 8

    def push(self, item: Array | Frame) -> list[Made]:
        frame = as_frame(item, self._next_index)
        if frame.bits is None and getattr(frame.image, "dtype", None) == np.uint16:
            # Judged frame by frame, the depth would jump to and fro with the brightest pixel.
            frame.bits = self._bits = max(self._bits, int(frame.image.max(initial=0)).bit_length())
        frame, record = self._instrument._begin(frame, self.source, self._watch)
        self._next_index = frame.index + 1
        ended = []
        if self._follower is not None and frame.image.shape != self._shape:
            degrade(record, "the picture's size or colour changed, so the sequence starts afresh")
            ended = self.finish()
        if self._follower is None:
            self._follower, self._shape = self._instrument._follower(), frame.image.shape
        return ended + self._follower.push(frame, record)

    def finish(self) -> list[Made]:
        follower, self._follower = self._follower, None
        return follower.finish() if follower else []
