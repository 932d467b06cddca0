"""How the impact instrument learns from a user's masks, and is scored on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from torch import nn

from edge.engine.model_folder import Card
from edge.errors import InputError
from edge.instruments.impact.instrument import Impact
from edge.records import Image
from edge.sinks.folder import PictureFiles
from edge.sources.paths import expand_paths
from edge.sources.pictures import PICTURE_SUFFIXES, as_bgr8, read_picture
from edge_export.evaluation import Evaluation
from edge_export.feeding import Samples
from edge_export.impact import scores
from edge_export.impact.films import drawn_textures, drawn_view
from edge_export.impact.loss import wary_loss
from edge_export.impact.net import OUTPUT_NAMES, ImpactNet
from edge_export.impact.pictures import Picture
from edge_export.impact.scenes import Scenes
from edge_export.sets import LabelledSet
from edge_export.task import Task
from edge_export.training import Loss

_REAL_SHARE = 0.7
"""The rest is simulated: only there are pairs of frames, without which the network would forget time."""


class ImpactTask(Task):
    batch, learning_rate, check_pictures = 8, 0.001, 150
    takes_any_size, calibration_crops = False, 128

    def network(self, card: Card) -> nn.Module:
        return ImpactNet(card.preset)

    def output_names(self, card: Card) -> Sequence[str]:
        return OUTPUT_NAMES

    def loss(self, card: Card) -> Loss:
        return wary_loss

    def samples(self, card: Card, data: LabelledSet) -> Samples:
        pictures = [view for example in data for view in Picture.views_of(example)]
        scenes = _scenes_on([picture.image for picture in pictures if picture.is_empty])
        return replace(scenes, real=[pictures], real_share=_REAL_SHARE).samples

    def evaluate(self, model: Path | None, backend: str | None, data: LabelledSet) -> Evaluation:
        if (data.folder / "clips.json").exists():
            return Evaluation(scores.on_clips(Impact(model, backend), data.folder))
        if not data:
            raise InputError(f"{data.folder} holds no pictures to score")
        return scores.on_stills(Impact(model, backend), data)

    def simulate(self, out: Path, count: int, seed: int, backgrounds: Path | None = None) -> None:
        paths = expand_paths([backgrounds], PICTURE_SUFFIXES) if backgrounds else ()
        scenes = replace(_scenes_on([as_bgr8(read_picture(path).image) for path in paths]), pair_share=0)
        for folder in ("images", "masks"):
            (out / folder).mkdir(parents=True, exist_ok=True)
        for index, scene in enumerate(islice(scenes.scenes(np.random.default_rng(seed)), count)):
            PictureFiles(out / "images", f"{index:05d}").save("png", scene.now)
            PictureFiles(out / "masks", f"{index:05d}").save("png", scene.mask())


def _scenes_on(photos: Sequence[Image]) -> Scenes:
    views = photos or [drawn_view(np.random.default_rng(seed)) for seed in range(6)]
    return Scenes([[view] for view in views], drawn_textures(), views)


TASK = ImpactTask()
