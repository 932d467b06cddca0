"""The arguments and options that every instrument's command takes."""

from pathlib import Path
from typing import Annotated

import typer

# Inputs are not checked here: one that is missing or unreadable must not stop the others.
Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT", readable=False, help="Files, or folders of them.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON record a line instead of the table.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also write tables and pictures to this folder.")
]
Model = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A model folder to use instead of the shipped one.")
]
Backend = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="native or onnxruntime. By default native, if it can run the model."),
]
Threads = Annotated[int, typer.Option(metavar="N", min=1, help="Threads for the network.")]
MinScore = Annotated[
    float | None,
    typer.Option(
        metavar="SCORE", min=0, max=1, help="Drop findings that score less. By default the model's own."
    ),
]
