"""Writes records as they come: JSON Lines, CSV and GeoJSON."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from typing import Any, TextIO

import msgspec

from edge.records import Finding, Record
from edge.sinks.folder import MAP, RECORDS, TABLE

_LEADING_COLUMNS = ("source", "frame", "number", "status")
_SPLIT = {"box": ("box_x0", "box_y0", "box_x1", "box_y1"), "xyz": ("xyz_x", "xyz_y", "xyz_z"), "outline": ()}
"""The columns of the fields that hold several numbers."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class RecordFiles:
    """The text files of one run. GeoJSON is among them if this type of finding has a position."""

    def __init__(self, folder: Path, finding_type: type[Finding]) -> None:
        self._folder = folder
        self._files = ExitStack()
        self._paths: list[Path] = []
        self._records = self._features = 0
        self._lines = self._create(RECORDS)
        fields = finding_type.__struct_fields__
        columns = [column for name in fields for column in _SPLIT.get(name, (name,))]
        # Without a byte-order mark Excel misreads every name that is not ASCII.
        table = self._create(TABLE, "utf-8-sig")
        self._table = csv.DictWriter(table, [*_LEADING_COLUMNS, *columns])
        self._table.writeheader()
        self._map = self._create(MAP) if "lat" in fields else None
        if self._map:
            self._map.write('{"type":"FeatureCollection","features":[')

    def _create(self, name: str, encoding: str = "utf-8") -> TextIO:
        file = self._files.enter_context((self._folder / name).open("x", encoding=encoding, newline=""))
        self._paths.append(self._folder / name)
        return file

    def write(self, record: Record, first_number: int) -> None:
        """Findings are numbered through each input, as on its pictures."""
        self._lines.write(as_json(record) + "\n")
        self._records += 1
        for number, finding in enumerate(record.findings, first_number):
            fields = msgspec.structs.asdict(finding)
            for name in [name for name in _SPLIT if name in fields]:
                fields |= dict(zip(_SPLIT[name], fields.pop(name) or repeat(None), strict=False))
            leading = (record.source, record.frame, number, record.status)
            row = dict(zip(_LEADING_COLUMNS, leading, strict=True)) | fields
            self._table.writerow({name: as_cell(value) for name, value in row.items()})
            if self._map:
                self._map.write(("," if self._features else "") + "\n" + as_json(_as_feature(row)))
                self._features += 1

    def close(self) -> None:
        """Leave whole files, or none if nothing was measured, so that the folder stays free."""
        with self._files:
            if self._map:
                self._map.write("\n]}\n")
        if not self._records:
            for path in self._paths:
                path.unlink()


def append_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("a", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(as_cell, row) for row in rows)


def as_cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _as_feature(row: dict[str, Any]) -> dict[str, Any]:
    point = None if row["lat"] is None else {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
    return {"type": "Feature", "geometry": point, "properties": row}
