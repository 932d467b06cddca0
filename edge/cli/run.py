"""The loop that every instrument's command runs: each input in turn, to the terminal and to files."""

from __future__ import annotations

import os
import stat
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import typer

from edge.cli.failures import INPUT_FAILED, explained
from edge.cli.jobs import Job, Summarising, Work
from edge.cli.options import Common
from edge.cli.terminal import Warnings, counted, print_result, progress_bar, table_heading, table_row, tell
from edge.cli.workers import WorkerLost, ahead, workers
from edge.errors import EdgeError, InputError
from edge.sinks.progress import Entry
from edge.sinks.record_files import as_json
from edge.sources.frames import Source
from edge.sources.paths import as_unicode, expand_paths

if TYPE_CHECKING:
    from edge.sinks.results import Results

_LONG_FILE_BYTES = 10 << 20


class _ReaderGone(Exception):
    """Standard output was closed, and there are no files to finish."""


def run(
    make_job: Callable[[], Job[Any]],
    inputs: Sequence[Path],
    common: Common,
    find_sources: Callable[[], Iterable[Source]] | None = None,
) -> Path | None:
    """Return the folder of results if every input was measured; else exit with the status that says why not.

    A job takes the files that `inputs` name, or else what `find_sources` makes of them.
    """
    cv2.setNumThreads(common.threads)
    with (
        warnings.catch_warnings(),
        explained((OSError, WorkerLost)),
        suppress(_ReaderGone),
        ExitStack() as held,
    ):
        warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
        job, results = make_job(), None
        sources = find_sources() if find_sources else None
        if common.out is not None:
            from edge.sinks.results import open_results

            results = held.enter_context(
                open_results(
                    common.out, inputs, job.finding_type, common.settings, common.labels, common.resume
                )
            )
        loop = _Loop(job, common.json, results)
        works = loop.works(loop.files(inputs) if sources is None else sources)
        if common.jobs > 1 or common.cluster:
            pool = held.enter_context(workers(common.jobs, common.cluster))
            works = ahead(works, make_job, common.threads, *pool)
        loop.measure_all(works)
        if loop.failures:
            raise typer.Exit(INPUT_FAILED)
        return results.folder.path if results else None
    raise typer.Exit


class _Loop:
    def __init__(self, job: Job[Any], as_lines: bool, results: Results | None) -> None:
        self._job, self._as_lines, self._results = job, as_lines, results
        self.failures = self._measured = self._skipped = 0

    def files(self, inputs: Sequence[Path]) -> Iterator[Path]:
        for named in inputs:
            try:
                yield from expand_paths([named], self._job.suffixes)
            except InputError as error:
                self._fail(str(error))

    def works(self, items: Iterable[Path | Source]) -> Iterator[Work]:
        for item in items:
            source = as_unicode(item)
            version = _version(item)
            if self._results and (earlier := self._results.earlier(source, version)):
                self._skipped += 1
                if earlier.error:
                    self._fail(f"{earlier.error} (when it was measured)")
                continue
            pictures = self._results.folder.pictures_for(_file(item)) if self._results else None
            yield Work(item, source, version, pictures, partial(self._job.measure, item, source, pictures))

    def measure_all(self, works: Iterable[Work]) -> None:
        for work in works:
            entry = Entry(work.source, work.version, work.pictures.stem if work.pictures else "")
            self._note(entry)
            entry.error = self._try(work)
            if entry.error:
                self._fail(entry.error)
            self._measured += not entry.error
            entry.state = "failed" if entry.error else "done"
            self._note(entry)
        if self._skipped:
            tell(f"skipped what was already measured: {self._skipped}")
        if self._results and self._measured + self._skipped:
            tell(f"results are in {self._results.folder.path}")

    def _note(self, entry: Entry) -> None:
        if self._results:
            self._results.note(entry)

    def _fail(self, message: str) -> None:
        tell(f"error: {message}")
        self.failures += 1

    def _try(self, work: Work) -> str | None:
        """Return what went wrong with this input, if anything did."""
        try:
            self._measure(work)
        except InputError as error:
            return as_unicode(error)
        except (EdgeError, OSError, WorkerLost, _ReaderGone):
            raise  # The next input would fare no better.
        except Exception as error:
            if os.environ.get("EDGE_TRACEBACK"):
                raise
            return f"{work.source}: a bug in EdgeGauge: {error!r} (EDGE_TRACEBACK=1 shows where)"
        return None

    def _measure(self, work: Work) -> None:
        job, item, told = self._job, work.item, Warnings(work.source)
        is_long = item.stat().st_size > _LONG_FILE_BYTES if isinstance(item, Path) else item.is_long
        columns = job.columns(item)
        found = 0
        statuses = set()
        last = None
        with (
            progress_bar(_file(item).name, is_long) as on_progress,
            closing(work.records(on_progress)) as records,
        ):
            for record in records:
                statuses.add(record.status)
                for warning in record.warnings:
                    told.add(warning)
                if self._results:
                    self._results.files.write(record, found + 1)
                if self._as_lines:
                    self._print(as_json(record))
                else:
                    if record.findings and not found:
                        self._print(table_heading(columns))
                    for number, finding in enumerate(record.findings, found + 1):
                        self._print(table_row(columns, number, finding, record))
                found += len(record.findings)
                last = record
        if not self._as_lines:
            count = counted(found, job.noun)
            if last and isinstance(job, Summarising) and isinstance(item, Source) and not item.is_sequence:
                count = job.summary(last)
            self._print(f"{work.source}: {_with_status(count, statuses)}")

    def _print(self, line: str) -> None:
        if not print_result(line) and self._results is None:
            raise _ReaderGone


def _file(item: Path | Source) -> Path:
    return item if isinstance(item, Path) else item.path


def _version(item: Path | Source) -> tuple[int, int] | None:
    with suppress(OSError):
        status = _file(item).stat()
        if (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)) and not getattr(
            item, "is_live", False
        ):
            return status.st_size, status.st_mtime_ns
    return None


def _with_status(count: str, statuses: Set[str]) -> str:
    """Seeing nothing must not read the same as being blind."""
    worst = next((status for status in ("unusable", "degraded") if status in statuses), None)
    if worst is None:
        return count
    return f"{count} ({worst}{'' if len(statuses) == 1 else ' in places'})"
