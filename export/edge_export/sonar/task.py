"""How the sonar learns from a user's waterfall pictures, and is scored on them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from torch import Tensor, nn

from edge.engine.model_folder import Card, ModelFolder
from edge.errors import SettingError
from edge.instruments.sonar.detector import DetectorSettings
from edge.instruments.sonar.instrument import Sonar
from edge.sources.pictures import as_grey8
from edge_export import yolo
from edge_export.evaluation import LOWEST_SCORE, Evaluation, evaluate_boxes
from edge_export.feeding import Samples
from edge_export.sets import LabelledSet
from edge_export.sonar import recordings
from edge_export.sonar.crops import Crops, own_crops, samples
from edge_export.sonar.net import SonarNet
from edge_export.sonar.scenes import picture_scene
from edge_export.task import Task
from edge_export.training import Loss

_LOOSE_IOU = 0.2
_MIN_SCORE = 0.5


class SonarTask(Task):
    batch, learning_rate, check_pictures = 12, 0.0015, 30

    def network(self, card: Card) -> nn.Module:
        return SonarNet(card.preset, len(_settings(card).labels))

    def output_names(self, card: Card) -> Sequence[str]:
        return yolo.OUTPUT_NAMES

    def loss(self, card: Card) -> Loss:
        return yolo.loss

    def settings(self, card: Card, data: LabelledSet) -> dict[str, Any]:
        if data.class_names == _settings(card).labels:
            return card.settings
        return card.settings | {"labels": data.class_names, "min_score": _MIN_SCORE}

    def carried_over(self, name: str, old: Tensor, old_card: Card, card: Card) -> Tensor:
        """A new class starts as the old one of its name, or else as the first."""
        if not name.startswith("head.scores"):
            return old
        known = _settings(old_card).labels
        chosen = [known.index(label) if label in known else 0 for label in _settings(card).labels]
        return old.reshape(-1, len(known), *old.shape[1:])[:, chosen].flatten(0, 1)

    def samples(self, card: Card, data: LabelledSet) -> Samples:
        settings = _settings(card)
        numbers = {label: number for number, label in enumerate(settings.labels)}
        scenes = [
            picture_scene(example, [numbers.get(label, 0) for label in example.labels]) for example in data
        ]
        # The simulator's objects are of no class that a user names.
        simulated = Crops([], with_objects=settings.labels == DetectorSettings([], 0).labels)
        return partial(samples, partial(own_crops, scenes, simulated), np.array(settings.anchors))

    def evaluate(self, model: Path | None, backend: str | None, data: LabelledSet) -> Evaluation:
        settings = ModelFolder.open("sonar", model).settings(DetectorSettings)
        if not data:
            return recordings.evaluate(Sonar(model, backend), data.folder)
        sonar = Sonar(model, backend, min_score=LOWEST_SCORE)
        results = ((example, sonar.measure(as_grey8(example.picture())).findings) for example in data)
        return evaluate_boxes(results, settings.min_score, settings.labels, loose_iou=_LOOSE_IOU)

    def simulate(self, out: Path, count: int, seed: int, backgrounds: Path | None = None) -> None:
        if backgrounds is not None:
            raise SettingError("the sonar simulator draws its own seabed, and takes no backgrounds")
        recordings.write_surveys(out, count, seed)


def _settings(card: Card) -> DetectorSettings:
    return msgspec.convert(card.settings, DetectorSettings)


TASK = SonarTask()
