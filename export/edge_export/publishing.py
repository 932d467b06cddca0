"""Writes a model folder's graphs, and lets them in only once they are seen to follow the weights."""

from __future__ import annotations

import logging
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import nn

from edge.engine.backends import BACKENDS, NATIVE, ONNX_RUNTIME, TFLITE
from edge.engine.model_folder import FLOAT_ONNX, INT8_ONNX, INT8_TFLITE, WEIGHTS, ModelFolder
from edge.errors import ModelError
from edge.records import Array
from edge_export import quantise
from edge_export.evaluation import Evaluation
from edge_export.feeding import Samples
from edge_export.recipe import CHECKPOINT, load_weights, write_card, write_weights
from edge_export.rounding import rounding
from edge_export.sets import LabelledSet, read_set
from edge_export.task import Task
from edge_export.training import Schedule, Trainer

log = logging.getLogger("edge")

FLOAT = "float"
_CALIBRATION_BATCH = 16
_CHECK_SEED = 5_000_001
_LEAST_FLOAT_DB, _GOOD_INT8_DB, _BACKENDS_APART_DB = 50.0, 20.0, 6.0


@dataclass
class Allowance:
    points: float = 1.0
    """How much of the instrument's score, out of 100, an int8 graph may lose."""
    minutes: float = 3.0
    """For quantisation-aware fine-tuning, if calibration alone loses more."""


def publish(
    task: Task, folder: Path, samples: Samples, check: LabelledSet, allowance: Allowance, device: str
) -> None:
    """Calibrate on `samples` and score on `check`. A folder whose graphs fail is left as it was."""
    opened = ModelFolder.open(None, folder)
    model = task.network(opened.card)
    load_weights(model, opened)
    crops = [s[0] for s in islice(samples(np.random.default_rng(_CHECK_SEED)), task.calibration_crops)]
    with _replacing(folder) as draft:
        write_graphs(task, model, crops, draft)
        with runnable(draft, FLOAT) as (twin, backend):
            name, reference = task.evaluate(twin, backend, check).headline
        if math.isnan(reference):
            raise ModelError(f"{check.folder} cannot score a model: it has no labels that tell {name}")
        scores = _int8_scores(task, draft, check, name)
        is_tuned = 100 * (reference - min(scores.values())) > allowance.points and allowance.minutes > 0
        if is_tuned:
            log.info(
                "%s falls from %.3f to %.3f in int8: fine-tuning for it",
                name,
                reference,
                min(scores.values()),
            )
            schedule = Schedule(
                minutes=allowance.minutes,
                batch=task.batch,
                learning_rate=task.learning_rate / 10,
                weight_decay=0,
            )
            with rounding(model):
                Trainer(model, task.loss(opened.card), schedule, draft / CHECKPOINT, device).fit(samples)
            (draft / CHECKPOINT).unlink()
            write_graphs(task, model, crops, draft)
            scores = _int8_scores(task, draft, check, name)
        worst = min(scores, key=scores.__getitem__)
        if (lost := 100 * (reference - scores[worst])) > allowance.points:
            raise ModelError(
                f"not published: {name} falls from {reference:.3f} in float to {scores[worst]:.3f} "
                f"on {worst}, by {lost:.1f} points where --max-loss allows {allowance.points:g}"
            )
        scores = {FLOAT: reference} | scores
        log.info("%s: %s", name, ", ".join(f"{key} {score:.3f}" for key, score in scores.items()))
        card = ModelFolder.open(None, draft).card
        card.export |= {"score": name, "pictures": len(check), "quantisation_aware": is_tuned}
        card.export["scores"] = {key: round(score, 4) for key, score in scores.items()}
        write_card(draft, card)


def _int8_scores(task: Task, draft: Path, check: LabelledSet, name: str) -> dict[str, float]:
    return {backend: task.evaluate(draft, backend, check).scores[name] for backend in BACKENDS}


