"""Joins a folder's pictures to their labels."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags
from PIL import Image as Pillow

from edge.errors import InputError
from edge.records import Array
from edge.sources.pictures import read_picture, turned
from edge.vision.calibration import SensorView
from edge_export.sets import formats
from edge_export.sets.examples import Example, LabelledSet, Shape
from edge_export.sets.formats import Drawn, LabelFile
from edge_export.sets.layout import Layout, split_named

MASK_LABEL = "object"
_FAULTS_SHOWN = 20
_SOFT_LEVELS = 16
_SWAPS_AXES = range(5, 9)  # EXIF orientations.


def read_set(folder: Path) -> LabelledSet:
    """Every picture under `folder`. Faulty labels are all named in one error."""
    reader = _Reader(folder)
    examples = list(reader.examples())
    if faults := list(dict.fromkeys(reader.faults)):
        more = [f"and {len(faults) - _FAULTS_SHOWN} more"] * (len(faults) > _FAULTS_SHOWN)
        raise InputError("\n  ".join([f"{folder} has faults:", *faults[:_FAULTS_SHOWN], *more]))
    # "Ship" and "ship" are one class, spelt as it was first.
    spellings: dict[str, str] = {}
    for name in reader.names:
        spellings.setdefault(name.casefold(), name)
    for shape in (shape for example in examples for shape in example.shapes):
        shape.label = spellings.setdefault(shape.label.casefold(), shape.label)
    used = {label for example in examples for label in example.labels}
    return LabelledSet(folder, examples, [name for name in spellings.values() if name in used], reader.notes)


class _Reader:
    def __init__(self, folder: Path) -> None:
        self.faults: list[str] = []
        self.notes: list[str] = []
        self._layout = Layout(folder, self.faults)
        self._yolo_names = self._layout.class_names()
        self.names = list(self._yolo_names or [])
        self._splits = self._layout.listed_splits()
        self._coco: dict[Path, Drawn] = {}
        for path in self._layout.texts.all():
            if path.suffix.lower() == ".json":
                self._read_coco(LabelFile(path, self.faults))

    def examples(self) -> Iterator[Example]:
        layout, labelled, bare = self._layout, 0, 0
        for path in layout.pictures.all():
            drawn, masks = self._coco.get(path) or self._sidecar(path), layout.beside(path, layout.masks)
            has_labels = bool(drawn or masks)
            labelled, bare = labelled + has_labels, bare + (not has_labels)
            if self._coco and not has_labels:
                continue
            with LabelFile(path, self.faults).checking():
                example = _example(path, drawn, masks[0] if masks else None)
                example.split = self._splits.get(path) or split_named(
                    path.parent.relative_to(layout.folder).parts
                )
                yield example
        if labelled and bare:
            fate = "left out" if self._coco else "taken to be empty"
            self.notes.append(f"{bare} of the {labelled + bare} pictures have no labels, and are {fate}")

    def _read_coco(self, file: LabelFile) -> None:
        with file.checking():
            if not formats.is_coco(file):
                return
            names, pictures = formats.read_coco(file)
            self.names += names
            for index, (name, drawn) in enumerate(pictures):
                with file.checking(file.entry('"file_name"', "image", index)):
                    path = self._layout.picture_named(name, file.path)
                    if path is None:
                        raise ValueError(f"there is no picture {name.as_posix()}")
                    self._coco[path] = drawn
                    if split := split_named([file.path.stem]):
                        self._splits.setdefault(path, split)

    def _sidecar(self, picture: Path) -> Drawn | None:
        # A tool's own file comes before the YOLO text that was made from it.
        for path in sorted(
            self._layout.beside(picture, self._layout.texts), key=lambda p: p.suffix.lower() == ".txt"
        ):
            file, suffix = LabelFile(path, self.faults), path.suffix.lower()
            with file.checking():
                if suffix == ".txt":
                    return formats.read_yolo(file, self._yolo_names)
                read = {".xml": formats.read_voc, ".json": formats.read_labelme}.get(suffix)
                if read and (drawn := read(file)):
                    return drawn
        return None


def _example(path: Path, drawn: Drawn | None, mask_path: Path | None) -> Example:
    size, turn = _size_and_turn(path)
    example = Example(path, size)
    if drawn is not None:
        example.shapes = _upright(drawn, size, turn)
    if mask_path is not None:
        inside = _read_mask(mask_path, size, turn)
        example.mask_png = cv2.imencode(".png", inside.astype(np.uint8) * 255)[1].tobytes()
        if drawn is None:
            example.shapes = [Shape(MASK_LABEL, [outline]) for outline in formats.outlines_of(inside)]
    return example


def _size_and_turn(path: Path) -> tuple[tuple[int, int], int]:
    """The size as shown, and the EXIF orientation if that swaps the axes, or else 0."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About size and metadata.
            with Pillow.open(path) as picture:
                tag = picture.getexif().get(ExifTags.Base.Orientation, 1)
                turn = tag if tag in _SWAPS_AXES else 0
                # Pillow gives a TIFF's size as shown, and the others' as stored.
                return (picture.size[::-1] if turn and picture.format != "TIFF" else picture.size), turn
    except (OSError, Pillow.DecompressionBombError) as error:
        raise ValueError("it cannot be read as a picture") from error


def _upright(drawn: Drawn, size: tuple[int, int], turn: int) -> list[Shape]:
    """Some tools draw on the picture as it is stored. The size that they note gives them away."""
    as_stored = drawn.size not in (None, (0, 0), size)
    if as_stored and not (turn and drawn.size == size[::-1]):
        raise ValueError(f"it is {size[0]} x {size[1]}, but {drawn.where} labels a picture of another size")

    def moved(points: Array) -> Array:
        if as_stored:
            points = SensorView(turn, *size).to_shown(points - 0.5) + 0.5
        return np.clip(points * (1 if drawn.size else size), 0, size)

    shapes = [replace(shape, outlines=list(map(moved, shape.outlines))) for shape in drawn.shapes]
    if any((shape.box[2:] <= shape.box[:2]).any() for shape in shapes):
        raise ValueError(f"{drawn.where} has a shape that lies outside it")
    return shapes


def _read_mask(path: Path, size: tuple[int, int], turn: int) -> Array:
    levels = np.atleast_3d(read_picture(path).image).max(axis=2)
    if turn and levels.shape == size and size[0] != size[1]:
        levels = turned(levels, turn)
    if levels.shape != size[::-1]:
        raise ValueError(f"it is {size[0]} x {size[1]}, but its mask {path} is not")
    # A few levels are classes. Many are the blur of a soft or compressed mask.
    is_soft = (
        path.suffix.lower().startswith(".jp")
        or np.count_nonzero(cv2.calcHist([levels], [0], None, [256], [0, 256])) > _SOFT_LEVELS
    )
    inside: Array = levels > (127 if is_soft else 0)
    return inside
