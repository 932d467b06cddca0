"""Turns the files and folders that a user names into a list of inputs."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from edge.errors import InputError


def expand_paths(paths: Iterable[str | os.PathLike[str]], suffixes: Collection[str]) -> Iterator[Path]:
    """Yield each named file as it is, and in place of a folder its own files with one of these suffixes.

    Subfolders are left alone, so results kept beside the data are never taken for input.
    """
    for path in map(Path, paths):
        try:
            if not path.is_dir():
                path.stat()
                yield path
                continue
            files = [file for file in path.iterdir() if _is_wanted(file, suffixes)]
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        if not files:
            raise InputError(f"{path}: the folder holds no {', '.join(suffixes)} files")
        yield from sorted(files, key=natural_order)


def as_unicode(named: object) -> str:
    """A file's name may hold any bytes, but JSON and SQLite hold only Unicode."""
    return os.fsencode(str(named)).decode(errors="replace")


def _is_wanted(file: Path, suffixes: Collection[str]) -> bool:
    # macOS leaves a "._name.jpg" beside each file that it copies to a memory card.
    return file.suffix.lower() in suffixes and not file.name.startswith(".") and file.is_file()


def natural_order(file: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", file.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], file.name
