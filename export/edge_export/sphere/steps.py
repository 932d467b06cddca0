"""How the sphere's recipe is followed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec
import torch

from edge.engine.model_folder import Card, ModelFolder
from edge.instruments.sphere.instrument import Sphere
from edge_export.evaluation import LOWEST_SCORE
from edge_export.feeding import Samples
from edge_export.recipe import Recipe, fit
from edge_export.sets import read_set
from edge_export.sphere import scores as scoring
from edge_export.sphere.backdrops import indoor_photos
from edge_export.sphere.crops import ANCHORS, Crops
from edge_export.sphere.loss import LOGIT_GAIN
from edge_export.sphere.scenes import LABELS
from edge_export.sphere.task import TASK, Settings, Switches


class Options(Switches, forbid_unknown_fields=True, kw_only=True):
    min_score: float
    fresh_scenes: float = 0.15
    test_scenes: int = 200
    real_sets: Sequence[str] = ("steel_bench", "steel_video")


def samples(recipe: Recipe, card: Card, data: Path) -> Samples:
    options = msgspec.convert(recipe.options, Options)
    return Crops(indoor_photos(data)["train"], options.stitching, fresh=options.fresh_scenes).samples


def train(recipe: Recipe, data: Path, out: Path, device: str) -> None:
    options = msgspec.convert(recipe.options, Options)
    switches = Switches(options.attention, options.mining, options.stitching)
    gain = LOGIT_GAIN if options.mining else 1.0
    card = recipe.card(Settings(ANCHORS.tolist(), options.min_score, list(LABELS), gain, switches))
    torch.manual_seed(recipe.schedule.seed)
    fit(TASK.network(card), TASK.loss(card), samples(recipe, card, data), recipe, card, out, device)


def scores(recipe: Recipe, data: Path, model: Path, backend: str) -> dict[str, float]:
    options, photos = msgspec.convert(recipe.options, Options), indoor_photos(data)
    min_score = ModelFolder.open("sphere", model).settings(Settings).min_score
    test = scoring.scenes(photos["rooms"], scoring.TEST_SEED, options.test_scenes)
    found = scoring.on_scenes(Sphere(model, backend, min_score=LOWEST_SCORE), test, min_score)
    for name in options.real_sets:
        real = TASK.evaluate(model, backend, read_set(data / "targets/spheres" / name).part("test")).scores
        found |= {f"{name}_ap30": real["ap30_any_class"], f"{name}_found": real["found"]}
        found |= {f"{name}_precision": real["precision"]}
    sphere = Sphere(model, backend)
    for part in ("coins", "rooms"):
        found[f"findings_on_{part}"] = sum(len(sphere.measure(photo).findings) for photo in photos[part])
    return {name: float(value) for name, value in found.items()}
