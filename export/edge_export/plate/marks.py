"""Holes and dents."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random, log_uniform
from edge_export.plate.paint import Patch, Spot, cover, earth, filled, ramp, scale, tinted

HOLE, DENT = 0, 1
Behind = Literal["dark", "sky", "ground"]


@dataclass
class Drawn:
    label: int
    box: Array
    """Around the mark and the paint that it chipped off, from the canvas's corner."""
    window: tuple[slice, slice]
    opening: Array
    """How much of each of the window's pixels is open."""


def draw_hole(canvas: Array, spot: Spot, sun_angle: float, behind: Behind, may_chip: bool = True) -> Drawn:
    patch = Patch(canvas, spot, 1.9, sun_angle)
    rng, radius = patch.rng, patch.radius
    # Light plates are mostly of card or wood.
    odds = np.array([2, 4 if radius > 14 else 1.5, 3.5, 5 if patch.level > 150 else 1, 1.2])
    style = rng.choice(["clean", "punched", "burred", "torn", "chipped"], p=odds / odds.sum())
    if (style == "torn" and not 9 < spot.size < 70) or (
        style == "chipped" and not (may_chip and spot.size > 18)
    ):
        style = "burred"
    longest = min(2.8 if style in ("punched", "burred") else 1.6, max(spot.size / 6, 1))
    angle = (
        rng.choice([0, math.pi / 2]) if style == "punched" and rng.random() < 0.7 else rng.uniform(0, math.pi)
    )
    patch.stretch(log_uniform(rng, 1, longest), angle)
    extent = None
    if style == "chipped":
        extent = _chip(patch)
        depth = patch.depth(max(radius * rng.uniform(0.15, 0.5), 3), rng.uniform(0, 0.25))
    elif style == "torn":
        extent = _tear(patch)
        depth = patch.depth(max(radius * rng.uniform(0.45, 0.9), 3), rng.uniform(0.15, 0.5))
    else:
        depth = patch.depth(
            radius, 0 if style == "punched" or rng.random() < 0.2 else rng.uniform(0.04, 0.33)
        )
    opening = filled(depth)
    # Seen through a clean hole, the ground would pass for a stain, and darkness is lost on a dark plate.
    if style == "burred" or (style != "chipped" and (behind == "ground" or patch.level < 45)):
        _burr(patch, depth, opening)
    elif style == "punched" and rng.random() < 0.7:
        lip = patch.sunlit(ramp(depth, -rng.uniform(1.5, 3.5), 2))
        scale(patch.pixels, 1 + rng.uniform(0.3, 2) * np.maximum(-lip, 0))
    _look_through(patch, depth, opening, behind, has_wall=style not in ("clean", "punched"))
    if style == "torn" and behind == "dark" and rng.random() < 0.6:  # shreds hang in it
        shreds = opening * ramp(patch.grain(radius), -0.5, 2) * rng.uniform(0.4, 1)
        cover(patch.pixels, shreds, earth(rng, 0.3 * patch.level, 0.6 * patch.level))
    box = _box(patch, opening if extent is None else np.maximum(extent, opening))
    return Drawn(HOLE, _grown(box, 0.1 if style == "chipped" else 0.02, 0.4), patch.window, opening)


