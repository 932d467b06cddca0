"""The loop that every instrument's command runs: each input in turn, to the terminal and to files."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence, Set
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

import typer

from edge.cli.terminal import Column, Warnings, print_result, progress_bar, table_heading, table_row, tell
from edge.errors import EdgeError, InputError, SettingError
from edge.records import Finding, Record
from edge.sinks.folder import PictureFiles, ResultFolder
from edge.sinks.labels import checked_format
from edge.sinks.record_files import RecordFiles, as_json
from edge.sources.frames import Source
from edge.sources.paths import expand_paths

INPUT_FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130
_LONG_FILE_BYTES = 10 << 20

Input = TypeVar("Input", Path, Source, contravariant=True)


class Job(Protocol[Input]):
    """All that the loop needs to know of an instrument."""

    suffixes: Sequence[str]
    """Of the files that it takes from a folder."""
    finding_type: type[Finding]
    noun: str
    """What it calls one finding."""

    def columns(self, path: Input) -> Sequence[Column]: ...

    def measure(
        self, path: Input, source: str, pictures: PictureFiles | None, on_progress: Callable[[float], None]
    ) -> Generator[Record, None, None]:
        """Yield the input's records, and save its pictures if there is a place for them."""


@runtime_checkable
class Summarising(Protocol):
    """A job that has more to say of a still than how many findings it holds."""

    def summary(self, record: Record) -> str: ...


class _ReaderGone(Exception):
    """Standard output was closed, and there are no files to finish."""


def run(
    make_job: Callable[[], Job[Any]],
    inputs: Sequence[Path],
    as_lines: bool,
    out: Path | None,
    find_sources: Callable[[], Iterable[Source]] | None = None,
    labels: str | None = None,
) -> None:
    """Return if every input was measured; otherwise exit with the status that says why not.

    A job takes the files that `inputs` name, or else what `find_sources` makes of them.
    """
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
        try:
            with ExitStack() as files:
                if labels is not None and checked_format(labels) and out is None:
                    raise SettingError("--labels needs --out")
                loop = _Loop(make_job(), as_lines)
                sources = find_sources() if find_sources else None
                if out is not None:
                    folder = files.enter_context(closing(ResultFolder(out, inputs, labels)))
                    files.enter_context(closing(loop.write_to(folder)))
                status = 0 if loop.measure_all(inputs, sources) else INPUT_FAILED
        except _ReaderGone:
            status = 0
        except KeyboardInterrupt:
            tell("interrupted")
            status = INTERRUPTED
        except EdgeError as error:
            tell(f"error: {error}")
            status = WRONG_CALL
        except OSError as error:
            tell(f"error: the results cannot be written: {error}")
            status = INPUT_FAILED
    if status:
        raise typer.Exit(status)


class _Loop:
    def __init__(self, job: Job[Any], as_lines: bool) -> None:
        self._job = job
        self._as_lines = as_lines
        self._folder: ResultFolder | None = None
        self._files: RecordFiles | None = None

    def write_to(self, folder: ResultFolder) -> RecordFiles:
        self._folder, self._files = folder, RecordFiles(folder.path, self._job.finding_type)
        return self._files

    def measure_all(self, inputs: Sequence[Path], sources: Iterable[Source] | None) -> bool:
        outcomes = [self._try(source) for source in sources or ()]
        for named in inputs if sources is None else ():
            try:
                outcomes += [self._try(path) for path in expand_paths([named], self._job.suffixes)]
            except InputError as error:
                tell(f"error: {error}")
                outcomes.append(False)
        if self._folder and any(outcomes):
            tell(f"results are in {self._folder.path}")
        return all(outcomes)

    def _try(self, path: Path | Source) -> bool:
        source = os.fsencode(str(path)).decode(errors="replace")  # JSON holds only Unicode.
        try:
            self._measure(path, source)
        except InputError as error:
            tell(f"error: {error}")
        except (EdgeError, OSError, _ReaderGone):
            raise  # The next input would fare no better.
        except Exception as error:
            if os.environ.get("EDGE_TRACEBACK"):
                raise
            tell(f"error: {source}: a bug in EdgeGauge: {error!r} (EDGE_TRACEBACK=1 shows where)")
        else:
            return True
        return False

    def _measure(self, path: Path | Source, source: str) -> None:
        job, told = self._job, Warnings(source)
        file = path if isinstance(path, Path) else path.path
        is_long = path.stat().st_size > _LONG_FILE_BYTES if isinstance(path, Path) else path.is_long
        pictures = self._folder.pictures_for(file) if self._folder else None
        columns = job.columns(path)
        found = 0
        statuses = set()
        last = None
        with (
            progress_bar(file.name, is_long) as on_progress,
            closing(job.measure(path, source, pictures, on_progress)) as records,
        ):
            for record in records:
                statuses.add(record.status)
                for warning in record.warnings:
                    told.add(warning)
                if self._files:
                    self._files.write(record, found + 1)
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
            count = f"{found or 'no'} {job.noun}{'' if found == 1 else 's'}"
            if last and isinstance(job, Summarising) and isinstance(path, Source) and not path.is_sequence:
                count = job.summary(last)
            self._print(f"{source}: {_with_status(count, statuses)}")

    def _print(self, line: str) -> None:
        if not print_result(line) and self._files is None:
            raise _ReaderGone


def _with_status(count: str, statuses: Set[str]) -> str:
    """Seeing nothing must not read the same as being blind."""
    worst = next((status for status in ("unusable", "degraded") if status in statuses), None)
    if worst is None:
        return count
    return f"{count} ({worst}{'' if len(statuses) == 1 else ' in places'})"
