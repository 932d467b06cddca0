"""Measures sonar lines from a growing recording or a stream's spool, and resumes one after a restart."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from datetime import datetime
from io import SEEK_END, BytesIO
from typing import BinaryIO

import msgspec

from edge.errors import InputError
from edge.instruments.sonar.blocks import BLOCK_PINGS
from edge.instruments.sonar.instrument import Sonar
from edge.records import Contact, Ping, Record
from edge.service.config import MEGABYTE
from edge.service.link import Link
from edge.service.messages import SPOOL, Commit, Place
from edge.service.pictures import RollingWaterfall, result
from edge.sinks.overlay import moved
from edge.sources.growing import GrowingRecording
from edge.sources.packets import ByteWindow
from edge.sources.paths import as_unicode
from edge.sources.ports import Address, parse_port
from edge.sources.recordings import read_window
from edge.sources.sonar_stream import Navigation, Recorder
from edge.sources.spool import Spool
from edge.sources.watched import Sighted, content_id

NAMING_BYTES = 16 << 10
"""A recording is known by its start, which holds the time of its first pings and stays as it grows."""
_SYNC_S = 1.0
_POLL_S = 0.05


def _recalled(link: Link, key: str) -> Place:
    return msgspec.json.decode(link.recall(key) or "{}", type=Place)


def _saved(key: str, place: Place) -> dict[str, str]:
    return {key: msgspec.json.encode(place).decode()}


class _Line:
    """Records before `place.next_frame` are in the journal already, and come out the same again."""

    def __init__(self, link: Link, name: str, content: str, place: Place) -> None:
        self._link, self._name, self._content, self._place = link, name, content, place
        self._waterfall = RollingWaterfall()
        self.pings = 0

    def measure(self, sonar: Sonar, window: ByteWindow, key: str) -> Commit:
        """Commit records as they come, but return those that depend on where the line ended."""
        link, place, last = self._link, self._place, Commit()
        try:
            for record in sonar.run_pings(self._read(window), self._name, self._waterfall.add):
                if place.frame + record.frame < place.next_frame:
                    continue
                picture = self._waterfall.with_contacts(record.findings) if record.findings else None
                self._renumber(record)
                place.next_frame = record.frame + 1
                if window.has_ended:
                    last.results.append(result(record, picture))
                else:
                    link.send(Commit([result(record, picture)], _saved(key, place)))
        except InputError as error:
            if self.pings or not place.byte:
                last.events.append(str(error))
        link.show(self._waterfall.newest, at_once=True)
        link.beat(at_once=True)
        return last

    def _read(self, window: ByteWindow) -> Iterator[Ping]:
        link = self._link
        for ping in read_window(window, self._name, link.source.settings.get("frequency_khz")):
            if self.pings % BLOCK_PINGS == 0:
                link.hold(self._content, self._name, self.pings // BLOCK_PINGS)
            self.pings += 1
            link.items += 1
            yield ping
            link.show(self._waterfall.newest)

    def _renumber(self, record: Record[Contact]) -> None:
        """Count from the start of the file, not of this line."""
        place = self._place
        place.first_time = place.first_time or record.time
        if not place.ping:
            return
        record.frame += place.frame
        if record.time and place.first_time:
            first, now = msgspec.convert([place.first_time, record.time], list[datetime])
            record.elapsed_s = (now - first).total_seconds()
        for contact in record.findings:
            assert contact.ping is not None
            x0, y0, x1, y1 = (round(edge, 1) for edge in moved(contact.box, 0, place.ping))
            contact.box, contact.y = (x0, y0, x1, y1), round(contact.y + place.ping, 1)
            contact.ping += place.ping


def follow_recording(sonar: Sonar, link: Link, sighted: Sighted, stall_s: float) -> None:
    """Measure what is new in the file, until it stops growing. What is added later is a line of its own."""

    def on_read(is_new: bool) -> None:
        link.heard() if is_new else link.hold()
        link.beat_or_stop()

    file: BinaryIO
    with sighted.path.open("rb", buffering=0) as file:
        start = file.read(NAMING_BYTES)
        if len(start) < NAMING_BYTES:  # It will be known by another start once it has grown.
            file, stall_s = BytesIO(start), 0
        content = content_id([start])
        place = _recalled(link, content)
        if file.seek(0, SEEK_END) <= place.size or link.is_set_aside(content):
            return
        window = GrowingRecording(file, sighted, place.byte, stall_s, on_read).window
        line = _Line(link, as_unicode(sighted.path), content, place)
        last = line.measure(sonar, window, content)
        if line.pings:
            place.byte, place.ping, place.frame = (
                window.whole_until,
                place.ping + line.pings,
                place.next_frame,
            )
        place.size = file.tell()
    last.progress = _saved(content, place)
    link.send(last)


def follow_stream(sonar: Sonar, link: Link) -> None:
    """One thread records the stream while this one measures the spool. Both finish when the service stops."""
    config, source, place = link.order.config, link.source, _recalled(link, SPOOL)
    # Pictures give way at the full margin, so the spool has room until they are gone.
    keep_free = config.journal.keep_free_mb * MEGABYTE // 2
    spool = Spool(config.spool(link.order.name), place.take, keep_free, link.beat)
    navigation = Navigation(parse_port(source.nmea), source.stall_s, link) if source.nmea else None
    address = Address.parse(source.stream or "", "tcp")
    recorder = Recorder(
        address, spool, navigation, link, stall_s=source.stall_s, file_bytes=config.spool_file_bytes
    )
    aside = {take.number for take in spool.takes if link.is_set_aside(take.path.name)}

    def keep_syncing() -> None:
        while not link.stopping.wait(_SYNC_S):
            spool.sync()

    recording = threading.Thread(target=recorder.run, name="edge-recorder", daemon=True)
    for thread in filter(None, (navigation, recording, threading.Thread(target=keep_syncing, daemon=True))):
        thread.start()
    while recording.is_alive() or spool.takes:
        if not spool.takes:
            recording.join(_POLL_S)
            link.beat()
            continue
        take, last = spool.takes[0], Commit()
        if take.number not in aside:
            place = place if place.take == take.number else Place(take.number)
            line = _Line(link, str(take.path), take.path.name, place)
            last = line.measure(sonar, ByteWindow(take, is_live=True), SPOOL)
        while take.read(1 << 16):  # After an error. The recorder may still be writing to it.
            pass
        last.progress = _saved(SPOOL, Place(take.number + 1))
        link.send(last)
        link.hold()
        spool.takes.popleft().close()
