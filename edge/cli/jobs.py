"""What the command loop needs to know of an instrument, and of one input."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar, runtime_checkable

from edge.cli.terminal import Column
from edge.records import Finding, Record
from edge.sinks.folder import PictureFiles
from edge.sources.frames import OnProgress as OnProgress
from edge.sources.frames import Source

Input = TypeVar("Input", Path, Source, contravariant=True)


class Job(Protocol[Input]):
    suffixes: Sequence[str]
    """Of the files that it takes from a folder."""
    finding_type: type[Finding]
    noun: str
    """What it calls one finding."""

    def columns(self, path: Input) -> Sequence[Column]: ...

    def measure(
        self, path: Input, source: str, pictures: PictureFiles | None, on_progress: OnProgress
    ) -> Generator[Record, None, None]:
        """Yield the input's records, and save its pictures if there is a place for them."""


@runtime_checkable
class Summarising(Protocol):
    """A job that has more to say of a still than how many findings it holds."""

    def summary(self, record: Record) -> str: ...


@dataclass
class Work:
    item: Path | Source
    source: str
    version: tuple[int, int] | None
    """The size and time of its file or folder, if it is one."""
    pictures: PictureFiles | None
    records: Callable[[OnProgress], Generator[Record, None, None]]
