"""How the sonar's recipe is followed."""

from __future__ import annotations

import logging
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import torch

from edge.engine.model_folder import CARD, INT8_ONNX, WEIGHTS, ModelFolder
from edge.instruments.sonar.detector import DetectorSettings
from edge.instruments.sonar.instrument import Sonar
from edge_export import quantise, yolo
from edge_export.recipe import CHECKPOINT, Recipe, fit, load_weights, write_card
from edge_export.sonar import scores
from edge_export.sonar.crops import CROP, Crops
from edge_export.sonar.net import SonarNet
from edge_export.sonar.scenes import read_tiles

log = logging.getLogger("edge")


class Options(msgspec.Struct, forbid_unknown_fields=True):
    min_score: float
    real_sets: list[str] = []
    anchor_crops: int = 1000
    calibration_crops: int = 384
    test_surveys: int = 100


def _crops(options: Options, data: Path) -> Crops:
    # Tiles without a box show logs and wrecks that nobody boxed, so they are no negatives.
    return Crops(
        [tile for name in options.real_sets for tile in read_tiles(data / name, "train") if len(tile.boxes)]
    )


def train(recipe: Recipe, data: Path, out: Path, device: str) -> None:
    options = msgspec.convert(recipe.options, Options)
    crops = _crops(options, data)
    if (out / CARD).exists() and ((out / CHECKPOINT).exists() or not (out / WEIGHTS).exists()):
        settings = ModelFolder.open("sonar", out).settings(DetectorSettings)
    else:
        windows = islice(crops.windows(np.random.default_rng(recipe.schedule.seed)), options.anchor_crops)
        boxes = np.vstack([window.boxes for window in windows])
        settings = DetectorSettings(
            yolo.kmeans_anchors(boxes[:, 2:] - boxes[:, :2]).tolist(), options.min_score
        )
    torch.manual_seed(recipe.schedule.seed)
    samples = partial(crops.samples, np.array(settings.anchors))
    fit(SonarNet(recipe.preset), yolo.loss, samples, recipe, recipe.card(settings), out, device)


def _write_float(folder: ModelFolder, path: Path) -> None:
    model = SonarNet(folder.card.preset)
    load_weights(model, folder)
    quantise.write_float(model, np.zeros((1, CROP, CROP, 1), np.uint8), yolo.OUTPUT_NAMES, path)


def export(recipe: Recipe, data: Path, out: Path) -> None:
    options = msgspec.convert(recipe.options, Options)
    folder = ModelFolder.open("sonar", out)
    windows = _crops(options, data).windows(np.random.default_rng([recipe.schedule.seed, 1]))
    crops = [window.levels for window in islice(windows, options.calibration_crops)]
    batches = [np.vstack(crops[i : i + 16])[None, :, :, None] for i in range(0, len(crops), 16)]
    for batch in batches:
        batch[0, 0, :2, 0] = 0, 255  # pins the input's step to one grey level
    with tempfile.TemporaryDirectory() as scratch:
        _write_float(folder, Path(scratch, "float.onnx"))
        quantise.write_int8(Path(scratch, "float.onnx"), batches, out / INT8_ONNX)
    folder.card.settings["min_score"] = options.min_score
    folder.card.scores = {}
    write_card(out, folder.card, INT8_ONNX)


def score(recipe: Recipe, data: Path, out: Path) -> None:
    options = msgspec.convert(recipe.options, Options)
    folder = ModelFolder.open("sonar", out)
    with tempfile.TemporaryDirectory() as scratch:
        # A twin folder with the float graph in the int8 one's place runs the same chain.
        _write_float(folder, Path(scratch, INT8_ONNX))
        write_card(Path(scratch), ModelFolder.open("sonar", out).card, INT8_ONNX)
        for precision, make in (
            ("float", partial(Sonar, scratch, "onnxruntime")),
            ("int8", partial(Sonar, out)),
        ):
            found = scores.on_surveys(make, scores.surveys(scores.TEST_SEED, options.test_surveys))
            found |= scores.on_pictures(make(), data / "sonar", "test")
            folder.card.scores[precision] = {
                name: None if np.isnan(v) else round(v, 4) for name, v in found.items()
            }
            log.info("%s: %s", precision, folder.card.scores[precision])
    write_card(out, folder.card)
