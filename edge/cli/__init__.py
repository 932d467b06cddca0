"""The `edge` command. NumPy, OpenCV and the engine are imported only once a command runs."""

from __future__ import annotations

import logging
import tempfile
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import impact, plate, rings, sonar, sphere
from edge.cli.bench import bench
from edge.cli.options import Out
from edge.cli.service import journal, replay, selftest, serve
from edge.cli.terminal import print_result

# Each instrument's command, and the sample that the demo gives it.
INSTRUMENTS = {
    "sonar": (sonar.command, "sonar.xtf"),
    "impact": (impact.command, "impact.mp4"),
    "plate": (plate.command, "plate.jpg"),
    "rings": (rings.command, "rings.png"),
    "sphere": (sphere.command, "sphere.jpg"),
}
SAMPLES = Path(__file__).parents[1] / "samples"


def demo(
    instrument: Annotated[
        str | None, typer.Argument(help=f"One of: {', '.join(INSTRUMENTS)}. All of them if left out.")
    ] = None,
    out: Out = None,
) -> None:
    """Run the instruments on small simulated samples."""
    if instrument is not None and instrument not in INSTRUMENTS:
        raise typer.BadParameter(f"{instrument!r} is not one of: {', '.join(INSTRUMENTS)}")
    from edge.sinks.folder import new_run_folder
    from edge.sinks.report import write_report

    try:
        folder = out or Path(tempfile.mkdtemp(prefix="edge-demo-"))
        folder.mkdir(parents=True, exist_ok=True)
        folder = new_run_folder(folder) if any(folder.iterdir()) else folder
    except OSError as error:
        raise typer.BadParameter(f"{out}: {error.strerror}", param_hint="--out") from error
    runs = []
    for name in [instrument] if instrument else INSTRUMENTS:
        command, sample = INSTRUMENTS[name]
        runs.append(command([SAMPLES / sample], out=folder if instrument else folder / name))
    print_result(f"\nOpen {write_report(folder, [run for run in runs if run])} in a browser.")


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Turns pictures and sonar echoes into measurements.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich's help page alone would double the time to start.
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.command()(demo)
    for name, (command, _) in INSTRUMENTS.items():
        app.command(name)(command)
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
    build_app()(prog_name="edge")
