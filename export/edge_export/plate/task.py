"""How the plate learns from a user's photos, and is scored on them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from torch import Tensor, nn

from edge.engine.model_folder import Card
from edge.instruments.plate.detector import LABELS, DetectorSettings
from edge.instruments.plate.findings import SIZES, is_hole
from edge.sinks.labels import LabelFiles, Mark
from edge.sources.paths import expand_paths
from edge.sources.pictures import PICTURE_SUFFIXES, as_bgr8, read_picture
from edge_export.evaluation import Evaluation
from edge_export.feeding import Samples
from edge_export.plate import scores
from edge_export.plate.crops import Crops, Labelled
from edge_export.plate.loss import FOCUS, loss
from edge_export.plate.marks import DENT, HOLE
from edge_export.plate.net import OUTPUT_NAMES, PlateNet
from edge_export.plate.scenes import close_up
from edge_export.sets import LabelledSet
from edge_export.task import Task
from edge_export.training import Loss


class PlateTask(Task):
    batch, learning_rate, check_pictures = 8, 0.001, 16
    calibration_crops = 256

    def network(self, card: Card) -> nn.Module:
        settings = _settings(card)
        return PlateNet(card.preset, settings.attention, len(settings.labels))

    def output_names(self, card: Card) -> Sequence[str]:
        return OUTPUT_NAMES

    def loss(self, card: Card) -> Loss:
        return partial(loss, focus=FOCUS["focal"])

    def settings(self, card: Card, data: LabelledSet) -> dict[str, Any]:
        names = list(dict.fromkeys(map(_name, data.class_names)))
        return (
            card.settings if set(names) <= set(_settings(card).labels) else card.settings | {"labels": names}
        )

    def carried_over(self, name: str, old: Tensor, old_card: Card, card: Card) -> Tensor:
        """A new class starts as the old one of its name, or else as the first. The mark's own score leads."""
        if not name.startswith("second.scores"):
            return old
        known = _settings(old_card).labels
        return old[
            [0, *(1 + (known.index(label) if label in known else 0) for label in _settings(card).labels)]
        ]

    def samples(self, card: Card, data: LabelledSet) -> Samples:
        labels = _settings(card).labels
        numbers = {label: number for number, label in enumerate(labels)}
        real = [
            Labelled(
                as_bgr8(example.picture()),
                example.boxes,
                [numbers.get(_name(label), 0) for label in example.labels],
            )
            for example in data
        ]
        # Only simulated holes teach the outline, so they stay wherever the user has a class of holes.
        hole = next((number for number, label in enumerate(labels) if is_hole(label)), None)
        simulated = None if hole is None else (hole, numbers.get(LABELS[DENT]))
        return Crops([], [], real, real_share=0.7, real_zooms=(0.8, 1.25), numbers=simulated).samples

    def evaluate(self, model: Path | None, backend: str | None, data: LabelledSet) -> Evaluation:
        return scores.on_set(model, backend, data)

    def simulate(self, out: Path, count: int, seed: int, backgrounds: Path | None = None) -> None:
        photos = list(expand_paths([backgrounds], PICTURE_SUFFIXES)) if backgrounds else []
        with closing(LabelFiles(out)) as files:
            for index in range(count):
                rng = np.random.default_rng([seed, index])
                texture = as_bgr8(read_picture(photos[rng.integers(len(photos))]).image) if photos else None
                picture, drawn = close_up(rng, texture=texture)
                files.add(
                    f"plate{index:04d}",
                    picture,
                    [Mark(LABELS[mark.label], mark.box.reshape(2, 2)) for mark in drawn],
                )


def _name(label: str) -> str:
    """Our own names in any letter case, and a user's as they are."""
    plain = label.casefold()
    return LABELS[HOLE] if plain in SIZES else plain if plain in LABELS else label


def _settings(card: Card) -> DetectorSettings:
    return msgspec.convert(card.settings, DetectorSettings)


TASK = PlateTask()
