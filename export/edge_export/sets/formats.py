"""Parses YOLO text, Pascal VOC, LabelMe and COCO into shapes, and says on which line each fault lies."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np

from edge.errors import InputError
from edge.records import Array
from edge.sources.pictures import MAX_PIXELS
from edge_export.sets.examples import Shape

MAX_LABEL_BYTES = 1 << 30
_OVERHANG = 0.05  # of the picture; tools let a box be dragged a little past its edge
_CIRCLE = np.exp(2j * np.pi * np.arange(32) / 32).view(float).reshape(-1, 2)


@dataclass
class Drawn:
    """The shapes on one picture."""

    where: str
    size: tuple[float, float] | None
    """The width and height that they were drawn at. None if they are in shares of the picture."""
    shapes: list[Shape] = field(default_factory=list)

    def add(self, label: object, outlines: Sequence[Array]) -> None:
        shape = Shape("" if label is None else str(label).strip(), list(outlines))
        if not shape.label:
            raise ValueError("it has no class name")
        box, size = shape.box, np.array(self.size or (1, 1))
        if not np.isfinite(box).all() or (box[2:] <= box[:2]).any():
            raise ValueError("it has no width or no height")
        if size.all() and ((box[:2] < -_OVERHANG * size) | (box[2:] > (1 + _OVERHANG) * size)).any():
            raise ValueError(
                "it lies outside the picture" + ("" if self.size else ", which runs from 0 to 1")
            )
        self.shapes.append(shape)


class LabelFile:
    def __init__(self, path: Path, faults: list[str]) -> None:
        self.path, self._faults = path, faults
        self._starts: dict[str, list[int]] = {}

    @cached_property
    def content(self) -> bytes:
        if self.path.stat().st_size > MAX_LABEL_BYTES:
            raise ValueError(f"it is larger than {MAX_LABEL_BYTES >> 30} GB")
        return self.path.read_bytes()

    @cached_property
    def lines(self) -> list[str]:
        return [line.strip() for line in self.content.decode("utf-8-sig").splitlines()]

    @cached_property
    def json(self) -> Any:
        return json.loads(self.content)

    @contextmanager
    def checking(self, place: Callable[[], str] = str) -> Iterator[None]:
        """Note a fault and go on, so that the user hears of all at once."""
        try:
            yield
        except json.JSONDecodeError as error:
            self._faults.append(f"{self.path}, line {error.lineno}: {error.msg}")
        except UnicodeDecodeError:
            self._faults.append(f"{self.path}: it is not UTF-8 text")
        except KeyError as error:
            self._faults.append(f"{self.path}{place()}: {error} is missing")
        except (
            ValueError,
            TypeError,
            AttributeError,
            LookupError,
            OSError,
            SyntaxError,
            RecursionError,
        ) as error:
            self._faults.append(f"{self.path}{place()}: {error}")

    def entry(self, marker: str, noun: str, index: int) -> Callable[[], str]:
        """Names the `index`th entry, and its line. `marker` is a pattern that each entry holds once."""

        def place() -> str:
            if marker not in self._starts:
                self._starts[marker] = [m.start() for m in re.finditer(marker.encode(), self.content)]
            starts = self._starts[marker][index : index + 1]
            lines = "".join(f", line {self.content.count(10, 0, start) + 1}" for start in starts)
            return f"{lines}, {noun} {index + 1}"

        return place


def read_yolo(file: LabelFile, names: Sequence[str] | None) -> Drawn:
    drawn = Drawn(str(file.path), None)
    for number, line in enumerate(file.lines, 1):
        words = line.split("#")[0].replace(";", " ").split()
        # Among five or more words a comma is a decimal one.
        words = (
            [w.strip(",").replace(",", ".") for w in words] if len(words) > 4 else ",".join(words).split(",")
        )
        if not any(words):
            continue
        with file.checking(f", line {number}".__str__):
            _add_yolo(drawn, [word for word in words if word], names)
    return drawn


def _add_yolo(drawn: Drawn, words: list[str], names: Sequence[str] | None) -> None:
    try:
        label, *values = map(float, words)
    except ValueError:
        values = []
    if len(values) < 4 or (len(values) > 5 and len(values) % 2):
        raise ValueError("it is neither 'class x y width height' nor 'class' and the corners of a polygon")
    if not (label.is_integer() and 0 <= label < (len(names) if names else np.inf)):
        raise ValueError(
            f"class {label:g} is not one of " + (f"0 to {len(names) - 1}" if names else "0, 1, 2 ...")
        )
    if len(values) > 5:
        outline = np.reshape(values, (-1, 2))
    else:  # A fifth value is a detector's score.
        outline = _corners(values[0] - values[2] / 2, values[1] - values[3] / 2, *values[2:4])
    drawn.add(names[int(label)] if names else int(label), [outline])


def _corners(x: float, y: float, width: float, height: float) -> Array:
    if width <= 0 or height <= 0:
        raise ValueError("it has no width or no height")
    return np.array([[x, y], [x + width, y + height]], float)


def read_voc(file: LabelFile) -> Drawn | None:
    root = ElementTree.fromstring(file.content)
    if root.tag != "annotation":
        return None
    drawn = Drawn(
        str(file.path), (float(root.findtext("size/width") or 0), float(root.findtext("size/height") or 0))
    )
    for index, entry in enumerate(root.findall("object")):
        with file.checking(file.entry(r"<object[\s>]", "object", index)):
            edges = {edge.tag: float(edge.text or "") for edge in entry.findall("bndbox/*")}
            x, y = edges["xmin"], edges["ymin"]
            drawn.add(entry.findtext("name"), [_corners(x, y, edges["xmax"] - x, edges["ymax"] - y)])
    return drawn


def read_labelme(file: LabelFile) -> Drawn | None:
    if not isinstance(file.json, dict) or "shapes" not in file.json:
        return None
    drawn = Drawn(
        str(file.path), (float(file.json.get("imageWidth") or 0), float(file.json.get("imageHeight") or 0))
    )
    for index, shape in enumerate(file.json["shapes"]):
        with file.checking(file.entry('"points"', "shape", index)):
            drawn.add(shape["label"], _labelme_outlines(shape))
    return drawn


def _labelme_outlines(shape: dict[str, Any]) -> list[Array]:
    kind, points = shape.get("shape_type") or "polygon", np.array(shape["points"], float).reshape(-1, 2)
    if kind == "rectangle":
        return [np.array([points.min(axis=0), points.max(axis=0)])]
    if kind == "circle":
        return [points[0] + _CIRCLE * np.linalg.norm(points[1] - points[0])]
    if kind == "mask":
        inside = cv2.imdecode(np.frombuffer(base64.b64decode(shape["mask"]), np.uint8), cv2.IMREAD_GRAYSCALE)
        return [outline + points[0] for outline in outlines_of(np.asarray(inside) > 0)]
    if len(points) < 3 or kind not in ("polygon", "rotation", "oriented_rectangle"):
        raise ValueError(f"a {kind} of {len(points)} points encloses nothing")
    return [points]


def is_coco(file: LabelFile) -> bool:
    return isinstance(file.json, dict) and {"images", "annotations"} <= file.json.keys()


def read_coco(file: LabelFile) -> tuple[list[str], list[tuple[PureWindowsPath, Drawn]]]:
    """Return the class names, and each picture's name with its shapes."""
    names = {category["id"]: str(category["name"] or "").strip() for category in file.json["categories"]}
    pictures = {}
    for index, image in enumerate(file.json["images"]):
        with file.checking(file.entry('"file_name"', "image", index)):
            drawn = Drawn(str(file.path), (float(image.get("width") or 0), float(image.get("height") or 0)))
            pictures[image["id"]] = PureWindowsPath(image["file_name"]), drawn  # It takes either slash.
    for index, entry in enumerate(file.json["annotations"]):
        with file.checking(file.entry('"image_id"', "annotation", index)):
            for key, known in ("image_id", pictures), ("category_id", names):
                if entry[key] not in known:
                    raise ValueError(f"{key} {entry[key]} is not listed")
            outlines = _coco_outlines(entry.get("segmentation")) or [_corners(*map(float, entry["bbox"]))]
            pictures[entry["image_id"]][1].add(names[entry["category_id"]], outlines)
    return list(names.values()), list(pictures.values())


def _coco_outlines(segmentation: Any) -> list[Array]:
    if not isinstance(segmentation, dict):
        return [np.array(part, float).reshape(-1, 2) for part in segmentation or [] if len(part) >= 6]
    (height, width), runs = segmentation["size"], segmentation["counts"]
    runs = _unpacked(runs) if isinstance(runs, str) else runs
    if height * width > MAX_PIXELS or sum(runs) != height * width or min(runs) < 0:
        raise InputError("its mask's runs do not fill its size")
    return outlines_of(np.repeat(np.arange(len(runs)) % 2 > 0, runs).reshape(width, height).T)


def _unpacked(text: Iterable[str]) -> list[int]:
    """Five signed bits a letter, low bits first. From the fourth on, a run is told from the last but one."""
    runs: list[int] = []
    value = shift = 0
    for letter in text:
        code = ord(letter) - ord("0")
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            runs.append(value - ((code & 16) << (shift - 4)) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def outlines_of(inside: Array) -> list[Array]:
    """Around each connected part, a quarter of a pixel inside its true edge."""
    doubled = cv2.resize(inside.astype(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [(contour[:, 0] + 0.5) / 2 for contour in contours]
