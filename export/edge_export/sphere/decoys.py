"""Round and shiny things that are no polished spheres, and the nests that spheres sit in."""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random, field_at, log_uniform
from edge_export.sphere.room import Room
from edge_export.sphere.sprites import (
    Grid,
    direction,
    foreshortened,
    grid_for,
    lay,
    mixed,
    one_of,
    paint,
    scaled,
    shade,
    tinted,
)

_METALS = np.array([[1, 1, 1], [1, 1, 1], [0.9, 0.95, 1], [0.25, 0.7, 1], [0.15, 0.6, 0.7], [0.2, 0.4, 1]])


class _Thing:
    """A thing turned on a lathe, whose surface is given by its outward slope at each radius."""

    def __init__(self, rng: Random, canvas: Array, room: Room, circle: Array, normal: Array) -> None:
        self.rng, self.canvas, self.room, self.normal = rng, canvas, room, normal
        self.centre, self.radius = circle[:2].copy(), float(circle[2])
        self.grid: Grid = grid_for(self.radius * 0.85)

    def profile(self, radii: list[float], slopes: list[float]) -> Array:
        return np.interp(self.grid.radial, radii, slopes).astype(np.float32)

    def relief(self, size: float, strength: float) -> Array:
        bumps: Array = field_at(self.rng, self.grid.x, self.grid.y, size).clip(-1, 1) * strength
        return bumps

    def metal(self, slope: Array, roughness: float, kinds: int = len(_METALS)) -> Array:
        x, y = self._normals(slope)
        colour = _METALS[self.rng.integers(kinds)] * self.rng.uniform(0.35, 0.8)
        dull = tinted(self._lit(x, y), colour * self.rng.uniform(0, 0.6))
        shiny = self.room.seen_in(x, y, roughness).clip(0, 0.25 / roughness)
        return cv2.add(cv2.transform(shiny, np.diag(colour)), dull)

    def plastic(self, slope: Array, colour: Array, gloss: float) -> Array:
        x, y = self._normals(slope)
        return cv2.scaleAdd(self.room.seen_in(x, y, 0.06), gloss, tinted(self._lit(x, y), colour))

    def stand(self, colours: Array, height: float, hole: float = 0.0) -> None:
        """Put it down with this face, on a wall `height` radii high."""
        rng, grid = self.rng, self.grid
        axes = foreshortened(self.radius, self.normal)
        cover = grid.step(1 - grid.radial) * (grid.step(grid.radial - hole) if hole else 1)
        foot = self.centre - self.normal[:2] * height * self.radius
        if not hole and rng.random() < 0.8:
            away = foot - self.room.light[:2] * self.radius * min(height, 0.4)
            shade(self.canvas, away, axes * 1.04, rng.uniform(0.2, 0.8), min(0.1 + height, 0.6))
        drop = self.centre - foot
        if abs(drop).max() > 0.5:
            across = (grid.x * float(drop[1]) - grid.y * float(drop[0])) / float(np.hypot(*drop))
            streaks = np.exp(field_at(rng, across, across, rng.uniform(0.3, 1.5)) * rng.uniform(0.2, 0.9))
            wall = tinted(streaks, np.minimum(cv2.mean(colours)[:3], 0.8) * rng.uniform(0.2, 0.8))
            for share in np.linspace(0, 1, 1 + min(int(height * 5), 3), endpoint=False):
                lay(self.canvas, wall, cover, foot + share * drop, axes)
        lay(self.canvas, colours, cover, self.centre, axes)

    def _normals(self, slope: Array) -> tuple[Array, Array]:
        outward = slope / np.maximum(self.grid.radial, 1e-3)
        lean_x, lean_y = (0.8 * self.normal[:2]).tolist()
        return self.grid.x * outward + lean_x, self.grid.y * outward + lean_y

    def _lit(self, x: Array, y: Array) -> Array:
        light_x, light_y, light_z = self.room.light.tolist()
        z = np.sqrt(np.maximum(1 - x * x - y * y, 0))
        level: Array = 0.25 + 0.75 * np.maximum(x * light_x + y * light_y + z * light_z, 0)
        return level


