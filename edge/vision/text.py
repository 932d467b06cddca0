"""Reads the small text files that settings name, as editors and spreadsheets save them."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.errors import SettingError

MAX_TEXT_BYTES = 4 << 20
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        with Path(path).open("rb") as file:
            raw = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise SettingError(f"{path}: {error.strerror}") from error
    if len(raw) > MAX_TEXT_BYTES:
        raise SettingError(f"{path}: it is larger than the {MAX_TEXT_BYTES >> 20} MB that can be read")
    # Only comments and titles hold letters that an old code page could garble.
    return "\n".join(raw.decode("utf-8-sig", "replace").splitlines())


def read_columns(path: str | os.PathLike[str], names: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line number and cells of each row of a table, under whichever of `names` it has.

    Without a heading, columns are in the order of `names`. Rows without a number before the first with one
    are titles. A decimal comma becomes a point.
    """
    heading, started = list(names), False
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.split("#")[0].strip()
        delimiter = next((mark for mark in ";\t," if mark in line), " ")
        try:
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise SettingError(f"{path}, line {number}: {error}") from error
        cells = [cell.strip() for cell in row]
        if delimiter == "," and (unclear := next(filter(_THOUSANDS.fullmatch, cells), None)):
            raise SettingError(
                f'{path}, line {number}: the comma in "{unclear}" may mark thousands or decimals'
            )
        cells = [cell.replace(",", ".") for cell in cells]
        if not started and set(names) & set(words := [cell.lower() for cell in cells]):
            heading = words
        elif any(cells) and (started := started or _is_data(cells, heading, names)):
            yield number, {name: cell for name, cell in zip(heading, cells, strict=False) if cell}


def _is_data(cells: Sequence[str], heading: Sequence[str], names: Sequence[str]) -> bool:
    """A title starts with a word, and has fewer than two cells that start like numbers."""
    numeric = [cell.lstrip("+-.")[:1].isdigit() for cell in cells]
    return numeric[0] or sum(numeric) > 1 or list(heading) != list(names)
