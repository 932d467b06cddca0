"""Reads a set of pictures with YOLO labels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.errors import InputError
from edge.records import Array
from edge.sources.pictures import read_picture
from edge.vision.text import read_text
from edge_export.photos import listed


@dataclass
class Labelled:
    path: Path
    image: Array
    """Grey or BGR, as a viewer shows it."""
    boxes: Array
    """From the picture's corner: the top-left pixel spans 0 to 1."""
    classes: Array


def read_labelled(folder: Path, split: str) -> Iterator[Labelled]:
    """The pictures that `<split>.txt` lists, each with its file in `labels/`."""
    for path in listed(folder, split):
        image = read_picture(path).image
        rows = _rows(folder / "labels" / f"{path.stem}.txt")
        centres, sizes = rows[:, 1:3] * image.shape[1::-1], rows[:, 3:] * image.shape[1::-1]
        yield Labelled(
            path, image, np.hstack([centres - sizes / 2, centres + sizes / 2]), rows[:, 0].astype(int)
        )


def _rows(path: Path) -> Array:
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            label, x, y, width, height = map(float, line.split())
        except ValueError as error:
            raise InputError(f"{path}, line {number}: it is not 'class x y width height'") from error
        if not (label >= 0 and label.is_integer()):
            raise InputError(f"{path}, line {number}: the class must be a whole number from 0")
        if not (0 <= x <= 1 and 0 <= y <= 1 and 0 < width <= 1 and 0 < height <= 1):
            raise InputError(f"{path}, line {number}: the box must be in shares of the picture, from 0 to 1")
        rows.append((label, x, y, width, height))
    return np.reshape(rows, (-1, 5))
