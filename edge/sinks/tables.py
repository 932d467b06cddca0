"""CSV that a spreadsheet opens safely."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

SPREADSHEET = "utf-8-sig"
"""Without a byte-order mark Excel misreads every name that is not ASCII."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def append_rows(path: Path, rows: Iterable[Sequence[object]], encoding: str = SPREADSHEET) -> None:
    with path.open("a", encoding=encoding, newline="") as file:
        csv.writer(file).writerows(map(as_cell, row) for row in rows)


def as_cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