def draw_dent(canvas: Array, spot: Spot, sun_angle: float, faintest: float) -> Drawn:
    """`faintest` is the least contrast, as a share of the surface's level."""
    patch = Patch(canvas, spot, 1.6, sun_angle)
    rng, radius = patch.rng, patch.radius
    texture = float(cv2.Laplacian(cv2.blur(patch.pixels[..., 1], (3, 3)), -1).std()) / max(patch.level, 20)
    contrast = min(max(log_uniform(rng, faintest, 0.65), 7 * texture), 0.9)
    style = rng.choice(["bowl", "pit", "gouge", "chipped"], p=(0.18, 0.44, 0.28, 0.1))
    if spot.size > 60:
        style = rng.choice(["bowl", "chipped"])
    longest = min(4.5 if style in ("pit", "gouge") else 1.5, spot.size / 4)
    angle = (
        rng.choice([0, math.pi / 2]) + rng.normal(0, 0.25) if rng.random() < 0.7 else rng.uniform(0, math.pi)
    )
    shortest = min(1 + radius / 25, longest)
    patch.stretch(log_uniform(rng, shortest, longest), angle + math.pi * rng.integers(2))
    if style == "chipped" and spot.size > 14:
        extent = _chip(patch)
        smear = filled(patch.depth(radius * rng.uniform(0.15, 0.5), 0.15), 1 + radius / 8)
        cover(
            patch.pixels, 0.7 * smear, tinted(rng, rng.uniform(90, 220)), 1 + 0.15 * patch.grain(radius / 3)
        )
        return Drawn(DENT, _grown(_box(patch, extent), 0.1, 0.4), patch.window, 0 * extent)
    taper = 1 + rng.uniform(0, 0.75) * patch.along.clip(-radius, radius) / radius if style == "gouge" else 1
    depth = patch.depth(radius * taper, rng.uniform(0.03, 0.15 if style == "bowl" else 0.35))
    extent, deepest = filled(depth, 1.5), max(float(depth.max()), 1)
    floor = ramp(depth, -0.5, deepest * rng.uniform(0.4, 1))
    bumps = patch.grain(max(deepest * rng.uniform(0.5, 1.5), 2))
    if style != "bowl" and rng.random() < 0.6:  # creased
        bumps = rng.uniform(1, 2.5) * (0.8 - abs(patch.grain(rng.uniform(2.5, 6))))
    if style == "bowl":
        floor = floor * floor * (3 - 2 * floor)
    slope = patch.sunlit(-floor * (1 + rng.uniform(0, 0.12 if style == "bowl" else 0.5) * bumps))
    slope /= max(float(abs(slope).max()), 1e-3)
    if style == "gouge":
        change = (
            0.6 * slope - rng.uniform(0.5, 1) * extent + rng.uniform(0, 1.8) * floor * ramp(bumps, 0.2, 1)
        )
    elif style == "pit":
        edge = np.exp(-np.square(depth / rng.uniform(0.8, 1.6))) * (1 + 0.7 * patch.around(5))
        change = rng.uniform(0.4, 1.1) * slope + rng.uniform(0, 1.1) * floor * (1 + 0.4 * bumps)
        change -= rng.uniform(0.1, 0.7) * edge
    else:
        change = slope + rng.uniform(-0.35, 0.4) * floor
    scale(patch.pixels, np.maximum(1 + contrast * change, 0.25))
    return Drawn(DENT, _grown(_box(patch, extent), 0.03, 2.0), patch.window, 0 * extent)


def _burr(patch: Patch, depth: Array, opening: Array) -> None:
    """The plate is pushed in, bare at the lip, and at times scorched."""
    rng, radius = patch.rng, patch.radius
    fade = ramp(patch.depth(1.9 * radius + 3), 0, 0.4 * radius + 1)
    near = np.exp(np.minimum(depth, 0) / (radius * rng.uniform(0.15, 0.5) + 0.7)) * fade
    slope = patch.sunlit(-near)
    gain = 1 + rng.uniform(0.05, 0.5) / max(float(abs(slope).max()), 1e-3) * slope
    scale(patch.pixels, gain * (1 - max(rng.uniform(-0.4, 0.45), 0) * near))
    width = (0.8 + radius * rng.uniform(0.02, 0.22)) * (1 + rng.uniform(0.2, 1) * patch.around(14))
    lip = filled(depth + width) * (1 - opening) * rng.uniform(0.4, 1)
    level = min(patch.level * rng.uniform(1.15, 1.7) + rng.uniform(10, 50), 250)
    bare = tinted(rng, level, 0.03) if rng.random() < 0.75 else earth(rng, level, level + 30)
    cover(patch.pixels, lip, bare, (1 + rng.uniform(0, 0.25) * patch.grain(3)) * gain)


