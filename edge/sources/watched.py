"""Notices the files that come into a folder, and when they have stopped changing."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from edge.errors import InputError
from edge.sources.paths import natural_order


def stamp(status: os.stat_result) -> str:
    """Changes whenever a file is written or replaced, whatever date a camera gives it."""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


@dataclass
class Sighted:
    path: Path
    stamp: str
    since_s: float
    """When it was first seen like this, on the monotonic clock."""
    is_done: bool = False
    """Set by the caller, and void once the file changes."""

    def has_changed(self) -> bool:
        try:
            return stamp(self.path.stat()) != self.stamp
        except OSError:
            return True


class Watch:
    """Polls, since change notices miss what another computer writes to a share. `path` may be one file."""

    def __init__(self, path: Path, suffixes: Collection[str]) -> None:
        self._path, self._suffixes = path, tuple(suffixes)
        self._files: dict[str, Sighted] = {}

    def waiting(self) -> list[Sighted]:
        """The files that are not done, in natural order."""
        try:
            stamps = self._stamps()
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}") from error
        now_s, known = time.monotonic(), self._files
        self._files = {
            name: old if (old := known.get(name)) and old.stamp == new else Sighted(Path(name), new, now_s)
            for name, new in stamps.items()
        }
        return sorted((f for f in self._files.values() if not f.is_done), key=lambda f: natural_order(f.path))

    def _stamps(self) -> dict[str, str]:
        if self._path.is_file():
            return {str(self._path): stamp(self._path.stat())}
        stamps = {}
        with os.scandir(self._path) as entries:
            for entry in entries:
                # Copying tools hide a file until it is whole.
                if entry.name.lower().endswith(self._suffixes) and entry.name[0] != "." and entry.is_file():
                    try:
                        stamps[entry.path] = stamp(entry.stat())
                    except FileNotFoundError:
                        continue
        return stamps


def content_id(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()[:32]
