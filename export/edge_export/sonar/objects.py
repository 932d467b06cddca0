"""Things on the seabed, each drawn from above as relief and backscatter."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random, field_at, log_uniform

GRID = 129
_V, _U = (axis.astype(np.float32) for axis in np.mgrid[-0.5 : 0.5 : GRID * 1j, -0.5 : 0.5 : GRID * 1j])


@dataclass
class Glint:
    """A steady echo, placed from the object's nearest point."""

    behind_m: float
    along_m: float
    radius_m: float
    strength: float


@dataclass
class Shape:
    kind: str
    size_m: float
    """The side of the square that `height` covers."""
    height: Array
    backscatter: Array | float
    glints: list[Glint] = field(default_factory=list)


def _dome(radius: Array) -> Array:
    dome: Array = np.sqrt(np.maximum(1 - radius**2, 0))
    return dome


def _mottled(rng: Random, low: float, high: float) -> Array:
    mottle: Array = np.exp(field_at(rng, _U, _V, rng.uniform(0.05, 0.3)) * rng.uniform(0.2, 0.9))
    return mottle * log_uniform(rng, low, high)


def _stroke(canvas: Array, start: Array, end: Array, width: float, value: float) -> None:
    a, b = (np.round((np.clip(point, -0.48, 0.48) + 0.5) * (GRID - 1)).astype(int) for point in (start, end))
    cv2.line(canvas, (int(a[0]), int(a[1])), (int(b[0]), int(b[1])), value, max(1, round(width * GRID)))


def sphere(rng: Random) -> Shape:
    """As the paper saw them: a solid sphere gives one large round spot, and a shell several small ones."""
    size = log_uniform(rng, 0.3, 1.0)
    radius = 2 * np.hypot(_U, _V)
    height = np.where(radius < 1, size / 2 * (1 + _dome(radius)), 0).astype(np.float32)
    strength = log_uniform(rng, 20, 150)
    if rng.random() < 0.5:
        return Shape("solid", size, height, 0.15, [Glint(0.3 * size, 0, 0.3 * size, strength)])
    count = int(rng.integers(2, 4)) if size > 0.5 else 2
    spacing = size * rng.uniform(0.8, 1.1) / (count - 1)
    strength *= 3  # an air-filled shell reflects no less, into spots a ninth the area
    glints = [
        Glint(i * spacing, rng.uniform(-0.25, 0.25) * size * (i > 0), 0.1 * size, strength * weaker)
        for i, weaker in enumerate([1.0, *rng.uniform(0.4, 1, count - 1)])
    ]
    return Shape("hollow", size, height, 0.15, glints)


def rock(rng: Random) -> Shape:
    size = 0.55 * log_uniform(rng, 1, 2.3) ** rng.uniform(1, 2.2)
    radius = 2.2 * np.hypot(_U, _V / rng.uniform(0.6, 1)) + 0.1 * field_at(rng, _U, _V, 0.4)
    profile = _dome(radius) ** rng.uniform(0.7, 2.2) * (1 + 0.12 * field_at(rng, _U, _V, 0.25))
    return Shape("rock", size, profile * max(0.2, size * rng.uniform(0.18, 0.55)), _mottled(rng, 0.35, 3))


def cylinder(rng: Random) -> Shape:
    size = log_uniform(rng, 0.9, 6)
    diameter = min(rng.uniform(0.25, 0.8), size / 2)
    across = abs(_V) * 2 * size / diameter
    height = np.where(across < 1, diameter * (rng.uniform(0.2, 0.5) + _dome(across) / 2), 0)
    return Shape("cylinder", size, height.astype(np.float32), _mottled(rng, 1, 8))


def crate(rng: Random) -> Shape:
    size = log_uniform(rng, 0.6, 5)
    inside = abs(_V) < rng.uniform(0.2, 0.5)
    top = size * rng.uniform(0.25, 0.5) * (1 + _U * rng.uniform(-0.6, 0.6))
    return Shape("crate", size, inside * np.minimum(top, 2), _mottled(rng, 0.8, 6))


def tyre(rng: Random) -> Shape:
    size = rng.uniform(0.7, 2)
    height = _dome((np.hypot(_U, _V) - 0.37) / 0.13) * max(0.2, size * rng.uniform(0.15, 0.3))
    return Shape("tyre", size, height, _mottled(rng, 1, 6))


