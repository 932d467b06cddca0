"""Labelled stretches of waterfall, in the grey levels that the network reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.instruments.sonar.blocks import CELL_M, own_copy
from edge.instruments.sonar.conditioning import Conditioner
from edge.instruments.sonar.waterfall import COARSE, TrackResampler, picture_levels
from edge.records import Array, Image
from edge.sources.pictures import as_grey8
from edge_export.noise import Random
from edge_export.sets import Example
from edge_export.sonar.echoes import Device
from edge_export.sonar.survey import Survey, simulate


@dataclass
class Scene:
    levels: Image
    boxes: Array
    unsure: Array
    """Boxes of things that are neither to be found nor to be rejected."""
    classes: Array

    def shrunk(self, factor: float) -> Scene:
        levels = cv2.resize(self.levels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        return Scene(np.asarray(levels, np.uint8), self.boxes / factor, self.unsure / factor, self.classes)


def picture_scene(example: Example, classes: Sequence[int] | None = None) -> Scene:
    levels = picture_levels(as_grey8(example.picture()))
    boxes = example.boxes * (levels.shape[1] / example.size[0])
    return Scene(levels, boxes, np.zeros((0, 4)), np.array(classes or [0] * len(boxes), int))


def survey_scenes(survey: Survey) -> list[Scene]:
    """Port and starboard, through the same conditioning as a recording."""
    conditioner, resampler = Conditioner(), TrackResampler()
    blocks = [
        block for ping in survey.pings for block in conditioner.push(own_copy(ping))
    ] + conditioner.flush()
    step = survey.device.step_m / CELL_M
    levels = np.concatenate(
        [resampler.push(block.ratios, np.full(len(block.ratios), step)) for block in blocks]
    )

    def boxes(side: int, hidden: bool) -> Array:
        chosen = [t.box_m for t in survey.targets if t.side == side and t.hidden == hidden]
        return np.reshape(np.array(chosen) / CELL_M, (-1, 4))

    def scene(side: int) -> Scene:
        seen = boxes(side, False)
        return Scene(np.ascontiguousarray(levels[:, side]), seen, boxes(side, True), np.zeros(len(seen), int))

    return [scene(0), scene(1)]


def simulated_scenes(rng: Random, with_objects: bool) -> list[Scene]:
    """One new survey, at the fine or at a coarser scale."""
    if rng.random() < 0.35:  # drawn roughly, which is enough for the coarse scale and much quicker
        device = Device.random(rng, 25, 150)
        device.step_m, device.samples = (
            max(device.step_m, 0.2),
            min(device.samples, round(device.range_m / 0.12)),
        )
        large = 1 + round(device.range_m / 50)
        survey = simulate(rng, device, 90, 2 * with_objects, large * with_objects, cell_m=0.15)
        return [scene.shrunk(min(rng.uniform(1.7, 6), COARSE.factor)) for scene in survey_scenes(survey)]
    device = Device.random(rng, 12, 90)
    small, large = round(device.range_m / 4), int(rng.random() < 0.25)
    return survey_scenes(simulate(rng, device, 32, small * with_objects, large * with_objects))
