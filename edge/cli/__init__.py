"""The `edge` command. NumPy, OpenCV and the engine are imported only once a command runs."""

from __future__ import annotations

import atexit
import gc
import logging
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import rings
from edge.cli.bench import bench
from edge.cli.options import Out, check_instruments
from edge.cli.service import journal, replay, selftest, serve
from edge.cli.terminal import print_result
from edge.instruments import INSTRUMENTS, sample_of

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def _command(instrument: str) -> Callable[..., Path | None]:
    command: Callable[..., Path | None] = import_module(f"edge.cli.{instrument}").command
    return command


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print_result(f"EdgeGauge {version('edgegauge')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def demo(
    instrument: Annotated[
        str | None, typer.Argument(help=f"One of: {', '.join(INSTRUMENTS)}. All of them if left out.")
    ] = None,
    out: Out = None,
) -> None:
    """Run the instruments on small simulated samples."""
    names = check_instruments([] if instrument is None else [instrument])
    from edge.sinks.folder import new_run_folder
    from edge.sinks.report import write_report

    try:
        folder = out or Path(tempfile.mkdtemp(prefix="edge-demo-"))
        folder.mkdir(parents=True, exist_ok=True)
        folder = new_run_folder(folder) if any(folder.iterdir()) else folder
    except OSError as error:
        raise typer.BadParameter(f"{out}: {error.strerror}", param_hint="--out") from error
    runs = [_command(name)([sample_of(name)], out=folder if instrument else folder / name) for name in names]
    print_result(f"\nOpen {write_report(folder, [run for run in runs if run])} in a browser.")


def build_app(called: str | None = None) -> typer.Typer:
    """If an instrument is what will be called, the other commands are left out, to start sooner."""
    app = typer.Typer(
        help="Turns pictures and sonar echoes into measurements.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich's help page alone would double the time to start.
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    app.command()(demo)
    if called in INSTRUMENTS:
        app.command(called)(_command(called))
        return app
    from importlib.metadata import entry_points

    for name in INSTRUMENTS:
        app.command(name)(_command(name))
    app.command("rings-sheet")(rings.sheet)
    app.command()(rings.calibrate)
    for function in (serve, replay, journal, selftest, bench):
        app.command()(function)
    # Each entry point is a command's function. Its module must be as light to import as this one.
    for entry in entry_points(group="edgegauge.commands"):
        app.command(entry.name)(entry.load())
    return app


def main() -> None:
    logging.basicConfig(format="edge: warning: %(message)s")
    # Collections over what the imports and the model leave would take a tenth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    build_app(*sys.argv[1:2])(prog_name="edge")
