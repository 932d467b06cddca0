"""Writes records as they come: JSON Lines, CSV and GeoJSON."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from typing import Any, TextIO, TypeVar

import msgspec

from edge.records import Finding, Record
from edge.sinks.folder import MAP, RECORDS, TABLE
from edge.sinks.progress import Entry, read_progress
from edge.sinks.tables import SPREADSHEET, as_cell

_LEADING_COLUMNS = ("source", "frame", "number", "status")
_SPLIT = {"box": ("box_x0", "box_y0", "box_x1", "box_y1"), "xyz": ("xyz_x", "xyz_y", "xyz_z"), "outline": ()}
"""The columns of the fields that hold several numbers."""
_MAP_START = '{"type":"FeatureCollection","features":['

Kind = TypeVar("Kind")


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class RecordFiles:
    """The text files of one run. GeoJSON is among them if this type of finding has a position.

    If it `goes_on`, the files are there as `flush` left them.
    """

    def __init__(self, folder: Path, finding_type: type[Finding], goes_on: bool = False) -> None:
        self._folder, self._mode = folder, "a" if goes_on else "x"
        self._closing = ExitStack()
        self._files: list[TextIO] = []
        self._lines = self._open(RECORDS)
        fields = finding_type.__struct_fields__
        columns = [column for name in fields for column in _SPLIT.get(name, (name,))]
        self._table = csv.DictWriter(self._open(TABLE, SPREADSHEET), [*_LEADING_COLUMNS, *columns])
        self._map = self._open(MAP) if "lat" in fields else None
        if not goes_on:
            self._table.writeheader()
            if self._map:
                self._map.write(_MAP_START)
        self._has_features = bool(self._map and self._map.tell() > len(_MAP_START))

    def _open(self, name: str, encoding: str = "utf-8") -> TextIO:
        file: Any = (self._folder / name).open(self._mode, encoding=encoding, newline="")
        self._files.append(self._closing.enter_context(file))
        return self._files[-1]

    def write(self, record: Record, first_number: int) -> None:
        """Findings are numbered through each input, as on its pictures."""
        self._lines.write(as_json(record) + "\n")
        for number, finding in enumerate(record.findings, first_number):
            leading = (record.source, record.frame, number, record.status)
            row = dict(zip(_LEADING_COLUMNS, leading, strict=True)) | flattened(
                msgspec.structs.asdict(finding)
            )
            self._table.writerow({name: as_cell(value) for name, value in row.items()})
            if self._map:
                self._map.write("," * self._has_features + "\n" + as_json(_as_feature(row)))
                self._has_features = True

    def flush(self) -> None:
        for file in self._files:
            file.flush()

    def close(self) -> None:
        """Leave whole files, or none if nothing was measured, so that the folder stays free."""
        with self._closing:
            is_empty = not self._lines.tell()
            if self._map:
                self._map.write("\n]}\n")
        for file in self._files if is_empty else ():
            Path(file.name).unlink()


def flattened(fields: dict[str, Any]) -> dict[str, Any]:
    """A finding's fields, with a column for each number of those that hold several."""
    for name in [name for name in _SPLIT if name in fields]:
        fields |= dict(zip(_SPLIT[name], fields.pop(name) or repeat(None), strict=False))
    return fields


def read_findings(folder: Path, kind: type[Kind]) -> Iterator[tuple[Entry, Iterator[Kind]]]:
    """Each input of a finished run, with its records as `kind`. These must be read before the next input."""
    decoder = msgspec.json.Decoder(kind)
    with (folder / RECORDS).open("rb") as file:

        def records(end: float) -> Iterator[Kind]:
            while file.tell() < end and (line := file.readline()).endswith(b"\n"):
                yield decoder.decode(line)

        for entry in {entry.stem: entry for entry in read_progress(folder)[1]}.values():
            yield entry, records(entry.sizes.get(RECORDS, math.inf))


def _as_feature(row: dict[str, Any]) -> dict[str, Any]:
    point = None if row["lat"] is None else {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
    return {"type": "Feature", "geometry": point, "properties": row}
