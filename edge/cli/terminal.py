"""What a run shows: results on standard output, and everything else on standard error."""

from __future__ import annotations

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from edge.records import Finding, Record

_WARNINGS_OF_A_KIND = 5


class Column(NamedTuple):
    """A field of a finding, or else of its record, in the readable table."""

    heading: str
    field: str
    width: int
    style: str = ""
    """As `format` takes it."""


def table_heading(columns: Sequence[Column]) -> str:
    return "   #" + "".join(f"  {column.heading:>{column.width}}" for column in columns)


def table_row(columns: Sequence[Column], number: int, finding: Finding, record: Record) -> str:
    row = f"{number:4d}"
    for column in columns:
        value = getattr(finding if hasattr(finding, column.field) else record, column.field)
        row += f"  {'-' if value is None else format(value, column.style):>{column.width}}"
    return row


def counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def print_result(line: str) -> bool:
    """False if the reader of standard output has gone. Later lines then go nowhere."""
    try:
        print(line, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return False
    return True


def tell(message: str) -> None:
    print(f"edge: {message}", file=sys.stderr)


class Warnings:
    """Says each of one input's warnings once, and only the first few that differ just in their numbers."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._told: dict[str, set[str]] = defaultdict(set)

    def add(self, warning: str) -> None:
        alike = self._told[re.sub(r"\d[\d,.]*", "", warning)]
        if warning not in alike and len(alike) <= _WARNINGS_OF_A_KIND:
            alike.add(warning)
            more = " (more like this are only in the records)" if len(alike) > _WARNINGS_OF_A_KIND else ""
            tell(f"warning: {self._source}: {warning}{more}")


@contextmanager
def progress_bar(name: str, shown: bool) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the fraction done. The bar appears only on a terminal."""
    if not (shown and sys.stderr.isatty()):
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Rich sends what it redirects to its own console, so results that go to a file must bypass it.
    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        task = progress.add_task(escape(name), total=1)
        yield lambda fraction: progress.update(task, completed=fraction)
