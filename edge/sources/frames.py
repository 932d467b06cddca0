"""The one source of all camera instruments: whatever a user names becomes stills or sequences of frames."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np

from edge.errors import InputError, SettingError
from edge.records import Array, Frame
from edge.sources.live import keep_up
from edge.sources.paths import expand_paths
from edge.sources.pictures import CAMERA_RAW_SUFFIXES, PICTURE_SUFFIXES, count_pages, read_pages, read_picture
from edge.sources.raw import RawFormat, read_raw
from edge.sources.video import VIDEO_SUFFIXES, is_camera, read_camera, read_video, without_secrets

FRAME_SUFFIXES = PICTURE_SUFFIXES + VIDEO_SUFFIXES
STANDARD_INPUT = "-"

Named = str | os.PathLike[str] | Iterable[Array | Frame]
OnProgress = Callable[[float], None]


@dataclass(frozen=True)
class Reading:
    """How to read the inputs."""

    sequence: bool = False
    """Pictures in a folder, or named one after another, are frames of one camera rather than stills."""
    capture_fps: float | None = None
    """Overrides a file's playback clock."""
    start_time: str | datetime | None = None
    """Of the first frame: ISO 8601, with its zone."""
    raw: str | None = None
    """The inputs hold bare frames, such as "1920x1080:bgr"."""
    live: bool = False
    """A pipe or iterator must not be kept waiting. Cameras never are."""

    def __post_init__(self) -> None:
        if self.capture_fps is not None and not 1e-6 <= self.capture_fps < math.inf:
            raise SettingError(f"the capture rate must be above 0 frames a second, not {self.capture_fps}")
        if self.raw is not None:
            RawFormat.parse(self.raw)
        self.start_s()

    def start_s(self) -> float | None:
        if self.start_time is None:
            return None
        try:
            start = msgspec.convert(self.start_time, datetime)
        except msgspec.ValidationError:
            start = None
        if start is None or start.tzinfo is None or not 1970 <= start.year < 3000:
            example = "2026-05-04T13:20:07.25Z"
            raise SettingError(f"the start time must be like {example}, with a zone, not {self.start_time}")
        return start.timestamp()


@dataclass(frozen=True)
class Source:
    """One still or one sequence. Nothing is opened until its frames are asked for."""

    name: str | None
    """Safe to show: it holds no password."""
    path: Path
    """What to name its results after."""
    is_sequence: bool
    read: Callable[[OnProgress], Iterable[Frame]] = field(repr=False)
    reading: Reading
    is_live: bool = False

    def __str__(self) -> str:
        return self.name or "frames"

    @property
    def is_long(self) -> bool:
        return self.is_sequence and not self.is_live

    def frames(self, on_progress: OnProgress = lambda fraction: None) -> Generator[Frame, None, None]:
        rate, start_s = self.reading.capture_fps, self.reading.start_s()
        for frame in keep_up(self.read(on_progress)) if self.is_live else self.read(on_progress):
            frame.source = frame.source or self.name
            if rate and self.is_sequence:
                frame.elapsed_s = frame.index / rate
            if start_s is not None and (frame.elapsed_s is not None or frame.index == 0):
                frame.time_s = start_s + (frame.elapsed_s or 0)
            yield frame


def find_sources(inputs: Iterable[Named], reading: Reading) -> Iterator[Source]:
    """In input order. An input that cannot be read still has a source, which fails when it is read."""
    for are_frames, group in groupby(inputs, lambda named: reading.sequence and _is_picture(named)):
        if are_frames:
            yield from _as_sequence([Path(str(named)) for named in group], None, reading)
        else:
            for named in group:
                yield from _sources_of(named, reading)


