"""How a camera instrument's command measures and shows one still or sequence."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from edge.cli.camera_options import Frames
from edge.cli.options import Common
from edge.cli.run import run
from edge.cli.terminal import Column
from edge.drawing import mark
from edge.instruments.camera import CameraInstrument
from edge.records import Finding, Frame, Record
from edge.sinks.folder import PictureFiles
from edge.sinks.labels import Mark
from edge.sinks.overlay import save_overlay
from edge.sources.frames import FRAME_SUFFIXES, Reading, Source, find_sources
from edge.sources.pictures import as_8_bits, as_bgr8

_WHEN = (Column("frame", "frame", 6), Column("time s", "elapsed_s", 9, ".3f"))


class CameraJob:
    """Subclasses override `still`, `save_still` and `follow` to write other pictures."""

    suffixes: Sequence[str] = FRAME_SUFFIXES

    def __init__(
        self,
        instrument: CameraInstrument[Any],
        finding_type: type[Finding],
        noun: str,
        columns: Sequence[Column],
    ) -> None:
        self.instrument, self.finding_type, self.noun, self._columns = instrument, finding_type, noun, columns

    def columns(self, path: Source) -> Sequence[Column]:
        return (*_WHEN, *self._columns) if path.is_sequence else self._columns

    def measure(
        self, path: Source, source: str, pictures: PictureFiles | None, on_progress: Callable[[float], None]
    ) -> Generator[Record, None, None]:
        with closing(path.frames(on_progress)) as frames:
            if not path.is_sequence:
                frame = next(frames)
                yield (
                    self.still(pictures, frame, source)
                    if pictures
                    else self.instrument.measure(frame, source)
                )
            elif pictures:
                yield from self.follow(pictures, frames, source)
            else:
                yield from self.instrument.run_frames(frames, source)

    def still(self, pictures: PictureFiles, frame: Frame, source: str) -> Record:
        record: Record = self.instrument.measure(frame, source)
        self.save_still(pictures, frame, record)
        _label(pictures, frame, record)
        return record

    def save_still(self, pictures: PictureFiles, frame: Frame, record: Record) -> None:
        save_overlay(pictures, as_bgr8(frame.image), record.findings)

    def follow(self, pictures: PictureFiles, frames: Iterable[Frame], source: str) -> Iterator[Record]:
        """Measure a sequence, and draw the first frame with a finding and each in which a track begins."""
        found, newest_track = 0, -1
        for frame, record in self.instrument.run_with_frames(frames, source):
            track = max((getattr(finding, "track_id", 0) or 0 for finding in record.findings), default=-1)
            if track > newest_track:
                newest_track, canvas = track, as_bgr8(frame.image).copy()
                for number, finding in enumerate(record.findings, found + 1):
                    mark(canvas, finding.box, number)
                pictures.save(f"{record.frame}.overlay.jpg", canvas)
            if record.findings:
                _label(pictures, frame, record, f"{record.frame:06d}")
            found += len(record.findings)
            yield record


def _label(pictures: PictureFiles, frame: Frame, record: Record, part: str = "") -> None:
    if pictures.labels:
        pictures.label(as_8_bits(frame.image, frame.bits or 8), list(map(Mark.of, record.findings)), part)


def run_camera(
    make_job: Callable[[], CameraJob], inputs: Sequence[str | Path], common: Common, frames: Frames
) -> Path | None:
    paths = [Path(named) for named in inputs]
    return run(make_job, paths, common, lambda: find_sources(inputs, Reading(**vars(frames))))
