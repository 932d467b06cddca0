"""How the sphere's network learns from a user's pictures, and is scored on them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
from torch import Tensor, nn

from edge.engine.model_folder import Card, ModelFolder
from edge.instruments.sphere.detector import DetectorSettings, boxes_of
from edge.instruments.sphere.instrument import Sphere
from edge.records import Image
from edge.sinks.labels import LabelFiles, Mark
from edge.sources.paths import expand_paths
from edge.sources.pictures import PICTURE_SUFFIXES, as_bgr8, read_picture
from edge_export import yolo
from edge_export.evaluation import LOWEST_SCORE, Evaluation, evaluate_boxes
from edge_export.feeding import Samples
from edge_export.sets import Example, LabelledSet
from edge_export.sphere import scores
from edge_export.sphere.backdrops import drawn_photos
from edge_export.sphere.crops import Crops
from edge_export.sphere.loss import loss
from edge_export.sphere.net import SphereNet
from edge_export.sphere.scenes import BALL, LABELS, SMR, Scene
from edge_export.task import Task
from edge_export.training import Loss

_LOOSE_IOU = 0.3
_BACKDROPS = 32
_BACKDROP_SIDE = 800


class Switches(msgspec.Struct):
    """The paper's three ideas."""

    attention: bool = True
    mining: bool = True
    stitching: bool = True


class Settings(DetectorSettings):
    switches: Switches = msgspec.field(default_factory=Switches)


class SphereTask(Task):
    batch, learning_rate, check_pictures = 12, 0.001, 300

    def network(self, card: Card) -> nn.Module:
        settings = _settings(card)
        return SphereNet(card.preset, settings.switches.attention, len(settings.labels))

    def output_names(self, card: Card) -> Sequence[str]:
        return yolo.OUTPUT_NAMES

    def loss(self, card: Card) -> Loss:
        return partial(loss, mining=_settings(card).switches.mining)

    def settings(self, card: Card, data: LabelledSet) -> dict[str, Any]:
        """A name such as "steel_ball" or "SMR 1.5" replaces ours. Other names replace both."""
        kinds = {_kind(name): name for name in data.class_names}
        if None in kinds or len(kinds) < len(data.class_names):
            return card.settings | {"labels": data.class_names}
        return card.settings | {"labels": [kinds.get(kind, name) for kind, name in enumerate(LABELS)]}

    def carried_over(self, name: str, old: Tensor, old_card: Card, card: Card) -> Tensor:
        """A class starts as the old one of its name or kind, or else as the first."""
        if not name.startswith("head.scores"):
            return old
        known = _settings(old_card).labels
        alike = {_kind(label): index for index, label in enumerate(known)}
        chosen = [
            known.index(new) if new in known else alike.get(_kind(new), 0) for new in _settings(card).labels
        ]
        return old.view(-1, len(known), *old.shape[1:])[:, chosen].flatten(0, 1)

    def samples(self, card: Card, data: LabelledSet) -> Samples:
        settings = _settings(card)
        photos = [_emptied(example) for example in data.thinned(_BACKDROPS)]
        is_ours = [_kind(label) for label in settings.labels] == [SMR, BALL]
        own = [partial(_scene, example, settings.labels) for example in data]
        return Crops(
            photos + drawn_photos(np.random.default_rng(0), 4), settings.switches.stitching, own, is_ours
        ).samples

    def evaluate(self, model: Path | None, backend: str | None, data: LabelledSet) -> Evaluation:
        settings = ModelFolder.open("sphere", model).settings(DetectorSettings)
        sphere = Sphere(model, backend, min_score=LOWEST_SCORE)
        results = [(example, sphere.measure(example.picture()).findings) for example in data]
        evaluation = evaluate_boxes(results, settings.min_score, settings.labels, loose_iou=_LOOSE_IOU)
        precisions = scores.Precisions()
        for example, findings in results:
            precisions.add(findings, example.boxes)
        evaluation.scores |= precisions.scores()
        return evaluation

    def simulate(self, out: Path, count: int, seed: int, backgrounds: Path | None = None) -> None:
        if backgrounds is None:
            photos = drawn_photos(np.random.default_rng(seed), 16)
        else:
            photos = [
                _backdrop(read_picture(path).image) for path in expand_paths([backgrounds], PICTURE_SUFFIXES)
            ]
        with closing(LabelFiles(out)) as files:
            for index, scene in enumerate(scores.scenes(photos, seed, count)):
                boxes = zip(scene.classes, boxes_of(scene.spheres), strict=True)
                files.add(
                    f"{index:05d}",
                    scene.image,
                    [Mark(LABELS[kind], box.reshape(2, 2)) for kind, box in boxes],
                )


def _settings(card: Card) -> Settings:
    return msgspec.convert(card.settings, Settings)


def _kind(name: str) -> int | None:
    name = name.casefold()
    return SMR if "smr" in name or "reflector" in name else BALL if "ball" in name else None


def _scene(example: Example, labels: Sequence[str]) -> Scene:
    boxes = example.boxes
    sides = boxes[:, 2:] - boxes[:, :2]
    circles = np.column_stack([boxes[:, :2] + sides / 2 - 0.5, sides.mean(axis=1) / 2])
    classes = np.array([labels.index(label) if label in labels else -1 for label in example.labels], int)
    return Scene(as_bgr8(example.picture()), circles, classes, np.empty((0, 3)))


def _emptied(example: Example) -> Image:
    """The picture with its spheres painted out, to draw others on."""
    picture = as_bgr8(example.picture()).copy()
    for box in example.boxes:
        margin = 0.15 * (box[2:] - box[:2])
        left, top, right, bottom = np.maximum([*box[:2] - margin, *box[2:] + margin + 1], 0).astype(int)
        if (patch := picture[top:bottom, left:right]).size:
            corners = np.ascontiguousarray(patch[[0, -1]][:, [0, -1]])
            patch[:] = cv2.resize(corners, patch.shape[1::-1])
    return _backdrop(picture)


def _backdrop(picture: Image) -> Image:
    zoom = min(_BACKDROP_SIDE / max(picture.shape), 1)
    return as_bgr8(cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))


TASK = SphereTask()
