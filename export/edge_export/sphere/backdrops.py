"""What lies behind the spheres: photos, bare desks, printed mats, keyboards and troughs."""

from __future__ import annotations

import csv
import math
import string
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge.records import Array, Image
from edge.sources.pictures import as_bgr8, read_picture
from edge_export.noise import Random, field, log_uniform
from edge_export.photos import blurred, random_view
from edge_export.sphere.room import to_light
from edge_export.sphere.sprites import mixed, one_of, paint, scaled, tinted

_LETTERS = list(string.ascii_letters + string.digits + "@&%*OoQ08")


def indoor_photos(data: Path) -> dict[str, list[Image]]:
    """`train` has the rooms that may train and every second coin photo. `rooms` and `coins` are the rest."""
    folder = data / "targets/backgrounds/indoor"
    with (folder / "index.tsv").open(encoding="utf-8-sig", newline="") as index:
        uses = {row["file"]: row["use"] for row in csv.DictReader(index, delimiter="\t")}
    coins = sorted(name for name in uses if name.startswith("coins"))
    rooms = sorted(uses.keys() - set(coins))
    free = [name for name in rooms if uses[name] == "may train shipped weights"]
    parts = {"train": free + coins[::2], "rooms": [n for n in rooms if n not in free], "coins": coins[1::2]}
    return {part: [as_bgr8(read_picture(folder / n).image) for n in names] for part, names in parts.items()}


def drawn_photos(rng: Random, count: int = 8) -> list[Image]:
    """Printed mats and keyboards, to stand in where there are no photos."""
    pictures = [np.full((480, 640, 3), _ink(rng, 0.2), np.uint8) for _ in range(count)]
    for index, picture in enumerate(pictures):
        (_print_on if index % 4 < 3 else _keys_on)(rng, picture)
    return [blurred(picture, 0.7) for picture in pictures]


def photo_backdrop(rng: Random, photos: Sequence[Image], shape: tuple[int, int]) -> Array:
    """A photo much as it is."""
    photo = one_of(rng, photos)
    fit = max(shape[0] / photo.shape[0], shape[1] / photo.shape[1])
    return to_light(random_view(rng, photo, shape, fit * log_uniform(rng, 1, 1.6), 8))


def any_backdrop(rng: Random, photos: Sequence[Image], shape: tuple[int, int]) -> Array:
    """The photos are few, so they are recoloured, joined, and helped out with drawn surfaces."""
    canvas = _surface(rng, photos, shape)
    if rng.random() < 0.3:
        point = rng.uniform(0, 1, 2) * shape[::-1]
        side = distances_across(shape, point, rng.uniform(0, 2 * math.pi))
        canvas = mixed(canvas, _surface(rng, photos, shape), np.clip(side / rng.uniform(1, 3), 0, 1))
    return canvas


def distances_across(shape: tuple[int, ...], point: Array, angle: float) -> Array:
    """Of each pixel from a line through `point`, measured in the direction `angle`."""
    columns = (np.arange(shape[1], dtype=np.float32) - float(point[0])) * math.cos(angle)
    rows = (np.arange(shape[0], dtype=np.float32) - float(point[1])) * math.sin(angle)
    distances: Array = rows[:, None] + columns
    return distances


def draw_band(rng: Random, canvas: Array, across: Array, half_width: float, colour: Array) -> None:
    """A trough, a pipe, a cable or a finger, shaded across its width."""
    knots = np.linspace(-half_width, half_width, 7)
    shading = np.interp(across, knots, np.exp(rng.normal(-0.15, rng.uniform(0.03, 0.4), 7)))
    share = np.clip((half_width - abs(across)) / rng.uniform(1, 2) + 0.5, 0, 1)
    canvas[:] = mixed(canvas, tinted(shading.astype(np.float32), colour), share)


