"""What a report shows of one folder of results. No folder's name gets into it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

import msgspec

from edge.sinks.folder import TRACK, VIEWS
from edge.sinks.progress import Entry, read_progress
from edge.sinks.record_files import flattened, read_findings

MOST_ROWS = 100_000
_MOST_WARNINGS = 8
_LEADING = ("input", "frame", "number", "status", "label", "score")


class _Record(msgspec.Struct):
    instrument: str
    model: str
    frame: int
    status: str
    warnings: list[str]
    findings: list[dict[str, Any]]


class View(msgspec.Struct, omit_defaults=True):
    name: str
    held_as: int | None = None
    """Its place among the pictures that the page holds."""
    link: str | None = None


class Row(msgspec.Struct, array_like=True):
    cells: Any
    view: int | None
    box: list[float]
    """In that view."""


class Input(msgspec.Struct):
    name: str
    findings: int = 0
    status: str = "ok"
    notes: list[str] = []


class Section(msgspec.Struct):
    settings: dict[str, Any]
    instrument: str = ""
    models: list[str] = []
    totals: dict[str, int] = {}
    inputs: list[Input] = []
    columns: list[str] = []
    rows: list[Row] = []
    views: list[View] = []
    tracks: list[list[tuple[float, float]]] = []


def read_section(folder: Path) -> Section:
    reader = _Reader(folder)
    for entry, records in read_findings(folder, _Record):
        reader.add(entry, records)
    section = reader.section
    known = {name: None for row in section.rows for name, value in row.cells.items() if value is not None}
    section.columns = [*_LEADING, *(name for name in known if name not in _LEADING)]
    for row in section.rows:
        row.cells = [row.cells.get(name) for name in section.columns]
    section.tracks, section.totals = [track for _, track in _notes(folder / TRACK)], dict(reader.totals)
    return section


class _Reader:
    def __init__(self, folder: Path) -> None:
        settings = read_progress(folder)[0]
        self.section = Section({name: _without_folder(value) for name, value in settings.items()})
        self.totals = Counter[str]()
        self._folders = {str(PurePath(v).parent) for v in settings.values() if isinstance(v, str)}
        self._files = {path.name for path in folder.iterdir()}
        self._views: dict[str, int] = {}
        self._pages: dict[str, list[str]] = defaultdict(list)
        self._paged: dict[tuple[str, int], tuple[str, list[float]]] = {}
        for stem, ending, boxes in _notes(folder / VIEWS):
            self._pages[stem].append(ending)
            self._paged |= {(stem, number): (ending, box) for number, box in boxes}

    def add(self, entry: Entry, records: Iterable[_Record]) -> None:
        section, name = self.section, PurePath(entry.source).name
        # Namesakes are told apart as their pictures are.
        shown = Input(name if name.startswith(entry.stem) else f"{entry.stem}{PurePath(name).suffix}")
        statuses, warnings = set(), dict.fromkeys([entry.error] if entry.error else [])
        for ending in self._pages[entry.stem]:
            self._view(entry.stem, ending)
        for record in records:
            section.instrument = record.instrument
            section.models += [record.model] * (record.model not in section.models)
            statuses.add(record.status)
            warnings |= dict.fromkeys(record.warnings[: max(_MOST_WARNINGS - len(warnings), 0)])
            overlay = self._view(entry.stem, "overlay.jpg", "overlay.png", f"{record.frame}.overlay.jpg")
            for finding in record.findings:
                shown.findings += 1
                self.totals[finding["label"]] += 1
                if len(section.rows) < MOST_ROWS:
                    ending, box = self._paged.get((entry.stem, shown.findings), ("", finding["box"]))
                    cells = dict(
                        zip(_LEADING, (shown.name, record.frame, shown.findings, record.status), strict=False)
                    )
                    view = self._view(entry.stem, ending) if ending else overlay
                    section.rows.append(Row(cells | flattened(finding), view, box))
        shown.status = next((status for status in ("unusable", "degraded") if status in statuses), "ok")
        shown.status = {"begun": "interrupted", "failed": "failed"}.get(entry.state, shown.status)
        shown.notes = [self._scrubbed(note, entry) for note in warnings]
        section.inputs.append(shown)

    def _view(self, stem: str, *endings: str) -> int | None:
        name = next((name for ending in endings if (name := f"{stem}.{ending}") in self._files), None)
        if name is not None and name not in self._views:
            self._views[name] = len(self._views)
            self.section.views.append(View(name))
        return self._views.get(name or "")

    def _scrubbed(self, text: str, entry: Entry) -> str:
        for folder in sorted({*self._folders, str(PurePath(entry.source).parent)} - {".", "/"}, key=len)[
            ::-1
        ]:
            text = text.replace(f"{folder}/", "")
        return text


def _without_folder(value: object) -> object:
    return PurePath(value).name if isinstance(value, str) and "/" in value else value


def _notes(path: Path) -> list[Any]:
    return msgspec.json.Decoder().decode_lines(path.read_bytes()) if path.exists() else []
