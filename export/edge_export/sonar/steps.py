"""How the sonar's recipe is followed."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import torch

from edge.engine.model_folder import Card
from edge.instruments.sonar.detector import DetectorSettings
from edge.instruments.sonar.instrument import Sonar
from edge_export import yolo
from edge_export.feeding import Samples
from edge_export.recipe import Recipe, fit, fit_further
from edge_export.sets import read_set
from edge_export.sonar import crops
from edge_export.sonar import scores as scoring
from edge_export.sonar.mining import Critic
from edge_export.sonar.net import SonarNet
from edge_export.sonar.scenes import picture_scene
from edge_export.sonar.survey import Survey


class Options(msgspec.Struct, forbid_unknown_fields=True):
    min_score: float
    real_sets: list[str] = []
    anchor_crops: int = 1000
    test_surveys: int = 100


def _crops(recipe: Recipe, data: Path) -> crops.Crops:
    sets = (read_set(data / name) for name in msgspec.convert(recipe.options, Options).real_sets)
    # Tiles without a box show logs and wrecks that nobody boxed, so they are no negatives.
    return crops.Crops([picture_scene(tile) for tiles in sets for tile in tiles.part("train") if tile.shapes])


def samples(recipe: Recipe, card: Card, data: Path) -> Samples:
    return partial(crops.samples, _crops(recipe, data).windows, np.array(card.settings["anchors"]))


def train(recipe: Recipe, data: Path, out: Path, device: str) -> None:
    options, seed = msgspec.convert(recipe.options, Options), recipe.schedule.seed
    windows = islice(_crops(recipe, data).windows(np.random.default_rng(seed)), options.anchor_crops)
    boxes = np.vstack([window.boxes for window in windows])
    anchors = yolo.kmeans_anchors(boxes[:, 2:] - boxes[:, :2])
    card = recipe.card(DetectorSettings(anchors.tolist(), options.min_score))
    torch.manual_seed(seed)
    model = SonarNet(recipe.preset)
    fit(model, yolo.loss, samples(recipe, card, data), recipe, card, out, device)
    mining = replace(_crops(recipe, data), critic=Critic(model, anchors))
    fit_further(model, yolo.loss, partial(crops.samples, mining.windows, anchors), recipe, card, out, device)


@cache
def _test_surveys(count: int) -> list[Survey]:
    return list(scoring.surveys(scoring.TEST_SEED, count))


def scores(recipe: Recipe, data: Path, model: Path, backend: str) -> dict[str, float]:
    make, count = partial(Sonar, model, backend), msgspec.convert(recipe.options, Options).test_surveys
    simulated = scoring.on_surveys(make, _test_surveys(count))
    return simulated | scoring.on_pictures(make(), data / "sonar", "test")
