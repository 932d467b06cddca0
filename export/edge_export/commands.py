"""`edge train`, `export`, `eval` and `simulate`. PyTorch is imported only once one of them runs."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.failures import explained
from edge.cli.options import Backend, Delegate, Model, Provider, chosen_backend
from edge.cli.terminal import print_result, tell
from edge.errors import InputError, ModelError, SettingError

Instrument = Annotated[
    str, typer.Argument(metavar="INSTRUMENT", help="sonar, impact, plate, rings or sphere.")
]
Data = Annotated[
    Path, typer.Option(metavar="DIR", help="Pictures with YOLO, VOC, COCO, LabelMe or mask labels.")
]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="cpu or cuda:N. By default a GPU, if any.")]
MaxLoss = Annotated[
    float, typer.Option(metavar="POINTS", min=0, help="How much of the score, out of 100, int8 may lose.")
]
_TRAIN_EXTRA = {
    "ai_edge_litert",
    "flatbuffers",
    "huggingface_hub",
    "matplotlib",
    "onnx",
    "safetensors",
    "torch",
}
_QUANTISATION_SHARE = 0.3


class _Telling(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"{'warning: ' * (record.levelno > logging.INFO)}{record.getMessage()}")


@contextmanager
def reporting(if_interrupted: str = "") -> Iterator[None]:
    """Show progress, and turn errors into a message and an exit status."""
    log, handler = logging.getLogger("edge"), _Telling()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with explained((InputError, ModelError, OSError), if_interrupted):
            try:
                yield
            except ModuleNotFoundError as error:
                if error.name not in _TRAIN_EXTRA:
                    raise
                raise SettingError(
                    f"this needs {error.name}, from the training side: pip install 'edgegauge[train]'"
                ) from None
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True


def train(
    instrument: Instrument,
    data: Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The new model folder.")],
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Start from this, not the shipped one.")
    ] = None,
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="edge, or paper: the large one.")] = None,
    from_scratch: Annotated[bool, typer.Option("--from-scratch", help="Start from random weights.")] = False,
    minutes: Annotated[float | None, typer.Option(min=0.001, metavar="N", help="By default 10.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an interrupted run.")] = False,
    device: Device = None,
    max_loss: MaxLoss = 1.0,
) -> None:
    """Fine-tune an instrument's model on your labelled pictures."""
    with reporting(": the same command with --resume goes on"):
        from edge_export import fine_tuning, team
        from edge_export.publishing import Allowance

        run = fine_tuning.Run(instrument, data, out, model, preset, from_scratch, minutes, resume)
        allowance = Allowance(max_loss, min(Allowance.minutes, _QUANTISATION_SHARE * (minutes or 10)))
        with team.joined(device) as chosen:
            evaluations = fine_tuning.train(run, allowance, chosen)
        if evaluations:
            _print_scores({"before": evaluations[0].rounded(), "after": evaluations[1].rounded()})
            tell(f"the model is in {out}: edge {instrument} INPUT --model {out}")


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="To calibrate on. By default what it learned from.")
    ] = None,
    minutes: Annotated[
        float, typer.Option(min=0, metavar="N", help="Of quantisation-aware fine-tuning, if that is needed.")
    ] = 3.0,
    device: Device = None,
    max_loss: MaxLoss = 1.0,
) -> None:
    """Write and check a model's ONNX and TFLite graphs."""
    with reporting():
        from edge_export import fine_tuning, team
        from edge_export.publishing import Allowance

        with team.joined(device) as chosen:
            fine_tuning.export(model, data, Allowance(max_loss, minutes), chosen)
        tell(f"the graphs are in {model}")


def evaluate(
    instrument: Instrument,
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also plot curves and the worst faults.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="train, val, test or all. By default test, if there is one."),
    ] = None,
    model: Model = None,
    backend: Backend = None,
    provider: Provider = None,
    delegate: Delegate = None,
) -> None:
    """Score a model on labelled pictures."""
    with reporting():
        from edge_export.assessing import evaluated

        report = evaluated(instrument, data, split, model, chosen_backend(backend, provider, delegate), out)
        if as_json:
            print_result(json.dumps(report))
        else:
            _print_scores({report["split"]: report["scores"]})


def simulate(
    instrument: Instrument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many pictures or survey lines.")] = 20,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    backgrounds: Annotated[Path | None, typer.Option(metavar="DIR", help="Photos to draw on.")] = None,
) -> None:
    """Write a labelled simulated set; for sonar, XTF surveys too."""
    with reporting():
        from edge_export.task import task_for

        task = task_for(instrument)
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise SettingError(f"{out} is not empty: name a new folder")
        task.simulate(out, count, seed, backgrounds)
        tell(f"the set is in {out}")


def _print_scores(columns: Mapping[str, Mapping[str, float | None]]) -> None:
    names = list(dict.fromkeys(name for scores in reversed(list(columns.values())) for name in scores))
    width = max(map(len, names))
    print_result(" " * width + "".join(f"{heading:>10}" for heading in columns))
    for name in names:
        values = (scores.get(name) for scores in columns.values())
        cells = ("-" if v is None else str(v) if isinstance(v, int) else f"{v:.3f}" for v in values)
        print_result(f"{name:{width}}" + "".join(f"{cell:>10}" for cell in cells))
