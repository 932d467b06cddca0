"""Writes a journal's records as the files that an instrument's `--out` gives."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from edge.errors import SettingError
from edge.records import Finding
from edge.service.storage import picture_path
from edge.sinks.journal import Entry
from edge.sinks.record_files import RecordFiles

ENTRIES = "journal.jsonl"


def _as_struct(fields: dict[str, Any], kinds: dict[tuple[str, ...], Any]) -> Any:
    """Built from the entry's own keys, so that a journal of any version can be read."""
    keys = tuple(fields)
    if keys not in kinds:
        kinds[keys] = msgspec.defstruct("Stored", keys)
    return kinds[keys](**fields)


def export(entries: Iterable[Entry], state: Path, out: Path) -> int:
    """Every entry goes into one file, and each source's records with findings into its folder. Count them."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SettingError(f"{out} is in use: name a new or empty folder")
    out.mkdir(parents=True, exist_ok=True)
    kinds: dict[tuple[str, ...], Any] = {}
    tables: dict[tuple[str, type[Finding]], tuple[Path, RecordFiles]] = {}
    numbers: Counter[str] = Counter()
    count = 0
    with ExitStack() as files, (out / ENTRIES).open("xb") as lines:
        for entry in entries:
            count += 1
            lines.write(entry.as_json() + b"\n")
            if not entry.findings:
                continue
            record = _as_struct(msgspec.json.decode(entry.body), kinds)
            record.findings = [_as_struct(finding, kinds) for finding in record.findings]
            key = entry.name, type(record.findings[0])
            if key not in tables:  # A name that was given to another instrument gets a second folder.
                folder = out / (f"{entry.name}.{entry.seq}" if entry.name in numbers else entry.name)
                (folder / "pictures").mkdir(parents=True)
                tables[key] = folder, files.enter_context(closing(RecordFiles(folder, key[1])))
            folder, table = tables[key]
            first = numbers[entry.name] + 1
            table.write(record, first)
            numbers[entry.name] += entry.findings
            with suppress(FileNotFoundError):
                shutil.copyfile(picture_path(state, entry.seq), folder / "pictures" / f"{first:06d}.jpg")
    return count
