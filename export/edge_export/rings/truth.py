"""Pictures of ring targets with their true codes and centres, as a set's `truth.json` lists them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import msgspec
import numpy as np

from edge.errors import InputError
from edge.records import Array
from edge.sources.pictures import as_grey8, read_picture
from edge.vision.text import read_text

TRUTH = "truth.json"


class Spot(msgspec.Struct):
    x: float
    y: float
    r: float
    """The dot's major radius."""
    code: int | None = None


class Ring(msgspec.Struct):
    bits: int
    ring_inner: float
    ring_outer: float
    name: str = ""


@dataclass
class Shot:
    pixels: Array
    targets: Sequence[Spot]
    ignored: Sequence[Spot] = ()
    """Hidden or cut targets, which need not be found."""
    name: str = ""
    reduction: Array = field(default_factory=lambda: np.ones(2))

    def reduced(self, factor: float) -> Shot:
        """The truth stays in the pixels of the full picture."""
        size = np.array(self.pixels.shape[::-1])
        small = np.maximum(size // factor, 1).astype(int)
        pixels = cv2.resize(self.pixels, small.tolist(), interpolation=cv2.INTER_AREA)
        return Shot(pixels, self.targets, self.ignored, self.name, size / small)


@dataclass
class TruthFile:
    folder: Path
    ring: Ring
    targets: Mapping[str, list[Spot]]
    ignored: Mapping[str, list[Spot]]

    @classmethod
    def read(cls, folder: Path) -> TruthFile:
        try:
            tree = msgspec.json.decode(read_text(folder / TRUTH), type=dict)
            ring = msgspec.convert(tree.pop("family", None), Ring)
            ignored = msgspec.convert(tree.pop("ignore", {}), dict[str, list[Spot]])
            return cls(folder, ring, msgspec.convert(tree, dict[str, list[Spot]]), ignored)
        except msgspec.MsgspecError as error:
            raise InputError(f"{folder / TRUTH}: {error}") from error

    def write(self) -> None:
        tree = {"family": self.ring, "ignore": self.ignored, **self.targets}
        (self.folder / TRUTH).write_bytes(msgspec.json.encode(tree))

    def shots(self, names: Sequence[str] | None = None) -> Iterator[Shot]:
        for name in self.targets if names is None else names:
            pixels = as_grey8(read_picture(self.folder / name).image)
            yield Shot(pixels, self.targets.get(name, []), self.ignored.get(name, []), name)
