"""Camera and stereo calibrations, in OpenCV's pinhole model and its YAML or JSON files."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge.errors import InputError, SettingError
from edge.records import Array
from edge.vision.text import read_text

# What OpenCV's samples, ROS and common scripts call each entry, without case or underscores.
_MATRIX = ("cameramatrix", "k", "m", "mtx", "matrix")
_DISTORTION = ("distortioncoefficients", "distcoeffs", "dist", "d", "distortion")
_DISTORTION_LENGTHS = (4, 5, 8, 12, 14)
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)

# By EXIF orientation: from an offset in the picture as shown to the same offset on the sensor.
_TURNS = {
    2: [[-1, 0], [0, 1]],
    3: [[-1, 0], [0, -1]],
    4: [[1, 0], [0, -1]],
    5: [[0, 1], [1, 0]],
    6: [[0, 1], [-1, 0]],
    7: [[0, -1], [-1, 0]],
    8: [[0, -1], [1, 0]],
}

Entries = dict[str, Any]


class SensorView:
    """How a picture as a viewer shows it lies on the sensor, which is what a calibration describes."""

    def __init__(self, orientation: int, width: int, height: int) -> None:
        self.turn = np.array(_TURNS.get(orientation, np.eye(2)), np.float64)
        self.size = (width, height) if self.turn[0, 0] else (height, width)
        self._shift = (np.array(self.size) - 1 - self.turn @ (width - 1, height - 1)) / 2

    def to_sensor(self, pixels: Array) -> Array:
        on_sensor: Array = pixels @ self.turn.T + self._shift
        return on_sensor

    def to_shown(self, pixels: Array) -> Array:
        shown: Array = (pixels - self._shift) @ self.turn
        return shown


@dataclass(frozen=True, eq=False)
class Camera:
    matrix: Array
    distortion: Array
    size: tuple[int, int] | None
    """Width and height of the sensor's pictures, if the file gives them."""

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Camera:
        with _entries(path) as entries:
            return _camera(entries, ("",))

    def write(self, path: Path, **notes: float | str) -> None:
        _write(path, self.size, camera_matrix=self.matrix, distortion_coefficients=self.distortion, **notes)

    def check_size(self, width: int, height: int) -> None:
        """Refuse a picture that this calibration does not hold for."""
        if self.size is None:
            # All that is left to go by is that the principal point lies near the middle.
            if np.abs(self.matrix[:2, 2] / (width, height) - 0.5).max() > 0.1:
                raise InputError(
                    f"the calibration's principal point is far from the middle of a {width}x{height} "
                    "picture; if it does hold for this size, give it image_width and image_height"
                )
        elif (width, height) != self.size:
            raise InputError(
                f"the picture is {width}x{height}, but the calibration is for {self.size[0]}x{self.size[1]}"
            )

    def as_shown(self, orientation: int, width: int, height: int) -> Camera:
        """The same camera with the axes of a picture as it is shown, whose size is checked."""
        view = SensorView(orientation, width, height)
        self.check_size(*view.size)
        if orientation not in _TURNS:
            return self
        if self.distortion[12:].any():
            raise InputError("a calibration with a tilted sensor cannot be turned as the picture's EXIF asks")
        matrix = np.diag([*np.abs(self.matrix.diagonal()[:2] @ view.turn), 1])
        matrix[:2, 2] = view.to_shown(self.matrix[:2, 2])
        distortion = self.distortion.copy()
        # The tangential and thin-prism terms come in pairs that turn like vectors.
        for pair in ([3, 2], [8, 10], [9, 11])[: 3 if len(distortion) > 8 else 1]:
            distortion[pair] = distortion[pair] @ view.turn
        return Camera(matrix, distortion, (width, height))

    def rays(self, pixels: Array) -> Array:
        """For N x 2 pixels, x/z and y/z of their lines of sight, free of lens distortion."""
        points = np.asarray(pixels, np.float64).reshape(-1, 1, 2)
        if not len(points):
            return points.reshape(0, 2)
        ideal = cv2.undistortImagePoints(points, self.matrix, self.distortion, None, _UNTIL_CONVERGED)
        rays: Array = (ideal.reshape(-1, 2) - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        return rays

    def project(self, points: Array) -> Array:
        """The pixels of N x 3 points in the camera's frame."""
        still = np.zeros(3)
        return cv2.projectPoints(points, still, still, self.matrix, self.distortion)[0].reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class StereoRig:
    """A point `p` in the left camera's frame is `rotation @ p + translation` in the right one's."""

    left: Camera
    right: Camera
    rotation: Array
    translation: Array
    units: str | None = None

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> StereoRig:
        with _entries(path) as entries:
            left, right = (
                _camera(entries | _plain_keys(entries[side]), ("",))
                if isinstance(entries.get(side), dict)
                else _camera(entries, (number, side, side[0]))
                for side, number in (("left", "1"), ("right", "2"))
            )
            rotation = _numbers(entries, ("r", "rotation"), "R", (3, 9))
            rotation = cv2.Rodrigues(rotation)[0] if rotation.size == 3 else rotation.reshape(3, 3)
            if np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-3 or np.linalg.det(rotation) < 0:
                raise ValueError("R is not a rotation")
            translation = _numbers(entries, ("t", "translation"), "T", (3,))
            if not translation.any():
                raise ValueError("T is zero, so the cameras have no baseline")
            units = entries.get("units")
            return cls(left, right, rotation, translation, None if units is None else str(units))

    def write(self, path: Path, **notes: float | str) -> None:
        entries: Entries = {"M1": self.left.matrix, "D1": self.left.distortion}
        entries |= {"M2": self.right.matrix, "D2": self.right.distortion}
        entries |= {"R": self.rotation, "T": self.translation} | ({"units": self.units} if self.units else {})
        if self.right.size and self.right.size != self.left.size:
            entries |= {"image_width2": self.right.size[0], "image_height2": self.right.size[1]}
        _write(path, self.left.size, **entries, **notes)


@contextmanager
def _entries(path: str | os.PathLike[str]) -> Iterator[Entries]:
    """A file's entries. A ValueError raised over them is reported with the file's name."""
    import yaml  # Slow to load, and most runs have no calibration.

    text = read_text(path)
    try:
        if text.lstrip().startswith("{"):
            tree = json.loads(text)
        else:
            # OpenCV's "%YAML:1.0" is not YAML. The base loader ignores its tags and builds only text.
            text = re.sub(r"(?m)^\s*%YAML.*", "", text)
            if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
                raise ValueError("YAML aliases are not read")
            tree = yaml.load(text, yaml.BaseLoader)
        if not isinstance(tree, dict):
            raise ValueError("it is not a calibration in OpenCV's YAML or JSON")
        yield _plain_keys(tree)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise SettingError(f"{path}: {' '.join(str(error).split())}") from error


def _plain_keys(tree: Entries) -> Entries:
    return {re.sub(r"[\s_-]", "", key).lower(): value for key, value in tree.items()}


def _camera(entries: Entries, marks: tuple[str, ...]) -> Camera:
    """`marks` tell one camera of a rig from the other, as in M1, K_left or left_camera_matrix."""

    def marked(*names: str) -> tuple[str, ...]:
        return tuple(key for name in names for mark in marks for key in (name + mark, mark + name))

    model = str(entries.get("distortionmodel")).lower()
    if model in ("fisheye", "equidistant") or str(entries.get("fisheyemodel")) == "1":
        raise ValueError("it is a fisheye calibration, and only the pinhole model is read")
    mark = marks[0]
    matrix = _numbers(entries, marked(*_MATRIX), f"M{mark}" if mark else "camera_matrix", (9,)).reshape(3, 3)
    if min(matrix[0, 0], matrix[1, 1]) <= 0 or matrix[2].tolist() != [0, 0, 1]:
        raise ValueError("a camera matrix must be [fx 0 cx; 0 fy cy; 0 0 1] with positive focal lengths")
    name = f"D{mark}" if mark else "distortion_coefficients"
    distortion = _numbers(entries, marked(*_DISTORTION), name, _DISTORTION_LENGTHS)
    for pair, widths, heights in (
        (marked("imagesize"), marked("imagewidth"), marked("imageheight")),
        (("imagesize", "size", "resolution"), ("imagewidth", "width"), ("imageheight", "height")),
    ):
        if entries.keys() & pair:
            width, height = _numbers(entries, pair, "image_size", (2,))
        elif entries.keys() & widths:
            (width,) = _numbers(entries, widths, "image_width", (1,))
            (height,) = _numbers(entries, heights, "image_height", (1,))
        else:
            continue
        return Camera(matrix, distortion, (int(width), int(height)))
    return Camera(matrix, distortion, None)


def _numbers(entries: Entries, keys: tuple[str, ...], name: str, counts: tuple[int, ...]) -> Array:
    value = next((entries[key] for key in keys if key in entries), None)
    if value is None:
        raise ValueError(f"it has no {name}")
    try:
        numbers = np.array(value.get("data") if isinstance(value, dict) else value, np.float64).ravel()
    except (TypeError, ValueError, OverflowError):
        numbers = np.empty(0)
    if numbers.size not in counts or not np.isfinite(numbers).all():
        raise ValueError(f"{name} must hold {' or '.join(map(str, counts))} finite numbers")
    return numbers


def _write(path: Path, size: tuple[int, int] | None, **entries: Any) -> None:
    kind = ".json" if path.suffix.lower() == ".json" else ".yml"
    storage = cv2.FileStorage(kind, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in (
        ({"image_width": size[0], "image_height": size[1]} if size else {}) | entries
    ).items():
        is_vector = isinstance(value, np.ndarray) and value.ndim == 1
        storage.write(name, np.reshape(value, (-1, 1)) if is_vector else value)
    with path.open("x", encoding="utf-8") as file:
        file.write(storage.releaseAndGetString())
