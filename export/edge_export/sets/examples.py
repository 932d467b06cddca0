"""A labelled picture, and a set of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from edge.records import Array, Image
from edge.sources.pictures import as_8_bits, read_picture

TRAIN, VALIDATION, TEST = "train", "val", "test"
_SUBPIXEL_BITS = 4


@dataclass
class Shape:
    """One labelled object. Pixels are those that a viewer shows, and the top-left one spans 0 to 1."""

    label: str
    outlines: list[Array]
    """Polygons, or else the two corners of a box."""

    @property
    def box(self) -> Array:
        points = np.vstack(self.outlines)
        return np.concatenate([points.min(axis=0), points.max(axis=0)])

    @property
    def is_box(self) -> bool:
        return len(self.outlines[0]) == 2


@dataclass
class Example:
    path: Path
    size: tuple[int, int]
    """Width and height."""
    shapes: list[Shape] = field(default_factory=list)
    mask_png: bytes | None = None
    split: str | None = None

    @property
    def boxes(self) -> Array:
        return np.reshape([shape.box for shape in self.shapes], (-1, 4))

    @property
    def labels(self) -> list[str]:
        return [shape.label for shape in self.shapes]

    def picture(self) -> Image:
        """Read it, as 8-bit grey or BGR."""
        return as_8_bits(read_picture(self.path).image)

    def mask(self) -> Image:
        """255 on the objects: the mask file if there is one, or else the shapes filled in."""
        if self.mask_png is not None:
            return np.asarray(cv2.imdecode(np.frombuffer(self.mask_png, np.uint8), cv2.IMREAD_GRAYSCALE))
        mask = np.zeros(self.size[::-1], np.uint8)
        for shape in self.shapes:
            if shape.is_box:
                x0, y0, x1, y1 = shape.box.clip(0).round().astype(int)
                mask[y0:y1, x0:x1] = 255
                continue
            for outline in shape.outlines:
                corners = ((outline - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
                cv2.fillPoly(mask, [corners], (255,), shift=_SUBPIXEL_BITS)
        return mask


@dataclass
class LabelledSet:
    folder: Path
    examples: list[Example]
    class_names: list[str]
    """Those that occur, in the order of the set's own list."""
    notes: list[str] = field(default_factory=list)
    """What was assumed or left out."""

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __len__(self) -> int:
        return len(self.examples)

    def of(self, examples: Iterable[Example]) -> LabelledSet:
        return replace(self, examples=list(examples))

    def part(self, *splits: str | None) -> LabelledSet:
        return self.of(example for example in self if example.split in splits)

    def thinned(self, most: int) -> LabelledSet:
        """At most this many examples, evenly spread."""
        return self.of(
            self.examples[i * len(self) // min(most, len(self))] for i in range(min(most, len(self)))
        )
