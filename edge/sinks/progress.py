"""Notes which inputs a result folder holds, so that a run can go on and a report can find its pictures."""

from __future__ import annotations

import fcntl
from pathlib import Path
from typing import Any, Literal

import msgspec

from edge.errors import SettingError

PROGRESS = ".progress.jsonl"


class Entry(msgspec.Struct):
    """An input is noted when it is begun, and again when it ends."""

    source: str
    version: tuple[int, int] | None
    """The file's size and time. A live source has none."""
    stem: str
    state: Literal["begun", "done", "failed"] = "begun"
    error: str | None = None
    sizes: dict[str, int] = {}
    """Of the run's tables at that moment."""


def read_progress(folder: Path) -> tuple[dict[str, Any], list[Entry]]:
    """Return the run's settings and entries. What a power cut left unfinished counts as only begun."""
    try:
        heading, *lines = (folder / PROGRESS).read_bytes().split(b"\n")[:-1]
        settings = msgspec.json.decode(heading, type=dict[str, Any])
        entries = [msgspec.json.decode(line, type=Entry) for line in lines]
    except (ValueError, msgspec.DecodeError) as error:
        raise SettingError(f"{folder / PROGRESS} is damaged, so that run cannot go on") from error
    names = {name for entry in entries for name in entry.sizes}
    sizes = {name: (folder / name).stat().st_size for name in names if (folder / name).exists()}
    is_whole = True
    for entry in entries:
        is_whole &= all(size <= sizes.get(name, 0) for name, size in entry.sizes.items())
        if not is_whole:
            entry.state = "begun"
    return settings, entries


class Progress:
    """Holds the folder against other runs until it is closed."""

    def __init__(self, folder: Path) -> None:
        self._file = (folder / PROGRESS).open("ab", buffering=0)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise SettingError(f"another run is writing to {folder}") from None

    def restart(self, settings: dict[str, Any], entries: list[Entry]) -> None:
        self._file.truncate(0)
        self._file.write(msgspec.json.Encoder().encode_lines([settings, *entries]))

    def note(self, entry: Entry) -> None:
        self._file.write(msgspec.json.encode(entry) + b"\n")

    def close(self) -> None:
        self._file.close()