def write_graphs(task: Task, model: nn.Module, crops: list[Array], draft: Path) -> None:
    from edge_export.tflite import write_tflite  # Training alone needs no LiteRT.

    card = ModelFolder.open(None, draft).card
    batches = [np.stack(crops[i : i + _CALIBRATION_BATCH]) for i in range(0, len(crops), _CALIBRATION_BATCH)]
    for batch in batches:
        batch[0, 0, :2, 0] = 0, 255  # Pins the input's step to one grey level.
    write_weights(model, draft)
    quantise.write_float(
        model, batches[0][:1], task.output_names(card), draft / FLOAT_ONNX, task.takes_any_size
    )
    quantise.write_int8(draft / FLOAT_ONNX, batches, draft / INT8_ONNX)
    write_tflite(draft / INT8_ONNX, batches[0][:1].shape, draft / INT8_TFLITE)
    card.scores, card.export = {}, {"least_snr_db": _parity(model, batches[0][:8], draft)}
    write_card(draft, card, WEIGHTS, FLOAT_ONNX, INT8_ONNX, INT8_TFLITE)


def _parity(model: nn.Module, pixels: Array, draft: Path) -> dict[str, float]:
    """For each way to run it, the signal-to-noise ratio of its worst output against PyTorch's."""
    from edge.engine.network import Network

    with torch.no_grad():
        exact = [output.numpy() for output in model(torch.from_numpy(pixels))]
    ways = {FLOAT: (FLOAT_ONNX, ONNX_RUNTIME), NATIVE: (INT8_ONNX, NATIVE)}
    ways |= {ONNX_RUNTIME: (INT8_ONNX, ONNX_RUNTIME), TFLITE: (INT8_TFLITE, TFLITE)}
    ratios = {}
    for way, (name, backend) in ways.items():
        network = Network(draft / name, backend)
        outputs = map(np.concatenate, zip(*(network.run(picture[None]) for picture in pixels), strict=True))
        ratios[way] = np.array([_snr_db(got, wanted) for got, wanted in zip(outputs, exact, strict=True)])
    # An output that is all but zero has a low ratio in any int8 graph. What that costs, the scores tell.
    least_int8 = np.minimum(ratios[ONNX_RUNTIME], _GOOD_INT8_DB) - _BACKENDS_APART_DB
    for way, (name, backend) in ways.items():
        if not (is_right := ratios[way] >= (_LEAST_FLOAT_DB if way == FLOAT else least_int8)).all():
            raise ModelError(
                f"not published: output {is_right.argmin()} of {name} on {backend} is not PyTorch's"
            )
    return {way: round(float(decibels.min()), 1) for way, decibels in ratios.items()}


def _snr_db(got: Array, wanted: Array) -> float:
    return 10 * math.log10((np.square(wanted).mean() + 1e-12) / (np.square(got - wanted).mean() + 1e-20))


@contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """Give a copy of the folder, which takes its place if all goes well."""
    folder = folder.resolve()
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        draft = Path(
            shutil.copytree(
                folder, Path(scratch, "new"), ignore=shutil.ignore_patterns(CHECKPOINT.replace(".", "*."))
            )
        )
        yield draft
        os.sync()
        old = folder.rename(Path(scratch, "old"))
        try:
            draft.rename(folder)
        finally:
            if not folder.exists():
                old.rename(folder)


@contextmanager
def runnable(folder: Path, way: str) -> Iterator[tuple[Path, str]]:
    """Give the model and backend with which an instrument runs on a backend, or in `FLOAT`."""
    if way != FLOAT:
        yield folder, way
        return
    opened = ModelFolder.open(None, folder)
    with tempfile.TemporaryDirectory() as twin:
        shutil.copy(opened.file(FLOAT_ONNX), Path(twin, INT8_ONNX))
        write_card(Path(twin), opened.card, INT8_ONNX)
        yield Path(twin), ONNX_RUNTIME


def record_scores(folder: Path, score: Callable[[Path, str], dict[str, float]], ways: list[str]) -> None:
    card = ModelFolder.open(None, folder).card
    for way in ways:
        with runnable(folder, way) as (model, backend):
            card.scores[way] = Evaluation(score(model, backend)).rounded()
        log.info("%s: %s", way, card.scores[way])
        write_card(folder, card)


@contextmanager
def simulated_check(task: Task) -> Iterator[LabelledSet]:
    with tempfile.TemporaryDirectory() as scratch:
        task.simulate(Path(scratch), task.check_pictures, _CHECK_SEED)
        yield read_set(Path(scratch))