def debris(rng: Random) -> Shape:
    """Joined limbs: an anchor, a frame, a tree or a figure."""
    size = log_uniform(rng, 1.2, 6)
    height = np.zeros((GRID, GRID), np.float32)
    spine = np.array([[-0.45, 0], [0.45, rng.uniform(-0.2, 0.2)]])
    _stroke(height, spine[0], spine[1], rng.uniform(0.08, 0.2), 1.0)
    for _ in range(rng.integers(2, 7)):
        joint = spine[0] + (spine[1] - spine[0]) * rng.random()
        _stroke(
            height, joint, joint + rng.uniform(-0.45, 0.45, 2), rng.uniform(0.04, 0.12), rng.uniform(0.4, 1.3)
        )
    return Shape("debris", size, height * size * rng.uniform(0.08, 0.2), _mottled(rng, 2, 12))


def aircraft(rng: Random) -> Shape:
    size = rng.uniform(8, 28)
    height = np.zeros((GRID, GRID), np.float32)
    for place, span, chord in ((rng.uniform(0, 0.2), 0.46, 0.11), (-0.38, 0.16, 0.06)):
        for sign in (-1, 1):
            tip = np.array([place - rng.uniform(0, 0.12), sign * span * rng.uniform(0.6, 1)])
            _stroke(height, np.array([place, 0]), tip, chord, rng.uniform(0.3, 0.7))
    height = np.maximum(height, _dome(np.hypot(_U / 0.48, _V / rng.uniform(0.04, 0.07))))
    return Shape("aircraft", size, height * size * rng.uniform(0.05, 0.1), _mottled(rng, 1.5, 10))


def wreck(rng: Random) -> Shape:
    """A hull, whole or rotted down to its ribs, upright or listing."""
    size = rng.uniform(6, 32)
    beam = rng.uniform(0.09, 0.22)
    fullness = np.where(_U > 0, rng.uniform(1.8, 4), rng.uniform(2, 12))
    outward = abs(_V) / (beam * np.maximum(1 - abs(_U / 0.49) ** fullness, 1e-3))
    outward += field_at(rng, _U, _V, 0.15) * rng.uniform(0, 0.12)
    hull = outward < 1
    rim = outward > rng.uniform(0.7, 0.92)
    decay = np.clip(field_at(rng, _U, _V, rng.uniform(0.15, 0.5)) * rng.uniform(0, 0.5) + 0.85, 0.05, 1.2)
    height = np.where(rim, 1, log_uniform(rng, 0.05, 0.9)) * decay
    if rng.random() < 0.6:
        ribs = np.sin(_U * rng.uniform(40, 160)) > 0.5
        height += ribs * (field_at(rng, _U, _V, 0.3) > rng.uniform(-1.5, 0.5)) * rng.uniform(0.05, 0.4)
    rubble = np.maximum(field_at(rng, _U, _V, rng.uniform(0.03, 0.09), 2) - rng.uniform(0, 1.5), 0)
    height += rubble * rng.uniform(0.03, 0.3)
    for _ in range(rng.integers(0, 5)):  # deckhouses and hatches
        block = (abs(_U - rng.uniform(-0.35, 0.3)) < rng.uniform(0.02, 0.12)) & (
            outward < rng.uniform(0.3, 0.7)
        )
        height = np.where(block, rng.uniform(0.05, 1.7), height)
    height = (np.maximum(height * (1 + _V / beam * rng.uniform(-0.5, 0.5)), 0.02) * hull).astype(np.float32)
    for _ in range(rng.integers(0, 6)):  # spars and planks
        start = rng.uniform(-1, 1, 2) * (0.45, beam)
        _stroke(height, start, start + rng.uniform(-0.12, 0.12, 2), 0.01, rng.uniform(0.2, 1.2))
    backscatter = _mottled(rng, 0.8, 5) * np.where(rim | (rubble > 0), rng.uniform(1, 3), rng.uniform(0.3, 1))
    return Shape(
        "wreck", size, height * math.sqrt(size) * rng.uniform(0.15, 0.6), backscatter.astype(np.float32)
    )


Maker = Callable[[Random], Shape]
SMALL: list[Maker] = [sphere, sphere, sphere, rock, rock, rock, cylinder, crate, tyre, debris]
LARGE: list[Maker] = [wreck, wreck, wreck, wreck, aircraft]
