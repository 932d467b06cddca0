"""Renders ring targets exactly, as a pinhole camera sees them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.instruments.rings.families import Family, Layout
from edge.records import Array, Image
from edge_export.noise import Random
from edge_export.rings.truth import Shot, Spot


@dataclass(frozen=True)
class Target:
    layout: Layout
    code: int
    """0 leaves a plain dot."""
    homography: Array
    """From the target's plane, in radii of the dot and with y down, to pixels."""

    @property
    def centre(self) -> Array:
        centre: Array = self.homography[:2, 2] / self.homography[2, 2]
        return centre


def pose(rng: Random, x: float, y: float, radius: float, tilt_deg: float, focal: float = 2000) -> Array:
    """The homography of a target that is turned and tilted in random directions."""

    def turn() -> Array:
        return cv2.Rodrigues(np.array([0, 0, rng.uniform(0, 2 * math.pi)]))[0]

    axes = (turn() @ cv2.Rodrigues(np.array([math.radians(tilt_deg), 0, 0]))[0] @ turn())[:, :2] * radius
    seen = np.column_stack([axes / [[1], [1], [focal]], [0, 0, 1]])
    homography: Array = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ seen
    return homography


def paint(
    canvas: Array, target: Target, ink: float, sticker: float | None = None, square: bool = False
) -> None:
    """Paint on a float32 canvas, over a sticker of that grey if one is given. Edges are one pixel wide."""
    sectors, inner, outer = target.layout
    edge = outer * 1.3 if target.code else 1.6
    corners = np.array([[[-1.0, -1], [1, -1], [1, 1], [-1, 1]]]) * edge
    seen = cv2.perspectiveTransform(corners, target.homography)[0]
    left, top = np.clip(seen.min(axis=0) - 1, 0, None).astype(int)
    right, bottom = np.clip(seen.max(axis=0) + 2, 0, canvas.shape[::-1]).astype(int)
    if right - left < 2 or bottom - top < 2:
        return
    x, y = np.arange(left, right, dtype=np.float32), np.arange(top, bottom, dtype=np.float32)[:, None]
    back = np.linalg.inv(target.homography).astype(np.float32)
    u, v, w = (row[0] * x + row[1] * y + row[2] for row in back)
    u, v = u / w, v / w

    def beyond(value: Array, along_u: Array, along_v: Array) -> Array:
        """How much of each pixel is on the positive side of a function that rises in this direction."""
        slopes = (
            along_u * (back[0, i] - u * back[2, i]) + along_v * (back[1, i] - v * back[2, i]) for i in (0, 1)
        )
        share: Array = np.clip(0.5 + value * w / (np.hypot(*slopes) + 1e-9), 0, 1)
        return share

    radius = np.hypot(u, v) + 1e-9
    cos, sin = u / radius, v / radius
    place = np.arctan2(v, u) * (sectors / (2 * math.pi))
    border = np.rint(place)
    bits = (target.code >> np.arange(sectors)[::-1] & 1).astype(np.float32)
    before, after = (bits[(border.astype(int) + step) % sectors] for step in (-1, 0))
    arc = before + (after - before) * beyond((place - border) * radius * (2 * math.pi / sectors), -sin, cos)
    ring = beyond(radius - inner, cos, sin) - beyond(radius - outer, cos, sin)
    window = canvas[top:bottom, left:right]
    if sticker is not None:
        window += (sticker - window) * beyond(
            edge - (np.maximum(abs(u), abs(v)) if square else radius), cos, sin
        )
    window += (ink - window) * (beyond(1 - radius, cos, sin) + ring * arc)


def photograph(
    rng: Random,
    targets: list[Target],
    size: tuple[int, int],
    greys: Sequence[float] = (190, 50),
    blur: float = 0.7,
    noise: float = 2.5,
    fineness: int = 3,
) -> Image:
    """Targets of one grey on a ground of another, through a lens and a sensor. `size` is width, height."""
    ink, ground = greys
    canvas = np.full((size[1] * fineness, size[0] * fineness), ground, np.float32)
    shift = (fineness - 1) / 2
    enlarge = np.array([[fineness, 0, shift], [0, fineness, shift], [0, 0, 1]])
    for target in targets:
        paint(canvas, Target(target.layout, target.code, enlarge @ target.homography), ink)
    sensed = cv2.resize(cv2.GaussianBlur(canvas, (0, 0), blur * fineness), size, interpolation=cv2.INTER_AREA)
    pixels: Image = np.rint(sensed + rng.normal(0, noise, sensed.shape)).clip(0, 255).astype(np.uint8)
    return pixels


def grid_shot(
    rng: Random,
    family: Family,
    radius: float,
    tilt_deg: float,
    greys: Sequence[float] = (190, 50),
    blur: float = 0.7,
    noise: float = 2.5,
    across: int = 6,
) -> Shot:
    """A square grid of random targets, each in a pose of its own."""
    pitch = radius * family.layout.outer * 2.8 + 10
    codes = rng.choice(list(family.codes().values()), (across, across))
    targets = []
    for (row, column), code in np.ndenumerate(codes):
        x, y = np.array([column + 0.5, row + 0.5]) * pitch + rng.uniform(-1, 1, 2)
        targets.append(Target(family.layout, int(code), pose(rng, x, y, radius, tilt_deg)))
    side = math.ceil(pitch * across)
    pixels = photograph(rng, targets, (side, side), greys, blur, noise)
    return Shot(pixels, [Spot(float(t.centre[0]), float(t.centre[1]), radius, t.code) for t in targets])