def _coin(thing: _Thing) -> None:
    rng, grid = thing.rng, thing.grid
    slope = thing.profile([0.82, 0.87, 0.92, 1], [0, -rng.uniform(0, 0.5), 0, rng.uniform(0.2, 0.8)])
    slope += thing.relief(log_uniform(rng, 0.08, 0.4), rng.uniform(0.03, 0.3))
    face = thing.metal(slope, rng.uniform(0.08, 0.3))
    if rng.random() < 0.4:
        face = mixed(face, thing.metal(slope, 0.2), grid.step(rng.uniform(0.66, 0.76) - grid.radial))
    stains = 1 + thing.relief(log_uniform(rng, 0.1, 1), rng.uniform(0, 0.4))
    thing.stand(scaled(face, stains), rng.uniform(0.08, 0.2))


def _washer(thing: _Thing) -> None:
    rng = thing.rng
    hole = rng.uniform(0.3, 0.7)
    slope = thing.profile([hole, hole + 0.1, 0.88, 1], [-0.6, 0, 0, 0.7]) + thing.relief(0.4, 0.05)
    thing.stand(thing.metal(slope, rng.uniform(0.03, 0.25), 4), rng.uniform(0.05, 0.5), hole)


def _cap(thing: _Thing) -> None:
    rng, grid = thing.rng, thing.grid
    slope = thing.profile([0, 0.7, rng.uniform(0.75, 0.9), 1], [0, rng.uniform(-0.1, 0.1), 0.05, 0.9])
    slope += np.sin(grid.angle * int(rng.integers(16, 40))) * grid.step(grid.radial - 0.88) * 0.3
    face = (
        thing.metal(slope, 0.1) if rng.random() < 0.3 else thing.plastic(slope, paint(rng, vivid=0.6), 0.05)
    )
    if rng.random() < 0.5:
        ink = grid.step(thing.relief(0.3, 0.2) - 0.05) * grid.step(rng.uniform(0.4, 0.8) - grid.radial)
        face = mixed(face, tinted(np.ones_like(ink), paint(rng)), ink)
    thing.stand(face, rng.uniform(0.3, 0.9))


def _knob(thing: _Thing) -> None:
    """Flat, dished or grooved on top, or a screw's head."""
    rng, grid = thing.rng, thing.grid
    radii = [0, *np.sort(rng.uniform(0.3, 0.95, 4)).tolist(), 1]
    slope = thing.profile(radii, [0, rng.uniform(-0.15, 0.1), *rng.uniform(-0.5, 0.7, 3).tolist(), 0.9])
    if rng.random() < 0.7:
        face = thing.metal(slope, log_uniform(rng, 0.02, 0.2))
    else:
        face = thing.plastic(slope, paint(rng), 0.06)
    if rng.random() < 0.4:
        face = scaled(face, 1 + 0.7 * np.cos(2 * grid.angle + rng.uniform(0, 6)))
    if rng.random() < 0.4:
        turned = grid.angle + rng.uniform(0, 6)
        slot = abs(np.sin(turned * int(rng.integers(1, 3)))) * grid.radial
        groove = grid.step(rng.uniform(0.1, 0.4) - slot) * grid.step(rng.uniform(0.4, 0.9) - grid.radial)
        face = scaled(face, 1 - 0.9 * groove)
    thing.stand(face, rng.uniform(0.2, 1))


def _lamp(thing: _Thing) -> None:
    rng, grid = thing.rng, thing.grid
    colour = paint(rng, 0.9, 1, 0.3)
    glow = np.exp(-np.square(grid.radial) * rng.uniform(0, 4)) * log_uniform(rng, 0.8, 8)
    face = tinted(glow, colour)
    if rng.random() < 0.6:
        bezel = thing.metal(thing.profile([0.7, 1], [-0.5, 0.7]), 0.1)
        face = mixed(face, bezel, grid.step(grid.radial - rng.uniform(0.55, 0.9)))
    thing.stand(face, 0.05)
    halo = np.square(np.maximum(1 - grid.radial, 0)) * rng.uniform(0, 0.8)
    lay(thing.canvas, tinted(np.ones_like(halo), colour), halo, thing.centre, np.eye(2) * thing.radius * 2)


