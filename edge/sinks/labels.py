"""Writes pictures with their boxes or outlines as a YOLO or COCO set."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from edge.errors import SettingError
from edge.records import Array, Finding, Image

FORMATS = ("yolo", "coco")
_LARGEST_PNG_PIXELS = 4_000_000


class Mark(NamedTuple):
    label: str
    points: Array
    """A polygon, or the two corners of a box. The top-left pixel spans 0 to 1."""

    @classmethod
    def of(cls, finding: Finding) -> Mark:
        return cls(finding.label, np.reshape(finding.box, (2, 2)) + 0.5)


def checked_format(name: str) -> str:
    if name.lower() not in FORMATS:
        raise SettingError(f"labels must be {' or '.join(FORMATS)}, not {name!r}")
    return name.lower()


class LabelFiles:
    """`folder` must not hold a set already."""

    def __init__(self, folder: Path, format_name: str = "yolo") -> None:
        self._folder, self._is_coco = folder, checked_format(format_name) == "coco"
        self._classes: dict[str, int] = {}
        self._images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []
        for name in ["images"] if self._is_coco else ["images", "labels"]:
            (folder / name).mkdir(parents=True)

    def add(self, stem: str, picture: Image, marks: Sequence[Mark]) -> None:
        height, width = picture.shape[:2]
        is_large = height * width > _LARGEST_PNG_PIXELS
        suffix, options = (".jpg", [cv2.IMWRITE_JPEG_QUALITY, 97]) if is_large else (".png", [])
        name = f"images/{stem}{suffix}"
        (self._folder / name).write_bytes(cv2.imencode(suffix, picture, options)[1].data)
        shapes = [
            (self._classes.setdefault(mark.label, len(self._classes)), points)
            for mark in marks
            if np.ptp(points := np.clip(mark.points, 0, (width, height)), axis=0).all()
        ]
        if self._is_coco:
            self._images.append(
                {"id": len(self._images) + 1, "file_name": name, "width": width, "height": height}
            )
            for shape in shapes:
                self._annotate(*shape)
        else:
            rows = (_yolo_row(number, points / (width, height)) for number, points in shapes)
            (self._folder / "labels" / f"{stem}.txt").write_text("".join(rows))

    def close(self) -> None:
        if self._is_coco:
            categories = [{"id": number + 1, "name": name} for name, number in self._classes.items()]
            whole = {"images": self._images, "annotations": self._annotations, "categories": categories}
            (self._folder / "annotations.json").write_text(json.dumps(whole, indent=1))
        else:
            (self._folder / "classes.txt").write_text("".join(f"{name}\n" for name in self._classes), "utf-8")

    def _annotate(self, number: int, points: Array) -> None:
        corner, sides, is_box = points.min(axis=0), np.ptp(points, axis=0), len(points) == 2
        self._annotations.append(
            {
                "id": len(self._annotations) + 1,
                "image_id": len(self._images),
                "category_id": number + 1,
                "bbox": np.round([*corner, *sides], 2).tolist(),
                "area": round(
                    float(sides.prod() if is_box else cv2.contourArea(points.astype(np.float32))), 2
                ),
                "segmentation": [] if is_box else [points.round(2).ravel().tolist()],
                "iscrowd": 0,
            }
        )


def _yolo_row(number: int, shares: Array) -> str:
    values = [*shares.mean(axis=0), *np.ptp(shares, axis=0)] if len(shares) == 2 else shares.ravel()
    return f"{number} {' '.join(f'{value:.6f}' for value in values)}\n"
