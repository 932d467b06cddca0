"""The impact recipe's own options, and the scenes that they describe."""

from __future__ import annotations

from itertools import groupby
from pathlib import Path

import msgspec

from edge.sources.pictures import as_bgr8, read_picture
from edge_export.impact.pictures import Kind, Picture
from edge_export.impact.scenes import Scenes
from edge_export.photos import listed
from edge_export.recipe import Recipe
from edge_export.sets import read_set

_GROUND_FROM = 0.55


class Shots(msgspec.Struct, forbid_unknown_fields=True):
    """The entries of a set's train list that start with `prefix`. They are named `<camera>_<number>`."""

    folder: str
    prefix: str = ""


class Labelled(msgspec.Struct, forbid_unknown_fields=True):
    folder: str
    kind: Kind = "smoke"
    weight: int = 1


class Options(msgspec.Struct, forbid_unknown_fields=True):
    cameras: list[Shots]
    """Plume-free, with the horizon about halfway up."""
    clutter: list[str]
    real: list[Labelled]
    real_share: float
    min_score: float
    min_flame_score: float = 0.0
    left_out: list[str] = []
    """Names of files that are kept for scoring although a train list has them."""
    start_from: str | None = None
    """A model folder, or "shipped"."""
    small_share: float = 0.0
    """Of the batches that are half as wide and high."""
    test_films: int = 24

    @classmethod
    def of(cls, recipe: Recipe) -> Options:
        return msgspec.convert(recipe.options, cls)

    def scenes(self, data: Path) -> Scenes:
        paths = [path for part in self.cameras for path in listed(data / part.folder, "train", part.prefix)]
        paths = sorted((path for path in paths if path.name not in self.left_out), key=lambda path: path.name)
        by_camera = groupby(paths, lambda path: path.stem.rpartition("_")[0])
        cameras = [[as_bgr8(read_picture(path).image) for path in shots] for _, shots in by_camera]
        clutter = [as_bgr8(read_picture(data / name).image) for name in self.clutter]
        groups = [self._pictures(data, part) for part in self.real]
        # The corners of a wide lens are black.
        grounds = [shot[round(len(shot) * _GROUND_FROM) :, 60:-60] for shot, *_ in cameras]
        # What lies below a fire is ground too, and greener than the cameras'.
        below = [
            picture.below_plume() for group in groups for picture in group[::5] if picture.kind == "flame"
        ]
        grounds += [ground for ground in below if len(ground) >= 48]
        real = [group for group, part in zip(groups, self.real, strict=True) for _ in range(part.weight)]
        return Scenes(cameras, grounds, clutter, real, self.real_share)

    def _pictures(self, data: Path, part: Labelled) -> list[Picture]:
        examples = (
            each for each in read_set(data / part.folder).part("train") if each.path.name not in self.left_out
        )
        return [view for example in examples for view in Picture.views_of(example, part.kind)]
