"""How the super-resolution learns from a user's photos of targets, and is scored on them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from torch import nn

from edge.engine.model_folder import Card
from edge.errors import SettingError
from edge.instruments.rings.families import LAYOUTS, named
from edge.instruments.rings.instrument import Rings
from edge.instruments.rings.super_resolution import NetworkSettings
from edge.sinks.labels import LabelFiles, Mark
from edge.sources.pictures import as_grey8
from edge_export.evaluation import Evaluation, Fault, share
from edge_export.feeding import Samples
from edge_export.noise import log_uniform
from edge_export.rings import pairs
from edge_export.rings.loss import Loss
from edge_export.rings.net import PRESETS, Edsr
from edge_export.rings.scoring import Count, read_spots, rings_for
from edge_export.rings.targets import grid_shot
from edge_export.rings.truth import TRUTH, Ring, Shot, Spot, TruthFile
from edge_export.sets import LabelledSet
from edge_export.task import Task

_FAR_RADIUS_PX = 1.5
_SIMULATED = "schneider12"


class RingsTask(Task):
    """A set needs no labels: without a `truth.json`, the targets read at full size are the truth."""

    batch, learning_rate, check_pictures = 16, 0.0005, 30
    needs_objects = False

    def network(self, card: Card) -> nn.Module:
        return Edsr(card.preset, _settings(card).scales)

    def output_names(self, card: Card) -> Sequence[str]:
        return [f"detail_x{scale}" for scale in _settings(card).scales]

    def loss(self, card: Card) -> Loss:
        return Loss("none")  # The perceptual loss would need a download.

    def settings(self, card: Card, data: LabelledSet) -> dict[str, Any]:
        return card.settings | {"reach": PRESETS[card.preset].reach}

    def samples(self, card: Card, data: LabelledSet) -> Samples:
        return partial(pairs.samples, pairs.cut_scenes(_shots(data)[1]))

    def evaluate(self, model: Path | None, backend: str | None, data: LabelledSet) -> Evaluation:
        ring, shots = _shots(data)
        rings, near, far = rings_for(ring, model=model, backend=backend), Count(), Count()
        for shot in shots:
            found = read_spots(rings, shot)
            near.add(shot, found)
            # Large targets are read without the network.
            factor = float(np.median([spot.r for spot in shot.targets] or [0])) / _FAR_RADIUS_PX
            far.add(shot, read_spots(rings, shot.reduced(factor)) if factor > 2 else found)
        has_truth = (data.folder / TRUTH).exists()
        scores = {
            "decoded_far": far.decoded,
            "wrong_far": len(far.wrong),
            "decoded": near.decoded if has_truth else math.nan,
            "wrong": len(near.wrong) if has_truth else math.nan,
            "centre_px": near.centre_px if has_truth else math.nan,
            "false_a_picture": share(len(near.false), near.pictures) if has_truth else math.nan,
            "objects": near.targets,
        }
        examples = dict(zip(_names(data), data, strict=True))
        faulty: dict[Any, list[tuple[str, Spot]]] = {"missed": near.missed, "false": near.wrong + near.false}
        faults = [
            Fault(
                kind,
                examples[name],
                np.array([s.x, s.y] * 2) + np.repeat([-3, 3], 2) * s.r,
                s.r,
                f"code {s.code}",
            )
            for kind, spots in faulty.items()
            for name, s in spots
        ]
        return Evaluation(scores, faults=faults)

    def simulate(self, out: Path, count: int, seed: int, backgrounds: Path | None = None) -> None:
        if backgrounds is not None:
            raise SettingError("the rings simulator draws on plain sheets, and takes no backgrounds")
        rng, files, targets = np.random.default_rng(seed), LabelFiles(out), {}
        for index in range(count):
            greys = rng.permutation([rng.uniform(20, 80), rng.uniform(160, 230)]).tolist()
            radius, tilt_deg, blur = log_uniform(rng, 1.5, 3), rng.uniform(0, 60), rng.uniform(0.3, 0.9)
            shot = grid_shot(rng, named(_SIMULATED), radius, tilt_deg, greys, blur)
            marks = [
                Mark("target", np.add([[-3 * s.r], [3 * s.r]], [s.x + 0.5, s.y + 0.5])) for s in shot.targets
            ]
            files.add(f"{index:05d}", shot.pixels, marks)
            targets[f"images/{index:05d}.png"] = list(shot.targets)
        files.close()
        TruthFile(out, Ring(*LAYOUTS[_SIMULATED], _SIMULATED), targets, {}).write()


def _settings(card: Card) -> NetworkSettings:
    return msgspec.convert(card.settings, NetworkSettings)


def _names(data: LabelledSet) -> list[str]:
    return [example.path.relative_to(data.folder).as_posix() for example in data]


def _shots(data: LabelledSet) -> tuple[Ring, Iterator[Shot]]:
    if (data.folder / TRUTH).exists():
        truth = TruthFile.read(data.folder)
        return truth.ring, truth.shots(_names(data))
    some = [example.picture() for example in data.thinned(2)]
    readers = {name: Rings(name, upscale="none") for name in LAYOUTS}
    family = max(readers, key=lambda name: sum(len(readers[name].measure(p).findings) for p in some))

    def shots() -> Iterator[Shot]:
        for name, example in zip(_names(data), data, strict=True):
            shot = Shot(as_grey8(example.picture()), [], name=name)
            shot.targets = read_spots(readers[family], shot)
            yield shot

    return Ring(*LAYOUTS[family], family), shots()


TASK = RingsTask()
