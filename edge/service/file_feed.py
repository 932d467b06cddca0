"""Measures each file that comes into a folder, once."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

from edge.errors import InputError
from edge.instruments.sonar.instrument import Sonar
from edge.records import Frame
from edge.service.link import Link
from edge.service.messages import Commit
from edge.service.optics import Optics
from edge.service.pictures import overlay, result
from edge.service.sonar_lines import NAMING_BYTES, follow_recording
from edge.sources.frames import FRAME_SUFFIXES, Reading, Source, find_sources
from edge.sources.paths import as_unicode
from edge.sources.pictures import CAMERA_RAW_SUFFIXES, PICTURE_SUFFIXES
from edge.sources.recordings import RECORDING_SUFFIXES
from edge.sources.watched import Sighted, Watch, content_id

_POLL_S = 0.2
_SCANNING_SHARE = 0.05
_RETRY_S = 10.0


def watch_files(gauge: Sonar | Optics, link: Link) -> None:
    source = link.source
    if source.recording:
        watch = Watch(Path(source.recording), RECORDING_SUFFIXES)
    else:
        suffixes = RECORDING_SUFFIXES + PICTURE_SUFFIXES if isinstance(gauge, Sonar) else FRAME_SUFFIXES
        watch = Watch(Path(source.folder or ""), suffixes + CAMERA_RAW_SUFFIXES)
    while True:
        start_s = time.monotonic()
        waiting = watch.waiting()
        now_s = time.monotonic()
        if source.folder:
            link.heard()
        elif not waiting:
            link.fail(f"{source.recording}: no recording is growing")
        for sighted in waiting:
            link.beat_or_stop()
            try:
                if now_s - sighted.since_s >= source.settle_s or _is_followed(link, sighted, now_s):
                    _take(gauge, link, sighted)
                    sighted.is_done = True
            except OSError as error:
                link.tell(f"{sighted.path}: {error.strerror}")
                sighted.since_s = time.monotonic() + _RETRY_S
        link.hold()
        link.rest(max(_POLL_S, (now_s - start_s) / _SCANNING_SHARE) - (time.monotonic() - now_s))
        link.beat_or_stop()


def _is_followed(link: Link, sighted: Sighted, now_s: float) -> bool:
    return (
        bool(link.source.recording)
        and sighted.since_s <= now_s
        and sighted.path.stat().st_size >= NAMING_BYTES
    )


def _take(gauge: Sonar | Optics, link: Link, sighted: Sighted) -> None:
    path = sighted.path
    if isinstance(gauge, Sonar) and (link.source.recording or path.suffix.lower() in RECORDING_SUFFIXES):
        follow_recording(
            gauge, link, sighted, link.source.stall_s if link.source.recording else link.source.settle_s
        )
        return
    name = as_unicode(path)
    if link.recall(f"file:{name}") == sighted.stamp or sighted.has_changed():
        return  # So a restart need not read old files again to know them.
    content = content_id(_chunks(path, link))
    last = Commit(progress={f"file:{name}": sighted.stamp})
    progress = link.recall(content) or "0"
    if not progress.isdigit():
        last.events += [f"{name} was skipped: it is a copy of {progress}"] if progress != name else []
    elif not link.is_set_aside(content):
        link.hold(content, name)
        try:
            (source,) = find_sources([path], Reading())
            if source.is_sequence and isinstance(gauge, Optics):
                _measure_video(gauge, link, source, content, int(progress))
            else:
                frame = next(source.frames())
                if sighted.has_changed():
                    return
                _measure_still(gauge, link, frame, name, last)
        except InputError as error:
            if sighted.has_changed():
                return
            last.events.append(as_unicode(error))
        last.progress[content] = name
    link.send(last)
    link.hold()


def _chunks(path: Path, link: Link) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            link.beat_or_stop()
            yield chunk


def _measure_still(gauge: Sonar | Optics, link: Link, frame: Frame, name: str, commit: Commit) -> None:
    record = gauge.measure(frame.image, name) if isinstance(gauge, Sonar) else gauge.measure(frame, name)
    picture = overlay(frame, record.findings) if record.findings else None
    commit.results.append(result(record, picture))
    link.items += 1
    link.show(lambda: picture or overlay(frame, []), at_once=picture is not None)


def _measure_video(optics: Optics, link: Link, source: Source, content: str, next_frame: int) -> None:
    """After a restart it is measured from its start again, so that tracks and events come out the same."""

    def frames() -> Iterator[Frame]:
        for frame in source.frames():
            link.beat_or_stop()
            link.hold(content, as_unicode(source), frame.index)
            yield frame

    for record, ready in optics.follow(frames(), source.name):
        if record.frame >= next_frame:
            link.send(Commit([ready()], {content: str(record.frame + 1)}))
