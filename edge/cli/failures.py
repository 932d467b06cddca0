"""Turns what went wrong into a message and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from edge.cli.terminal import tell
from edge.errors import EdgeError, InputError

INPUT_FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


@contextmanager
def explained(
    failures: tuple[type[Exception], ...] = (InputError, OSError), if_interrupted: str = ""
) -> Iterator[None]:
    """Any error of ours that is not among `failures` is a wrong call."""
    expected: tuple[type[Exception], ...] = (EdgeError, *failures)
    try:
        yield
    except expected as error:
        tell(f"error: {_cause(error)}")
        raise typer.Exit(INPUT_FAILED if isinstance(error, failures) else WRONG_CALL) from None
    except KeyboardInterrupt:
        tell(f"interrupted{if_interrupted}")
        raise typer.Exit(INTERRUPTED) from None


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
