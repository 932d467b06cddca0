"""The arguments and options that every instrument's command takes."""

from pathlib import Path
from typing import Annotated

import typer

from edge.engine.backends import ONNX_RUNTIME, TFLITE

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
    typer.Option(metavar="NAME", help="native, onnxruntime or tflite. By default native."),
]
Provider = Annotated[str | None, typer.Option(metavar="NAME", help="For onnxruntime: cpu, cuda or tensorrt.")]
Delegate = Annotated[str | None, typer.Option(metavar="LIBRARY", help="For tflite: a delegate to load.")]
Labels = Annotated[
    str | None,
    typer.Option(metavar="FORMAT", help="yolo or coco: with --out, write the findings as a set to train on."),
]
Threads = Annotated[int, typer.Option(metavar="N", min=1, help="Threads for the network.")]
MinScore = Annotated[
    float | None,
    typer.Option(
        metavar="SCORE", min=0, max=1, help="Drop findings that score less. By default the model's own."
    ),
]


def chosen_backend(backend: str | None, provider: str | None, delegate: str | None) -> str | None:
    """The three options as the one name that instruments take."""
    for name, option, device in (ONNX_RUNTIME, "--provider", provider), (TFLITE, "--delegate", delegate):
        if device is not None:
            if (backend or name).lower() != name:
                raise typer.BadParameter(f"{option} is for --backend {name}")
            backend = f"{name}:{device}"
    return backend
