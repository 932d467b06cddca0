"""Background photos for the simulators, and what a camera does to a scene."""

from __future__ import annotations

import math
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edge.errors import InputError
from edge.records import Array, Image
from edge.sources.pictures import as_bgr8, read_picture
from edge_export.noise import Random, log_uniform

_GRAIN_SIDE = 512


def listed(folder: Path, split: str, prefix: str = "") -> list[Path]:
    """The files in a set's `train.txt` or `test.txt` whose entries start with `prefix`."""
    listing = folder / f"{split}.txt"
    try:
        names = [line.strip().replace("\\", "/") for line in listing.read_text("utf-8-sig").splitlines()]
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{listing}: {getattr(error, 'strerror', 'it is not UTF-8 text')}") from error
    return [folder / name for name in names if name and name.startswith(prefix)]


def read_photos(folder: Path, split: str, prefix: str = "") -> list[Image]:
    """As BGR. For example `read_photos(data / "cameras/backgrounds/steel", "train", "cc0_")`."""
    return [as_bgr8(read_picture(path).image) for path in listed(folder, split, prefix)]


def random_view(rng: Random, photo: Array, shape: tuple[int, int], zoom: float, turn_deg: float = 0) -> Array:
    """A random part of the photo, `shape` high and wide, maybe mirrored. Beyond its edges it is reflected."""
    angle = math.radians(rng.uniform(-turn_deg, turn_deg))
    cos, sin, mirror = math.cos(angle) / zoom, math.sin(angle) / zoom, rng.choice([-1, 1])
    linear = np.array([[cos * mirror, -sin], [sin * mirror, cos]])
    half_view, half_photo = np.array(shape[::-1]) / 2, np.array(photo.shape[1::-1]) / 2
    centre = half_photo + rng.uniform(-1, 1, 2) * np.maximum(half_photo - half_view / zoom, 0)
    to_photo = np.column_stack([linear, centre - linear @ half_view])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(photo, to_photo, shape[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)


def blurred(image: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma_px) if sigma_px > 0.25 else image


def noisy(rng: Random, image: Array, sigma: float) -> Image:
    """Add sensor noise to levels from 0 to 255, and round them to 8 bits."""
    # Drawing fresh normal numbers would cost more than the rest of a scene.
    height, width = image.shape[:2]
    top, left = rng.integers(_GRAIN_SIDE, size=2)
    tiles = _grain(math.ceil(max(height, width) / _GRAIN_SIDE) + 1, image.size // (height * width))
    grain = tiles[top : top + height, left : left + width]
    grainy: Array = cv2.addWeighted(image, 1, grain, sigma / 32, 0, dtype=cv2.CV_8U)
    return grainy


def compressed(image: Image, quality: int) -> Image:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED), np.uint8)


def through_camera(rng: Random, scene: Array, blur_px: float = 1.2, noise: float = 6.0) -> Image:
    """Blur and noise of random strength up to these, and JPEG half of the time. Levels run to 255."""
    image = noisy(rng, blurred(scene, rng.uniform(0, blur_px)), noise * log_uniform(rng, 0.05, 1))
    return compressed(image, int(rng.integers(35, 96))) if rng.random() < 0.5 else image


@cache
def _grain(repeats: int, channels: int) -> Array:
    """Normal noise whose deviation is 32."""
    tile = np.random.default_rng(0).normal(0, 32, (_GRAIN_SIDE, _GRAIN_SIDE, channels))
    return np.tile(tile.round().clip(-127, 127).astype(np.int8), (repeats, repeats, 1))