def _sources_of(named: Named, reading: Reading) -> Iterator[Source]:
    if isinstance(named, np.ndarray) and named.ndim < 4:
        yield Source(None, Path("picture"), False, lambda _: [Frame(image=named)], reading)
    elif not isinstance(named, str | os.PathLike):
        yield Source(None, Path("frames"), True, lambda _: _numbered(named, reading), reading, reading.live)
    elif is_camera(text := os.fspath(named)):
        name = without_secrets(text)
        stem = re.sub(r"\W+", "-", name.split("//")[-1]).strip("-")
        yield Source(name, Path(stem), True, lambda _: read_camera(text), reading, is_live=True)
    elif reading.raw or text == STANDARD_INPUT:
        path = Path("stdin" if text == STANDARD_INPUT else text)
        yield Source(str(path), path, True, lambda _: _read_pipe(text, reading.raw), reading, reading.live)
    else:
        try:
            files = list(expand_paths([text], FRAME_SUFFIXES))
        except InputError as error:
            with suppress(InputError):  # A folder that holds only RAW files fails for that reason.
                yield _file_source(next(expand_paths([text], CAMERA_RAW_SUFFIXES)), reading)
                return
            yield _failed(Path(text), error, reading)
            return
        if reading.sequence and Path(text).is_dir():
            yield from _as_sequence([file for file in files if _is_picture(file)], Path(text), reading)
            files = [file for file in files if not _is_picture(file)]
        yield from (_file_source(file, reading) for file in files)


def _file_source(path: Path, reading: Reading) -> Source:
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return Source(str(path), path, True, partial(read_video, path), reading)
    try:
        has_pages = path.suffix.lower() in (".tif", ".tiff") and count_pages(path) > 1
    except InputError as error:
        return _failed(path, error, reading)
    if has_pages:
        return Source(str(path), path, True, lambda _: _numbered(read_pages(path), reading), reading)
    return Source(str(path), path, False, lambda _: [read_picture(path)], reading)


def _as_sequence(files: Sequence[Path], folder: Path | None, reading: Reading) -> Iterator[Source]:
    if folder is None and len(files) == 1 and (alone := _file_source(files[0], reading)).is_sequence:
        yield alone
    elif files:
        path = folder or files[0]
        yield Source(str(path), path.absolute(), True, partial(_read_files, files), reading)


def _read_files(files: Sequence[Path], on_progress: OnProgress) -> Iterator[Frame]:
    """A file that cannot be read counts as a dropped frame, and fails the sequence once that has ended."""
    first_error, dropped = None, 0
    for index, path in enumerate(files):
        on_progress(index / len(files))
        try:
            frame = read_picture(path)
        except InputError as error:
            first_error, dropped = first_error or error, dropped + 1
            continue
        yield msgspec.structs.replace(frame, source=None, index=index, dropped=dropped)
        dropped = 0
    if first_error:
        raise first_error


def _read_pipe(name: str, raw: str | None) -> Iterator[Frame]:
    if raw is None:
        raise SettingError("frames on standard input need their format, such as --raw 1920x1080:bgr")
    is_stdin = name == STANDARD_INPUT
    try:
        with open(sys.stdin.fileno() if is_stdin else name, "rb", 0, closefd=not is_stdin) as stream:
            yield from read_raw(stream, "stdin" if is_stdin else name, RawFormat.parse(raw))
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from error


def _numbered(items: Iterable[Array | Frame], reading: Reading) -> Iterator[Frame]:
    for index, item in enumerate(items):
        frame = as_frame(item, index)
        if reading.live:  # A camera's library fills the same buffer again while this frame waits.
            frame.image = np.array(frame.image)
        yield frame


def as_frame(item: Array | Frame, next_index: int) -> Frame:
    """A frame keeps its own number if that lies ahead."""
    if isinstance(item, Frame):
        return msgspec.structs.replace(item, index=max(item.index, next_index))
    return Frame(image=item, index=next_index)


def _failed(path: Path, error: InputError, reading: Reading) -> Source:
    def read(_: OnProgress) -> Iterable[Frame]:
        raise error

    return Source(str(path), path, False, read, reading)


def _is_picture(named: Named) -> bool:
    if not isinstance(named, str | os.PathLike) or is_camera(os.fspath(named)):
        return False
    return Path(named).suffix.lower() in PICTURE_SUFFIXES