def _surface(rng: Random, photos: Sequence[Image], shape: tuple[int, int]) -> Array:
    kind = rng.random()
    if kind < 0.58:
        return recoloured(rng, one_of(rng, photos), shape, 2.5)
    picture = np.empty((*shape, 3), np.uint8)
    cv2.rectangle(picture, (0, 0), shape[::-1], _ink(rng, 0.2), -1)
    if kind < 0.72:
        _print_on(rng, picture)
    elif kind < 0.8:
        _keys_on(rng, picture)
    else:
        _specks_on(rng, picture)
    canvas = to_light(blurred(random_view(rng, picture, shape, rng.uniform(1, 1.4), 180), rng.uniform(0, 1)))
    grain = field(rng, shape, log_uniform(rng, 1.5, 8), log_uniform(rng, 1, 8)) * log_uniform(rng, 0.01, 0.3)
    return scaled(canvas, np.exp(grain + field(rng, shape, rng.uniform(80, 400)) * rng.uniform(0, 0.35)))


def recoloured(rng: Random, photo: Image, shape: tuple[int, int], max_zoom: float) -> Array:
    view = random_view(rng, photo, shape, log_uniform(rng, 0.45, max_zoom), 180 if rng.random() < 0.6 else 10)
    if rng.random() < 0.1:
        view = 255 - view
    strength = rng.uniform(0.1, 1.3)
    mix = (
        np.eye(3)[rng.permutation(3) if rng.random() < 0.4 else np.arange(3)] * strength + (1 - strength) / 3
    )
    view = cv2.transform(view, mix * rng.uniform(0.85, 1.15, (3, 1)))
    curve = (np.arange(256, dtype=np.float32) / 255) ** rng.uniform(1.3, 3) * log_uniform(rng, 0.6, 1.6)
    curve[240:] *= np.linspace(1, log_uniform(rng, 1, 6), 16)  # what the photo clipped was brighter still
    return cv2.LUT(view, curve)


def _ink(rng: Random, vivid: float = 0.5) -> list[float]:
    levels: list[float] = (np.sqrt(paint(rng, vivid=vivid)) * 255).tolist()
    return levels


def _print_on(rng: Random, picture: Array) -> None:
    inks, size = [_ink(rng) for _ in range(4)], log_uniform(rng, 8, 70)
    for _ in range(int(picture[..., 0].size / size**2 * rng.uniform(0.3, 1)) % 60 + 3):
        x, y, far_x, far_y = (rng.random(4) * (picture.shape[1::-1] * 2)).astype(int).tolist()
        ink, kind, extent = inks[rng.integers(4)], rng.random(), int(size * rng.uniform(0.2, 1))
        stroke = max(int(extent * rng.uniform(0.03, 0.3)), 1)
        if kind < 0.45:
            word = "".join(rng.choice(_LETTERS, 4))
            cv2.putText(picture, word, (x, y), int(rng.integers(8)), extent / 18, ink, stroke, cv2.LINE_AA)
        elif kind < 0.7:
            axes = (extent, int(extent * rng.uniform(0.5, 1)))
            cv2.ellipse(picture, (x, y), axes, far_x, 0, 360, ink, int(rng.choice([-1, stroke])), cv2.LINE_AA)
        elif kind < 0.85:
            cv2.rectangle(picture, (x, y), (x + extent, y + far_y % (extent + 1)), ink, -1)
        else:
            cv2.line(picture, (x, y), (far_x, far_y), ink, stroke, cv2.LINE_AA)


def _keys_on(rng: Random, picture: Array) -> None:
    pitch, key, letter = int(log_uniform(rng, 16, 90)), _ink(rng, 0.1), _ink(rng, 0.1)
    gap, stroke = max(pitch // int(rng.integers(5, 14)), 1), pitch // 40 + 1
    for y in range(0, picture.shape[0], pitch):
        for x in range(-int(rng.integers(pitch)), picture.shape[1], pitch):
            cv2.rectangle(picture, (x + gap, y + gap), (x + pitch - gap, y + pitch - gap), key, -1)
            place = (x + pitch // 4, y + pitch * 3 // 5)
            cv2.putText(picture, one_of(rng, _LETTERS), place, 0, pitch / 70, letter, stroke)


def _specks_on(rng: Random, picture: Array) -> None:
    ink = _ink(rng, 0.1)
    for _ in range(rng.integers(12)):
        x, y = (rng.random(2) * picture.shape[1::-1]).astype(int).tolist()
        axes = (int(log_uniform(rng, 1, 12)), int(log_uniform(rng, 0.5, 4)))
        cv2.ellipse(picture, (x, y), axes, rng.uniform(0, 180), 0, 360, ink, -1, cv2.LINE_AA)
