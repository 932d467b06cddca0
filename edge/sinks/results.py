"""One run's results in a folder: begun afresh or resumed, filled input by input, and summed up at the end."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from edge.errors import SettingError
from edge.records import Finding
from edge.sinks.folder import RECORDS, SNIPPETS, STAGING, TABLES, ResultFolder, stems_of
from edge.sinks.passes import write_passes
from edge.sinks.progress import PROGRESS, Entry, Progress, read_progress
from edge.sinks.record_files import RecordFiles
from edge.sinks.report import write_report


class Results:
    def __init__(
        self, folder: ResultFolder, files: RecordFiles, progress: Progress, kept: list[Entry]
    ) -> None:
        self.folder, self.files, self._progress = folder, files, progress
        self._kept = {(entry.source, entry.version): entry for entry in kept if entry.version}

    def earlier(self, source: str, version: tuple[int, int] | None) -> Entry | None:
        """How this input ended in the run that is being resumed, if it did."""
        return self._kept.get((source, version)) if version else None

    def note(self, entry: Entry) -> None:
        if entry.state != "begun":
            self.files.flush()
            tables = (self.folder.path / name for name in TABLES)
            entry.sizes = {table.name: table.stat().st_size for table in tables if table.exists()}
        self._progress.note(entry)


@contextmanager
def open_results(
    asked: Path,
    inputs: Collection[Path],
    finding_type: type[Finding],
    settings: dict[str, Any],
    labels: str | None,
    resume: bool,
) -> Iterator[Results]:
    with ExitStack() as held:
        kept: list[Entry] = []
        if resume and (unfinished := _latest_run(asked)):
            progress = held.enter_context(closing(Progress(unfinished)))
            kept = _wind_back(unfinished, settings)
            folder = ResultFolder(unfinished, inputs, taken=[entry.stem for entry in kept])
        else:
            folder = held.enter_context(closing(ResultFolder(asked, inputs, labels)))
            progress = held.enter_context(closing(Progress(folder.path)))
        progress.restart(settings, kept)
        try:
            with closing(RecordFiles(folder.path, finding_type, goes_on=bool(kept))) as files:
                yield Results(folder, files, progress, kept)
        finally:
            shutil.rmtree(folder.path / STAGING, ignore_errors=True)
            if not (folder.path / RECORDS).exists():
                (folder.path / PROGRESS).unlink()
            else:
                if "lat" in finding_type.__struct_fields__:
                    write_passes(folder.path)
                write_report(folder.path, [folder.path])


def _latest_run(asked: Path) -> Path | None:
    notes = [*asked.glob(PROGRESS), *asked.glob(f"run-*/{PROGRESS}")]
    return max(notes, key=lambda note: (len(str(note)), note.parent.name)).parent if notes else None


def _wind_back(folder: Path, settings: dict[str, Any]) -> list[Entry]:
    """Remove what unfinished inputs left, and return the entries of the rest."""
    old_settings, entries = read_progress(folder)
    if changed := [name for name in old_settings | settings if old_settings.get(name) != settings.get(name)]:
        raise SettingError(f"the run in {folder} had another {changed[0]}, so this one cannot resume it")
    kept: list[Entry] = []
    for entry in entries:
        gave_records = entry.sizes.get(RECORDS, 0) > (kept[-1].sizes[RECORDS] if kept else 0)
        if entry.state == "done" or (entry.state == "failed" and gave_records):
            kept.append(entry)
    for table in filter(Path.exists, (folder / name for name in TABLES)):
        if size := kept[-1].sizes.get(table.name) if kept else None:
            os.truncate(table, size)
        else:
            table.unlink()
    begun, finished = {entry.stem for entry in entries}, {entry.stem for entry in kept}
    for file in [*folder.iterdir(), *folder.glob(f"{SNIPPETS}/*")]:
        if (stems := stems_of(file.name)) & begun and not stems & finished:
            file.unlink()
    return kept
