"""The arguments and options that every instrument's command takes."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from edge.engine.backends import ONNX_RUNTIME, TFLITE
from edge.instruments import INSTRUMENTS
from edge.sources.paths import as_unicode


def option(unit: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=unit, help=text)


# Inputs are not checked here: one that is missing or unreadable must not stop the others.
Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT", readable=False, help="Files, or folders of them.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON record a line instead of the table.")]
Out = Annotated[Path | None, option("DIR", "Also write tables, pictures and a report to this folder.")]
Model = Annotated[Path | None, option("DIR", "A model folder to use instead of the shipped one.")]
Backend = Annotated[
    str | None,
    option("NAME", "native, onnxruntime or tflite. By default native."),
]
Provider = Annotated[str | None, option("NAME", "For onnxruntime: cpu, cuda or tensorrt.")]
Delegate = Annotated[str | None, option("LIBRARY", "For tflite: a delegate to load.")]
Threads = Annotated[int, typer.Option(metavar="N", min=1, help="Threads for the network.")]
MinScore = Annotated[
    float | None,
    typer.Option(
        metavar="SCORE", min=0, max=1, help="Drop findings that score less. By default the model's own."
    ),
]
_NO_SETTINGS = ("inputs", "json", "out", "labels", "threads", "jobs", "cluster", "resume")
"""These change no result."""


def check_instruments(names: Sequence[str] | None) -> Sequence[str]:
    """All of them, if none is named."""
    if unknown := set(names or ()) - set(INSTRUMENTS):
        raise typer.BadParameter(f"{unknown.pop()!r} is not one of: {', '.join(INSTRUMENTS)}")
    return names or INSTRUMENTS


def chosen_backend(backend: str | None, provider: str | None, delegate: str | None) -> str | None:
    """The three options as the one name that instruments take."""
    for name, option, device in (ONNX_RUNTIME, "--provider", provider), (TFLITE, "--delegate", delegate):
        if device is not None:
            if (backend or name).lower() != name:
                raise typer.BadParameter(f"{option} is for --backend {name}")
            backend = f"{name}:{device}"
    return backend


@dataclasses.dataclass
class Common:
    json: Json = False
    out: Out = None
    labels: Annotated[
        str | None,
        option("FORMAT", "yolo or coco: with --out, write the findings as a set to train on."),
    ] = None
    model: Model = None
    backend: Backend = None
    provider: Provider = None
    delegate: Delegate = None
    threads: Threads = 1
    jobs: Annotated[
        int, typer.Option(metavar="N", min=1, max=1024, help="Measure this many inputs at once.")
    ] = 1
    cluster: Annotated[str | None, option("ADDRESS", "Measure on this Dask scheduler's workers.")] = None
    resume: Annotated[bool, typer.Option("--resume", help="Skip the inputs that --out already holds.")] = (
        False
    )
    settings: dict[str, Any] = dataclasses.field(default_factory=dict, init=False)
    """Every option of the command that was given and bears on the results."""

    def __post_init__(self) -> None:
        self.backend = chosen_backend(self.backend, self.provider, self.delegate)
        if self.out is None and (self.labels or self.resume):
            raise typer.BadParameter(f"{'--labels' if self.labels else '--resume'} needs --out")
        if self.labels and not self.is_one_pass:
            raise typer.BadParameter("--labels does not go with --jobs, --cluster or --resume")

    @property
    def is_one_pass(self) -> bool:
        """Whether this process measures every input itself, in turn."""
        return self.jobs == 1 and not self.cluster and not self.resume

    @property
    def engine(self) -> dict[str, Any]:
        """The keywords that every instrument takes."""
        return {"model": self.model, "backend": self.backend, "threads": self.threads}


def instrument_command(function: Callable[..., Path | None]) -> Callable[..., Path | None]:
    """Spell a parameter that is a dataclass out as one option for each field. One must be `common`."""
    parameters = inspect.signature(function).parameters
    groups = {name: p.annotation for name, p in parameters.items() if dataclasses.is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]
    own = [parameter for name, parameter in parameters.items() if name not in groups]
    signature = inspect.Signature([*own, *(field for group in fields.values() for field in group.values())])

    @functools.wraps(function)
    def command(*arguments: Any, **options: Any) -> Path | None:
        call = signature.bind(*arguments, **options)
        call.apply_defaults()
        values = dict(call.arguments)
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields[name]})  # type: ignore[operator]
        values["common"].settings = {
            name: as_unicode(value) if isinstance(value, Path | str) else value
            for name, value in call.arguments.items()
            if name not in _NO_SETTINGS and value != signature.parameters[name].default
        }
        return function(**values)

    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    return command
