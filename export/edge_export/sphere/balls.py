"""Polished spheres, with and without the opening of a corner cube."""

from __future__ import annotations

import math

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random, field_at, log_uniform
from edge_export.sphere.room import Room
from edge_export.sphere.sprites import Grid, direction, grid_for, lay, mixed, paint, scaled, tinted

_STEEL, _WARM = np.array([1.0, 1.0, 1.0]), np.array([0.55, 0.78, 1.0])
_GOLD = np.array([0.3, 0.72, 1.0])


def draw_ball(
    rng: Random,
    canvas: Array,
    room: Room,
    circle: Array,
    has_opening: bool,
    sunk: float = 0.0,
    travel: Array | None = None,
) -> None:
    """`circle` is x, y and radius. A nest hides the lowest `sunk` radii of the sphere."""
    grid = grid_for(circle[2])
    roughness = log_uniform(rng, 0.02, 0.09) if rng.random() < 0.3 else 0.0
    colours = _with_desk(rng, grid, room.mirrored(grid, roughness), canvas, room.up, circle)
    reflectance = rng.uniform(0.4, 0.72)
    level = reflectance + (1 - reflectance) * rng.uniform(-0.6, 0.8) * np.square(np.square(1 - grid.z))
    if rng.random() < 0.4:
        level *= 1 + rng.uniform(0, 0.12) * field_at(rng, grid.x, grid.y, log_uniform(rng, 0.05, 0.5))
    colours = cv2.multiply(colours, tinted(level, _STEEL + (_WARM - _STEEL) * rng.uniform(-0.4, 1) ** 3))
    if rng.random() < 0.4:
        dust = np.maximum(grid.along(room.light), 0) * rng.uniform(0, 0.1)
        colours = cv2.add(colours, tinted(dust, _STEEL))
    cover = grid.step(1 - grid.radial)
    if sunk:
        cover *= grid.step(grid.along(room.up) + 1 - sunk)
    if has_opening:
        colours, cover = _with_opening(rng, grid, room, colours, cover)
    lay(canvas, colours, cover, circle[:2], np.eye(2) * circle[2], travel)


def _with_desk(rng: Random, grid: Grid, mirrored: Array, canvas: Array, up: Array, circle: Array) -> Array:
    """Follow each reflected ray to the desk, and take the colour that the picture has there."""
    x, y, radius = circle.tolist()
    height = grid.along(up)
    # A trough or a nest's rim rises over the horizon, and a table's edge falls below it.
    falling = rng.uniform(-0.55, 0.3) + float(up[2]) - 2 * grid.z * height
    distance = np.minimum((1 + height) / np.maximum(falling, 0.01), log_uniform(rng, 1.2, 6))
    spread = (1 + 2 * grid.z * distance) * radius
    desk = cv2.remap(
        canvas, grid.x * spread + x, grid.y * spread + y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    desk = cv2.GaussianBlur(desk, (3, 3), 0.7)
    # Under the sphere lies its own shadow, which the camera does not see.
    desk = scaled(desk, 1 - rng.uniform(0, 0.8) * np.exp(-2 * distance * (1.2 + height)))
    return mixed(mirrored, desk, np.clip(falling * rng.uniform(4, 20), 0, 1))


def _with_opening(rng: Random, grid: Grid, room: Room, colours: Array, cover: Array) -> tuple[Array, Array]:
    """Cut a flat off the sphere, and set into it a collar and three mirrors that meet at the centre."""
    off_axis = min(abs(rng.normal(0, 0.5)), rng.uniform(0.9, 1.15))
    around = rng.uniform(0, 2 * math.pi)
    axis = direction(off_axis, around)
    flat_radius = rng.uniform(0.58, 0.82)
    depth = math.sqrt(1 - flat_radius**2)
    outward = grid.x * math.cos(around) + grid.y * math.sin(around)
    sideways = grid.y * math.cos(around) - grid.x * math.sin(around)
    on_flat = np.hypot((outward - depth * math.sin(off_axis)) / math.cos(off_axis), sideways)
    flat = grid.step(flat_radius - on_flat)
    cut_away = grid.step(grid.along(axis) - depth) * (outward > depth * math.sin(off_axis))
    cover = np.maximum(cover * (1 - cut_away), flat)

    collar = paint(rng, 0.005, 0.06, 0) if rng.random() < 0.45 else paint(rng, 0.1, 0.8, 0.5)
    sheen = 1 + rng.uniform(0, 0.6) * np.cos(2 * grid.angle + rng.uniform(0, math.pi))
    bore = flat_radius * rng.uniform(0.72, 0.94)
    mirrors = _corner_cube(rng, grid, room, off_axis)
    # The light must leave by the opening's mirror image too, so a tilted cube returns only a lens shape.
    returned = np.hypot((outward + 0.4 * depth * math.sin(off_axis)) / math.cos(off_axis), sideways)
    lit = np.maximum(grid.step(bore - returned), rng.uniform(0.05, 0.9))
    lit *= 1 - rng.uniform(0.3, 0.95) * grid.step(on_flat - bore * rng.uniform(0.85, 0.95))
    face = mixed(tinted(sheen, collar), scaled(mirrors, lit), grid.step(bore - on_flat))
    return mixed(colours, face, flat), cover


def _corner_cube(rng: Random, grid: Grid, room: Room, off_axis: float) -> Array:
    """It shows the camera its own lens, behind six seams, and sends a flash straight back."""
    zoom = -log_uniform(rng, 0.05, 0.7)
    colours = room.seen_in(grid.x * zoom, grid.y * zoom, 0.03).clip(0, 1.2)
    if rng.random() < 0.6:
        lens = grid.step(grid.radial - log_uniform(rng, 0.1, 0.7))
        colours = scaled(colours, np.maximum(lens, rng.uniform(0.02, 0.3)))
    if room.flash and off_axis < 0.7:
        beam = np.exp(-np.square(grid.radial / rng.uniform(0.15, 0.6))) * log_uniform(rng, 1, 12)
        colours += tinted(beam, np.array([0.1, 0.1, 1]) if rng.random() < 0.25 else _STEEL)
    sixths = (grid.angle + rng.uniform(0, math.pi)) * (3 / math.pi) + 6
    facets = rng.normal(1, rng.uniform(0.03, 0.3), 6).clip(0.3).astype(np.float32)[sixths.astype(int) % 6]
    to_seam = abs(sixths - np.rint(sixths)) * grid.radial
    seams = grid.step(rng.uniform(0, 0.02) - to_seam)
    coating = _GOLD if rng.random() < 0.4 else _STEEL
    colours = cv2.multiply(colours, tinted(facets * rng.uniform(0.4, 0.95), coating))
    seam_colour = tinted(np.ones_like(seams), coating * rng.choice([0.01, 0.01, 0.4]))
    return mixed(colours, seam_colour, seams * rng.uniform(0.4, 1))
