"""How the plate's recipe is followed."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
import torch

from edge.engine.model_folder import Card, ModelFolder
from edge.instruments.plate.detector import Attention, DetectorSettings
from edge.sources.pictures import as_bgr8
from edge_export.feeding import Samples
from edge_export.photos import read_photos
from edge_export.plate import scores as scoring
from edge_export.plate.crops import ANCHORS_PX, Crops, Labelled
from edge_export.plate.loss import ANY_MARK, FOCUS, loss
from edge_export.plate.net import PlateNet
from edge_export.recipe import Recipe, fit, load_weights
from edge_export.sets import read_set


class Options(msgspec.Struct, forbid_unknown_fields=True):
    min_score: float
    attention: Attention = "cbam"
    loss: Literal["focal", "cross-entropy"] = "focal"
    real_sets: list[str] = []
    """Whose boxes hold holes and dents alike."""
    start_from: str | None = None
    """A model folder whose weights to go on from."""
    test_plates: int = 8


def crops(options: Options, data: Path) -> Crops:
    real = [
        Labelled(as_bgr8(example.picture()), example.boxes, [ANY_MARK] * len(example.shapes))
        for name in options.real_sets
        for example in read_set(data / name).part("train")
    ]
    photos = data / "cameras/backgrounds"
    return Crops(
        read_photos(photos / "steel", "train", "cc0_"), read_photos(photos / "outdoor", "train"), real
    )


def samples(recipe: Recipe, card: Card, data: Path) -> Samples:
    return crops(msgspec.convert(recipe.options, Options), data).samples


def train(recipe: Recipe, data: Path, out: Path, device: str) -> None:
    options = msgspec.convert(recipe.options, Options)
    torch.manual_seed(recipe.schedule.seed)
    model = PlateNet(recipe.preset, options.attention)
    if options.start_from:
        load_weights(model, ModelFolder.open("plate", options.start_from))
    card = recipe.card(DetectorSettings(ANCHORS_PX, options.min_score, options.attention))
    fit(
        model,
        partial(loss, focus=FOCUS[options.loss]),
        samples(recipe, card, data),
        recipe,
        card,
        out,
        device,
    )


def scores(recipe: Recipe, data: Path, model: Path, backend: str) -> dict[str, float]:
    shots = scoring.shots(data, "test", msgspec.convert(recipe.options, Options).test_plates)
    return scoring.on_shots(model, backend, shots) | scoring.on_real_sets(model, backend, data, "test")