def _tear(patch: Patch) -> Array:
    """Card and wood: a smudged collar, and cracks or splinters."""
    rng, radius = patch.rng, patch.radius
    cracks = ramp(patch.around(48), 0.55, 0.4) * ramp(patch.depth(radius * 1.7, 0.15), 0, radius / 2)
    scale(patch.pixels, 1 + rng.uniform(-0.45, 0.2) * cracks)
    scale(patch.pixels, 1 + rng.uniform(0, 0.12) * patch.bell(1.2 * radius) * patch.grain(radius / 2))
    collar = filled(patch.depth(radius, 0.15), 1 + radius * rng.uniform(0.1, 0.5))
    level = patch.level * rng.uniform(0.3, 0.7)
    smudge = (tinted(rng, level, 0.03) + earth(rng, level, level + 10)) / 2
    cover(patch.pixels, collar * rng.uniform(0.6, 1), smudge, 1 + 0.28 * patch.grain(radius / 2))
    return collar


def _chip(patch: Patch) -> Array:
    """A crater from which the paint has sprung."""
    rng, radius = patch.rng, patch.radius
    flakes = radius * rng.uniform(0, 0.15) * patch.grain(radius / 4)
    bare = filled(
        patch.depth(radius * 0.9, rng.uniform(0.03, 0.25)) + flakes, log_uniform(rng, 1, 2 + radius / 6)
    )
    level = patch.level + rng.uniform(25, 110) if patch.level < 150 else patch.level - rng.uniform(30, 90)
    scratches = rng.uniform(0, 0.1) * patch.around(40) + rng.uniform(0.02, 0.15) * patch.grain(radius / 3)
    cover(patch.pixels, bare * rng.uniform(0.7, 1), tinted(rng, level, 0.04), 1 + scratches)
    bowl = patch.bell(radius * rng.uniform(0.4, 0.8))
    slope = patch.sunlit(-bowl)
    scale(patch.pixels, 1 + rng.uniform(0.15, 0.55) / max(float(abs(slope).max()), 1e-3) * slope)
    scale(patch.pixels, 1 - rng.uniform(0, 0.35) * bowl)
    return bare


def _look_through(patch: Patch, depth: Array, opening: Array, behind: Behind, has_wall: bool) -> None:
    rng, radius = patch.rng, patch.radius
    if behind == "sky" and patch.level < 185:
        colour = np.array([1, rng.uniform(0.88, 1), rng.uniform(0.78, 1)], np.float32) * rng.uniform(235, 330)
        colour = colour[::-1] if rng.random() < 0.15 else colour
        glow = np.exp(np.minimum(depth, 0) / rng.uniform(0.7, 1.5 + radius / 12))
        cover(patch.pixels, max(rng.uniform(-0.2, 0.5), 0) * glow, colour)
    elif behind == "ground" and radius > 7:
        colour, has_wall = earth(rng, 50, 170)[[0, 2, 1] if rng.random() < 0.5 else [0, 1, 2]], True
    else:
        # A large hole shows its flat floor and crisp edge even where some light gets behind the plate.
        darkness = rng.uniform(0.02, 0.55 if radius > 14 and rng.random() < 0.4 else 0.3)
        colour = tinted(rng, min(patch.level, 170) * darkness, 0.08)
    shade = 1 + log_uniform(rng, 0.005, 0.12) * patch.grain(radius)
    cover(patch.pixels, opening, colour, shade)
    if has_wall and radius > 4 and (behind == "ground" or rng.random() < 0.5):
        wall = opening * (
            1 - filled(depth - (0.7 + radius * rng.uniform(0.03, 0.15)) * (1 + patch.around(3)))
        )
        cover(
            patch.pixels, wall, tinted(rng, patch.level * rng.uniform(0.1, 0.4 if behind != "dark" else 0.7))
        )


def _box(patch: Patch, extent: Array) -> Array:
    left, top, width, height = cv2.boundingRect((extent > 0.5).view(np.uint8))
    box: Array = np.array([left, top, left + width, top + height], float) + (patch.left, patch.top) * 2
    return box


def _grown(box: Array, share: float, pixels: float) -> Array:
    margin = (box[2:] - box[:2]) * share + pixels
    grown: Array = box + np.concatenate([-margin, margin])
    return grown


def behind_plate(rng: Random) -> Behind:
    draw = rng.random()
    return "dark" if draw < 0.7 else "sky" if draw < 0.94 else "ground"
