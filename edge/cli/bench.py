"""The options of `edge bench`."""

import json
from typing import Annotated

import typer

from edge.cli.options import Threads, check_instruments
from edge.cli.terminal import print_result, tell
from edge.errors import EdgeError

_COLUMNS = {"read_ms": "read", "prepare_ms": "prepare", "network_ms": "network", "measure_ms": "measure"}
_COLUMNS |= {"write_ms": "write", "median_ms": "median", "p99_ms": "99%", "peak_mb": "peak MB"}


def bench(
    instruments: Annotated[
        list[str] | None, typer.Argument(metavar="INSTRUMENT", help="By default all.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line instead.")] = False,
    seconds: Annotated[float, typer.Option(min=0, metavar="S", help="For each instrument and backend.")] = 2,
    threads: Threads = 1,
) -> None:
    """Time each instrument by stage, on each backend."""
    from edge.cli.timing import installed_backends, timed_alone

    chosen = check_instruments(instruments)
    if not as_json:
        print_result(f"{'ms a sample':23}" + "".join(f"{name:>9}" for name in (*_COLUMNS.values(), "runs")))
    failed = False
    for instrument in chosen:
        for backend in installed_backends():
            try:
                figures = timed_alone(instrument, backend, threads, seconds)
            except EdgeError as error:
                tell(f"error: {instrument} on {backend}: {error}")
                failed = True
                continue
            cells = "".join(f"{figures[name]:9.2f}" for name in _COLUMNS) + f"{figures['runs']:9}"
            print_result(json.dumps(figures) if as_json else f"{instrument:10}{backend:13}{cells}")
    raise typer.Exit(failed)