def _dull_ball(thing: _Thing) -> None:
    """Fruit, beads and bulbs: round in every way, but no mirrors."""
    rng = thing.rng
    thing.normal = np.array([0, 0, 1.0])
    gloss = rng.uniform(0, 0.025)
    colour = paint(rng, 0.25, 0.9, 0.7)
    thing.stand(thing.plastic(np.minimum(thing.grid.radial, 1), colour, gloss), 0.5)


def _mark(thing: _Thing) -> None:
    """A hole, a blot, a printed target or a dial: flat rings of colour."""
    rng, grid = thing.rng, thing.grid
    level = np.ones_like(grid.x)
    face = tinted(level, paint(rng, 0.003, 0.9 if rng.random() < 0.5 else 0.05, 0.25))
    for radius in np.sort(rng.uniform(0.1, 0.95, rng.integers(0, 4)))[::-1].tolist():
        off_centre = np.hypot(*(axis - rng.normal(0, 0.06) for axis in (grid.x, grid.y)))
        face = mixed(face, tinted(level, paint(rng, vivid=0.3)), grid.step(radius - off_centre))
    cover = grid.step(1 - grid.radial - abs(thing.relief(0.8, float(rng.choice([0, 0.3])))))
    lay(thing.canvas, face, cover, thing.centre, foreshortened(thing.radius, thing.normal))


def _blot(thing: _Thing) -> None:
    """A soft dark spot: a felt pen's dot, a hole out of focus."""
    rng = thing.rng
    axes = foreshortened(thing.radius, direction(rng.uniform(0, 0.7), rng.uniform(0, math.pi)))
    shade(thing.canvas, thing.centre, axes, rng.uniform(0.6, 0.99), log_uniform(rng, 0.1, 0.9))


def _scrap(thing: _Thing) -> None:
    """Polished, with the same glints as a sphere, but a rod or crumpled."""
    rng, grid = thing.rng, thing.grid
    turn = direction(math.pi / 2, rng.uniform(0, math.pi))
    if rng.random() < 0.5:
        across = grid.along(turn) / rng.uniform(0.12, 0.45)
        bend = thing.relief(1.5, 0.2)
        x, y = across * float(turn[0]) + bend, across * float(turn[1]) - bend
        cover = grid.step((1 - abs(across)) / 4) * grid.step(1 - grid.radial)
    else:
        size = rng.uniform(0.3, 1)
        x, y = thing.relief(size, 0.7), thing.relief(size, 0.7)
        cover = grid.step(0.6 - grid.radial + thing.relief(0.9, 0.4))
    colours = thing.room.seen_in(x, y, 0.02) * rng.uniform(0.3, 0.7)
    lay(thing.canvas, colours, cover, thing.centre, np.eye(2) * thing.radius * 1.5)


_KINDS: list[Callable[[_Thing], None]] = [
    _coin,
    _coin,
    _washer,
    _cap,
    _knob,
    _lamp,
    _dull_ball,
    _mark,
    _mark,
    _blot,
    _scrap,
]


def draw_decoy(rng: Random, canvas: Array, room: Room, circle: Array) -> None:
    facing = direction(rng.uniform(0, 0.6), rng.uniform(0, 2 * math.pi))
    normal = room.up if rng.random() < 0.4 else facing
    one_of(rng, _KINDS)(_Thing(rng, canvas, room, circle, normal))


def draw_nest(rng: Random, canvas: Array, room: Room, circle: Array, sunk: float) -> None:
    """The seat of a sphere at `circle`, whose top is `sunk` radii above the sphere's lowest point."""
    rim = circle[:2] - room.up[:2] * circle[2] * (1 - sunk)
    thing = _Thing(rng, canvas, room, np.array([*rim, circle[2] * rng.uniform(0.85, 1.5)]), room.up)
    slope = thing.profile([0.5, 0.7, 0.9, 1], [-0.6, 0, 0, 0.6])
    if rng.random() < 0.6:
        face = thing.metal(slope, rng.uniform(0.08, 0.3), 3)
    else:
        face = thing.plastic(slope, paint(rng, 0.01, 0.4), 0.04)
    thing.stand(scaled(face, thing.profile([0.4, 0.85], [0.2, 1])), rng.uniform(0.3, 1.1))
