"""A camera instrument in the service: it goes on without its calibration if the picture's size voids that."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from edge.errors import InputError
from edge.instruments.camera import CameraInstrument
from edge.records import Frame, Record
from edge.service.link import Link
from edge.service.messages import Commit, Result
from edge.service.pictures import overlay, result
from edge.vision.calibration import Camera
from edge.vision.quality import degrade

_IN_PIXELS = ("camera", "corners", "include", "exclude")
_RESTING_ON_THEM = ("diameter",)
_PICTURE_EVERY_S = 10.0


class Optics:
    def __init__(self, link: Link, settings: dict[str, Any], build: Callable[[dict[str, Any]], Any]) -> None:
        self._link, self._build = link, build
        self._calibrated: CameraInstrument[Any] = build(settings)
        self._bare: CameraInstrument[Any] | None = None
        self._tied = {key: settings[key] for key in _IN_PIXELS if settings.get(key, "whole") != "whole"}
        self._rest = {key: settings[key] for key in settings if key not in (*self._tied, *_RESTING_ON_THEM)}
        self._camera = Camera.read(settings["camera"]) if "camera" in settings else None
        named = repr((self._tied, self._camera and self._camera.matrix.tolist()))
        self._key = f"size:{hashlib.sha256(named.encode()).hexdigest()[:16]}"
        self._size = link.recall(self._key)

    def _misfit(self, frame: Frame) -> str | None:
        """Settings in pixels that state no size hold for the first size that was seen with them."""
        height, width = frame.image.shape[:2]
        if self._camera:
            try:
                self._camera.as_shown(frame.orientation, width, height)
            except InputError as error:
                return str(error)
        if not self._tied or (self._camera and self._camera.size):
            return None
        size = f"{width}x{height}"
        if self._size is None:
            self._size = size
            self._link.send(Commit(progress={self._key: size}))
        return None if size == self._size else f"the picture is {size}, but it used to be {self._size}"

    def _choose(self, frame: Frame) -> tuple[CameraInstrument[Any], str | None]:
        if not (misfit := self._misfit(frame)):
            return self._calibrated, None
        self._bare = self._bare or self._build(self._rest)
        warning = f"the calibration ({', '.join(self._tied)}) is void: {misfit}"
        self._link.tell(warning)
        return self._bare, warning

    def measure(self, frame: Frame, source: str) -> Record:
        instrument, warning = self._choose(frame)
        record: Record = instrument.measure(frame, source)
        if warning:
            degrade(record, warning)
        return record

    def follow(
        self, frames: Iterable[Frame], source: str | None
    ) -> Iterator[tuple[Record, Callable[[], Result]]]:
        """Yield each record of a sequence, with a function that makes it ready for the journal."""
        newest_track, drawn_s = 0, -_PICTURE_EVERY_S

        def ready() -> Result:
            nonlocal newest_track, drawn_s
            track = max((getattr(finding, "track_id", 0) or 0 for finding in record.findings), default=0)
            now_s = frame.index if frame.elapsed_s is None else frame.elapsed_s
            if not record.findings or (track <= newest_track and now_s - drawn_s < _PICTURE_EVERY_S):
                return result(record)
            newest_track, drawn_s = max(track, newest_track), now_s
            return result(record, overlay(frame, record.findings))

        for _, run in groupby(frames, lambda frame: frame.image.shape):
            first, newest_track = next(run), 0
            instrument, warning = self._choose(first)
            for frame, record in instrument.run_with_frames(chain([first], run), source):
                if warning:
                    degrade(record, warning)
                self._link.items += 1
                self._link.dropped += frame.dropped
                yield record, ready
                self._link.show(lambda: overlay(frame, record.findings))  # noqa: B023
