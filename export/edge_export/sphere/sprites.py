"""Round things are drawn on a grid of their own, finer than the picture's, and then laid onto it.

Colours are linear light, with white at 1. Vectors are x to the right, y down and z towards the camera.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random

Thing = TypeVar("Thing")

_SIDES = (32, 48, 64, 96, 128, 192, 256, 384)
_MARGIN = 3


@dataclass(frozen=True)
class Grid:
    """The unit disc, and the sphere over it."""

    x: Array
    y: Array
    z: Array
    radial: Array
    angle: Array
    unit: float
    """Cells to the radius."""

    def step(self, distance: Array) -> Array:
        """1 where `distance` is positive, with an edge one cell wide."""
        share: Array = np.clip(distance * self.unit + 0.5, 0, 1)
        return share

    def along(self, direction: Array) -> Array:
        """The sphere's normals dotted with a direction."""
        x, y, z = direction.tolist()
        cosine: Array = self.x * x + self.y * y + self.z * z
        return cosine


def grid_for(radius_px: float) -> Grid:
    return _grid(next((side for side in _SIDES if side >= 2.3 * radius_px + 2 * _MARGIN), _SIDES[-1]))


@cache
def _grid(side: int) -> Grid:
    unit = side / 2 - _MARGIN
    y, x = (np.indices((side, side), dtype=np.float32) - (side - 1) / 2) / unit
    radial = np.hypot(x, y)
    return Grid(x, y, np.sqrt(np.maximum(1 - radial**2, 0)), radial, np.arctan2(y, x), unit)


def direction(off_axis: float, around: float) -> Array:
    """A unit vector this many radians from the camera."""
    sin = math.sin(off_axis)
    return np.array([sin * math.cos(around), sin * math.sin(around), math.cos(off_axis)])


def one_of(rng: Random, things: Sequence[Thing]) -> Thing:
    return things[int(rng.integers(len(things)))]


def paint(rng: Random, low: float = 0.01, high: float = 0.9, vivid: float = 0.4) -> Array:
    """A colour that is strong in the share `vivid` of cases, and otherwise nearly grey."""
    hue = np.exp(rng.normal(0, 1.4 if rng.random() < vivid else 0.07, 3))
    colour: Array = (hue / hue.max() * rng.uniform(low**0.5, high**0.5) ** 2).astype(np.float32)
    return colour


def tinted(level: Array, colour: Array) -> Array:
    return cv2.merge([level * float(part) for part in colour])


def scaled(colours: Array, level: Array) -> Array:
    return cv2.multiply(colours, cv2.merge([level] * 3))


def mixed(under: Array, over: Array, share: Array) -> Array:
    return cv2.blendLinear(under, over, 1 - share, share)


def smeared(image: Array, travel: Array) -> Array:
    """Motion blur, centred so that things stay where they were at mid-exposure."""
    reach = math.ceil(abs(travel).max() / 2) + 1
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.uint8)
    start, end = np.rint((reach + np.outer([-0.5, 0.5], travel)) * 16).astype(int).tolist()
    cv2.line(kernel, start, end, 255, 1, cv2.LINE_AA, 4)
    weights = kernel.astype(np.float32) + kernel[::-1, ::-1]
    return cv2.filter2D(image, -1, weights / weights.sum())


def lay(
    canvas: Array, colours: Array, cover: Array, centre: Array, axes: Array, travel: Array | None = None
) -> None:
    """Lay a grid's colours onto the canvas. The columns of `axes` are its unit x and y, in pixels."""
    side = len(cover)
    linear = axes / (side / 2 - _MARGIN)
    reach = np.hypot(*axes.T) + 2 + (0 if travel is None else abs(travel) / 2)
    left, top = np.maximum(centre - reach, 0).astype(int).tolist()
    right, bottom = np.minimum(centre + reach + 1, canvas.shape[1::-1]).astype(int).tolist()
    if right <= left or bottom <= top:
        return
    sprite = cv2.merge([scaled(colours, cover), cover])
    cells_a_pixel = 1 / abs(linear).max()
    if cells_a_pixel > 1.3:
        sprite = cv2.GaussianBlur(sprite, (0, 0), 0.35 * cells_a_pixel, borderType=cv2.BORDER_CONSTANT)
    shift = centre - (left, top) - linear.sum(axis=1) * (side - 1) / 2
    patch = cv2.warpAffine(sprite, np.column_stack([linear, shift]), (right - left, bottom - top))
    if travel is not None:
        patch = smeared(patch, travel)
    behind = canvas[top:bottom, left:right]
    behind[:] = scaled(behind, 1 - patch[..., 3]) + cv2.cvtColor(patch, cv2.COLOR_BGRA2BGR)


def shade(canvas: Array, centre: Array, axes: Array, depth: float, softness: float) -> None:
    """A round shadow that takes away the share `depth` of the light."""
    grid = _grid(_SIDES[0])
    cover = np.clip((1 - grid.radial) / softness, 0, 1)
    cover = cover * cover * (3 - 2 * cover) * depth
    lay(canvas, np.zeros((*cover.shape, 3), np.float32), cover, centre, axes * (1 + softness / 2))


def foreshortened(radius_px: float, normal: Array) -> Array:
    """The axes of a disc that faces along `normal`."""
    around = math.atan2(normal[1], normal[0])
    cos, sin = math.cos(around), math.sin(around)
    turn = np.array([[cos, -sin], [sin, cos]])
    axes: Array = radius_px * (turn * (max(normal[2], 0.15), 1)) @ turn.T
    return axes
