"""Streams pings from side-scan recordings."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from edge.errors import InputError, SettingError
from edge.records import Ping
from edge.sources import jsf, xtf
from edge.sources.bands import keep_one_band
from edge.sources.packets import ByteWindow, Note
from edge.sources.sample_order import nadir_first
from edge.sources.traces import pair_traces

RECORDING_SUFFIXES = (".xtf", ".jsf")
_PINGS_PER_REPORT = 256
_MAX_NOTES_PER_PING = 8


def read_pings(
    path: str | os.PathLike[str],
    frequency_khz: float | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Iterator[Ping]:
    """Yield the pings of an XTF or JSF file at one frequency: the nearest to that given, or the highest.

    `on_progress` is told now and then what fraction of the file has been read.
    """
    try:
        with Path(path).open("rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size
            for index, ping in enumerate(read_stream(stream, os.fspath(path), frequency_khz)):
                if on_progress and size and index % _PINGS_PER_REPORT == 0:
                    on_progress(min(stream.tell() / size, 1.0))
                yield ping
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_stream(stream: BinaryIO, name: str, frequency_khz: float | None = None) -> Iterator[Ping]:
    """Like `read_pings`, from a stream that need not seek. Errors start with `name`."""
    return read_window(ByteWindow(stream), name, frequency_khz)


def is_xtf(window: ByteWindow, name: str) -> bool:
    return window.holds(1) and window.data.startswith(xtf.FILE_MAGIC) and not name.lower().endswith(".jsf")


def read_window(window: ByteWindow, name: str, frequency_khz: float | None = None) -> Iterator[Ping]:
    if frequency_khz is not None and not 0 < frequency_khz < math.inf:
        raise SettingError(f"the frequency must be above 0 kHz, not {frequency_khz}")
    try:
        if not window.holds(len(jsf.MAGIC)):
            raise InputError("it is empty")
        if is_xtf(window, name):
            traces, usual_order = xtf.read_traces(window), (True, False)
        # JSF has no file header, so a file that starts with damage is known only by its name.
        elif window.data.startswith(jsf.MAGIC) or name.lower().endswith(".jsf"):
            traces, usual_order = jsf.read_traces(window), (False, False)
        else:
            raise InputError("it is not an XTF or JSF recording")
        pairs = keep_one_band(pair_traces(traces), frequency_khz)
        yield from _attach_notes(nadir_first(pairs, usual_order))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _attach_notes(items: Iterable[Ping | Note]) -> Iterator[Ping]:
    """Give each note to the ping after it. One ping is held back to take those at the very end."""
    held: Ping | None = None
    notes: list[Note] = []
    for item in items:
        if isinstance(item, Ping):
            if held is not None:
                yield held
            held = item
            if notes:
                _give_notes(held, notes)
        elif item not in notes:
            if len(notes) < _MAX_NOTES_PER_PING:
                notes.append(item)
            else:
                notes[-1] = Note("more data was lost here than can be listed")
    if held is None:
        raise InputError("it holds no side-scan pings" + (f" ({notes[0].text})" if notes else ""))
    _give_notes(held, notes)
    yield held


def _give_notes(ping: Ping, notes: list[Note]) -> None:
    ping.notes += tuple(note.text for note in notes)
    ping.data_lost |= any(note.data_lost for note in notes)
    notes.clear()
