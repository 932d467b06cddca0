"""Whole pictures of spheres and decoys, with their exact truth."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.records import Array, Image
from edge_export.noise import Random, log_uniform
from edge_export.photos import blurred, through_camera
from edge_export.sphere.backdrops import any_backdrop, distances_across, draw_band, photo_backdrop, recoloured
from edge_export.sphere.balls import draw_ball
from edge_export.sphere.decoys import draw_decoy, draw_nest
from edge_export.sphere.room import Room
from edge_export.sphere.sprites import direction, foreshortened, one_of, paint, shade, smeared

SMALL_PX = 16
LABELS = ("smr", "ball")
SMR, BALL = 0, 1
_SMALL_SHARE = 0.4


@dataclass
class Scene:
    image: Image
    spheres: Array
    """x, y and radius of each. The top-left pixel's centre is (0, 0)."""
    classes: Array
    decoys: Array


@dataclass
class _Band:
    """Its middle passes `offset` pixels from the circle's centre, against the direction `angle`."""

    circle: Array
    angle: float
    offset: float
    half_width: float
    colour: Array


def sphere_diameter(rng: Random, largest: float = 300) -> float:
    return (
        log_uniform(rng, 6, SMALL_PX) if rng.random() < _SMALL_SHARE else log_uniform(rng, SMALL_PX, largest)
    )


def training_scene(rng: Random, photos: Sequence[Image], side: int) -> Scene:
    """A small picture, crowded so that it teaches much."""
    largest = 300 if rng.random() < 0.08 else 110
    spheres = [sphere_diameter(rng, largest) for _ in range(rng.choice([0, 1, 2, 2, 3, 3, 4, 5]))]
    decoys = [sphere_diameter(rng, 110) for _ in range(rng.integers(1, 5))]
    return render(rng, any_backdrop(rng, photos, (side, side)), photos, spheres, decoys, shake=0.16)


def clutter(rng: Random, photos: Sequence[Image], side: int) -> Scene:
    """A photo with nothing to find, as most of every frame is."""
    image = photograph(rng, recoloured(rng, one_of(rng, photos), (side, side), 1.2), 6)
    return Scene(image, np.empty((0, 3)), np.empty(0, int), np.empty((0, 3)))


def full_scene(rng: Random, photos: Sequence[Image]) -> Scene:
    """640 x 480, with one to three spheres among three to eight decoys of like sizes."""
    spheres = [sphere_diameter(rng) for _ in range(rng.integers(1, 4))]
    decoys = [sphere_diameter(rng, 150) for _ in range(rng.integers(3, 9))]
    return render(rng, photo_backdrop(rng, photos, (480, 640)), photos, spheres, decoys, shake=0.1)


def render(
    rng: Random,
    canvas: Array,
    photos: Sequence[Image],
    sphere_diameters: Sequence[float],
    decoy_diameters: Sequence[float],
    shake: float,
) -> Scene:
    """Draw on `canvas` whatever finds room there. In the share `shake` of scenes the camera moves."""
    placed: list[Array] = []
    spheres = _place(rng, canvas, sphere_diameters, placed)
    if len(spheres) and rng.random() < 0.15:
        spheres = np.vstack([spheres, _touching(rng, canvas, spheres[0], placed)])
    decoys = _place(rng, canvas, decoy_diameters, placed)
    desk_level = float(np.mean(cv2.mean(canvas)[:3]))
    room = Room(rng, one_of(rng, photos), desk_level, spheres[:, 2].max(initial=20))

    near_wall = _trough(rng, canvas, room, placed[0]) if placed and rng.random() < 0.2 else None
    for circle in decoys:
        draw_decoy(rng, canvas, room, circle)
    classes = np.where(rng.random(len(spheres)) < 0.42, SMR, BALL)
    sunk = [
        _seat(rng, canvas, room, c, 0.6 if kind == SMR else 0.15)
        for c, kind in zip(spheres, classes, strict=True)
    ]
    for circle, kind, depth in zip(spheres, classes, sunk, strict=True):
        rolling = (
            _travel(rng, circle[2] * rng.uniform(0.2, 1.3)) if kind == BALL and rng.random() < 0.12 else None
        )
        draw_ball(rng, canvas, room, circle, kind == SMR, depth, rolling)
    if near_wall:
        _cover(rng, canvas, near_wall, spheres)
    elif placed and rng.random() < 0.2:
        _cover(rng, canvas, _obstacle(rng, one_of(rng, placed)), spheres)

    smallest = 2 * spheres[:, 2].min(initial=20)
    if rng.random() < shake:
        canvas = smeared(
            canvas, _travel(rng, min(smallest * rng.uniform(0.15, 1.1 if smallest > 20 else 0.5), 45))
        )
    return Scene(photograph(rng, canvas, smallest), spheres, classes, decoys)


def _place(rng: Random, canvas: Array, diameters: Sequence[float], placed: list[Array]) -> Array:
    first = len(placed)
    for diameter in sorted(diameters, reverse=True):
        margin = min(diameter * 0.35, min(canvas.shape[:2]) / 3)
        for _ in range(6):
            centre = margin + rng.random(2) * (np.array(canvas.shape[1::-1]) - 1 - 2 * margin)
            if _is_free(circle := np.array([*centre, diameter / 2]), placed, 1.3):
                placed.append(circle)
                break
    return np.reshape(placed[first:], (-1, 3))


def _touching(rng: Random, canvas: Array, circle: Array, placed: list[Array]) -> Array:
    """Loose balls roll together."""
    first = len(placed)
    for _ in range(rng.integers(1, 5)):
        circle = circle + np.append(_travel(rng, circle[2] * rng.uniform(1.8, 2.2)), 0)
        inside = (circle[:2] > 0.7 * circle[2]) & (circle[:2] + 0.7 * circle[2] < canvas.shape[1::-1])
        if inside.all() and _is_free(circle, placed, 0.89):
            placed.append(circle)
    return np.reshape(placed[first:], (-1, 3))


def _is_free(circle: Array, placed: Sequence[Array], spacing: float) -> bool:
    return all(math.dist(circle[:2], other[:2]) > spacing * (circle[2] + other[2]) for other in placed)


def _travel(rng: Random, length: float) -> Array:
    return direction(math.pi / 2, rng.uniform(0, 2 * math.pi))[:2] * length


def _seat(rng: Random, canvas: Array, room: Room, circle: Array, nest_share: float) -> float:
    """Draw a nest, a shadow on the desk, or nothing for a sphere that is held. Return how deep it sits."""
    if rng.random() < nest_share:
        sunk = rng.uniform(0.15, 0.5)
        draw_nest(rng, canvas, room, circle, sunk)
        return sunk
    if rng.random() < 0.8:
        foot, axes = circle[:2] - room.up[:2] * circle[2] * 0.8, foreshortened(circle[2], room.up)
        shade(canvas, foot, axes * rng.uniform(0.9, 1.4), rng.uniform(0.2, 0.8), rng.uniform(0.5, 1))
        if rng.random() < 0.6:
            cast = foot + _travel(rng, circle[2] * rng.uniform(0.1, 0.9))
            shade(canvas, cast, axes * rng.uniform(1, 1.2), rng.uniform(0.1, 0.6), rng.uniform(0.1, 0.6))
    return 0.0


def _trough(rng: Random, canvas: Array, room: Room, circle: Array) -> _Band | None:
    """Draw a trough under the circle, and return its near wall if that stands in front."""
    colour, angle, radius = paint(rng, 0.15, 0.9, 0.45), math.atan2(room.up[1], room.up[0]), float(circle[2])
    draw_band(
        rng, canvas, distances_across(canvas.shape, circle, angle), radius * rng.uniform(1.1, 2.6), colour
    )
    if radius < SMALL_PX / 2 or rng.random() < 0.4:
        return None
    half_width = radius * rng.uniform(0.4, 1)
    return _Band(circle, angle, half_width + radius * rng.uniform(0.15, 0.8), half_width, colour)


def _obstacle(rng: Random, circle: Array) -> _Band:
    """A cable across the circle, or an edge that hides up to two fifths of it."""
    radius = float(circle[2])
    if rng.random() < 0.35:
        half_width, offset = radius * rng.uniform(0.05, 0.22), radius * rng.uniform(0, 0.8)
    else:
        half_width = radius * rng.uniform(0.5, 1.5)
        offset = half_width + radius * rng.uniform(0.2, 0.8)
    return _Band(circle, rng.uniform(0, 2 * math.pi), offset, half_width, paint(rng))


def _cover(rng: Random, canvas: Array, band: _Band, spheres: Array) -> None:
    """Draw the band in front, unless it would bury another sphere."""
    others = spheres[(spheres != band.circle).any(axis=1)]
    apart = (others[:, :2] - band.circle[:2]) @ (math.cos(band.angle), math.sin(band.angle)) + band.offset
    if (abs(apart) > band.half_width + 0.3 * others[:, 2]).all():
        across = distances_across(canvas.shape, band.circle, band.angle) + band.offset
        draw_band(rng, canvas, across, band.half_width, band.colour)


def photograph(rng: Random, canvas: Array, smallest_px: float) -> Image:
    defocus = smallest_px * rng.uniform(0.02, 0.08) if rng.random() < 0.15 else rng.uniform(0.2, 0.8)
    light = blurred(canvas, min(defocus, 5))
    mean_level = float(np.mean(cv2.mean(light)[:3]))
    exposure = min(math.exp(rng.normal(0, 0.3)) * (mean_level / 0.2 + 0.05) ** -0.2, 0.7 / mean_level)
    gains = np.exp(rng.normal(0, 0.07, 3)) * exposure
    mix = gains[None] / 3 if rng.random() < 0.12 else np.diag(gains)
    light = np.maximum(cv2.transform(light, mix), 0) + log_uniform(rng, 0.0003, 0.025)
    shoulder = rng.uniform(0, 0.6)
    levels = cv2.sqrt(np.minimum(light * (1 + shoulder * 0.8) / (1 + shoulder * light), 1)) * 255
    if rng.random() < 0.35:
        sharpening = rng.uniform(0.2, 1)
        levels = cv2.addWeighted(levels, 1 + sharpening, blurred(levels, 1.2), -sharpening, 0)
    image = through_camera(rng, levels, 0.5, 7)
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), np.uint8) if image.ndim == 2 else image
