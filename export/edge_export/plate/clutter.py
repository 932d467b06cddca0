"""What is on a plate and is no mark: mud, stains, bolts, paint, knots and scratches."""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random, log_uniform
from edge_export.plate.paint import Patch, Spot, any_paint, cover, earth, filled, ramp, rough, scale, tinted


def mud(patch: Patch) -> None:
    rng, radius = patch.rng, patch.radius
    patch.stretch(log_uniform(rng, 1, 2), rng.uniform(0, math.pi))
    depth = patch.depth(radius, rng.uniform(0.05, 0.4)) + rng.uniform(0, 0.15) * radius * patch.grain(
        radius / 2
    )
    splat = filled(depth, rng.uniform(1, 3))
    if rng.random() < 0.6:
        drops = patch.grain(2 + radius / 7) + 1.5 * patch.bell(1.3 * radius)
        splat = np.maximum(splat, ramp(drops, 2, 0.3) * filled(patch.depth(1.9 * radius)))
    if rng.random() < 0.4:
        patch.shadow(splat, 1 + radius / 12, rng.uniform(0.1, 0.4))
    lumps = patch.grain(2 + radius / 4)
    shade = 1 + rng.uniform(0.04, 0.16) * lumps + rng.uniform(0, 0.5) * patch.sunlit(ramp(depth, 0, 3))
    darkest = max(58, 0.42 * patch.level)
    cover(patch.pixels, splat * rng.uniform(0.7, 1), earth(rng, darkest, darkest + 90), shade)


def oil(patch: Patch) -> None:
    """Sharp-edged, but the surface shows through."""
    rng = patch.rng
    patch.stretch(log_uniform(rng, 1, 4), rng.uniform(0, math.pi))
    depth = patch.depth(patch.radius, rng.uniform(0.1 if patch.radius > 12 else 0, 0.5))
    scale(patch.pixels, 1 - rng.uniform(0.08, 0.42) * filled(depth, rng.uniform(1, 4)))


def smudge(patch: Patch) -> None:
    """Soot: dark, but without an edge."""
    rng, radius = patch.rng, patch.radius
    patch.stretch(log_uniform(rng, 1, 3), rng.choice([0, math.pi / 2]) + rng.normal(0, 0.2))
    core = filled(patch.depth(radius * 0.8, rng.uniform(0, 0.2)), 2.5 + radius * rng.uniform(0.25, 0.9))
    tail = patch.bell(radius) * rng.uniform(0, 0.3)
    dark = rng.uniform(0.25, 0.72) * core * (1 + rng.uniform(0, 0.12) * patch.grain(4))
    scale(patch.pixels, (1 - dark) * (1 - tail))


def slag(patch: Patch) -> None:
    """Rolled into the steel: nearly as dark as a hole, but frayed along the rolling."""
    rng, radius, upright = patch.rng, patch.radius, bool(patch.rng.random() < 0.5)
    patch.stretch(rng.uniform(1.3, 3.2), upright * math.pi / 2 + rng.normal(0, 0.12))
    height, width = patch.shape
    squat = rough(rng, (height // 5 + 1, width) if upright else (height, width // 5 + 1), 3, 1.3, 1)
    fray = cv2.resize(squat, (width, height))
    depth = patch.depth(radius, rng.uniform(0.05, 0.25)) + (0.3 + radius * rng.uniform(0.02, 0.1)) * fray
    core = filled(depth, 2 + radius * rng.uniform(0.03, 0.3)) * (1 + rng.uniform(0.02, 0.08) * patch.grain(5))
    halo = rng.uniform(0.03, 0.3) * patch.bell(1.2 * radius) * (1 + 0.4 * fray)
    scale(patch.pixels, (1 - rng.uniform(0.3, 0.76) * core) * (1 - halo))


def specks(patch: Patch) -> None:
    rng, radius = patch.rng, patch.radius
    patch.stretch(log_uniform(rng, 1, 4), rng.choice([0, math.pi / 2]))
    dust = ramp(patch.grain(rng.uniform(1.5, 4)) + 2 * patch.bell(radius), rng.uniform(1.5, 2.6), 1.2)
    scale(patch.pixels, 1 + rng.uniform(-0.55, 0.25) * dust * patch.bell(1.2 * radius))


def rust_spot(patch: Patch) -> None:
    rng, radius = patch.rng, patch.radius
    patch.stretch(log_uniform(rng, 1, 2), rng.uniform(0, math.pi))
    grain = patch.grain(2 + radius / 3)
    cover(patch.pixels, rng.uniform(0.2, 0.9) * patch.bell(radius * 1.1), earth(rng, 130, 210))
    scab = filled(patch.depth(radius * 0.7, 0.3) + 0.2 * radius * grain, log_uniform(rng, 1, 2 + radius / 2))
    cover(patch.pixels, scab, earth(rng, 60, 130), 1 + 0.18 * patch.grain(3))


def bolt(patch: Patch) -> None:
    """Six-sided, or a rivet or a slotted screw."""
    rng, radius = patch.rng, patch.radius
    patch.stretch(rng.uniform(1, 1.2), rng.uniform(0, math.pi))
    level = max(patch.level * rng.uniform(0.55, 1.4), 50)
    colour = tinted(rng, level, 0.04) if rng.random() < 0.7 else earth(rng, 70, 150)
    if rng.random() < 0.6:
        washer = filled(patch.depth(radius * rng.uniform(1.2, 1.5)))
        patch.shadow(washer, 1.5, 0.5)
        cover(patch.pixels, washer, colour * rng.uniform(0.8, 1.3), 1 + 0.4 * patch.sunlit(washer))
    depth, bevel = patch.depth(radius), radius
    if rng.random() < 0.6:
        turn = rng.uniform(0, math.pi)
        flats = [
            abs(patch.dx * math.cos(a) + patch.dy * math.sin(a)) for a in (turn, turn + 1.047, turn + 2.094)
        ]
        depth, bevel = 0.87 * radius - np.maximum.reduce(flats), 1 + radius * rng.uniform(0.1, 0.3)
    head, height = filled(depth), np.sqrt(ramp(depth, 0, bevel))
    patch.shadow(head, 1 + radius * rng.uniform(0.1, 0.6), rng.uniform(0.3, 0.7))
    shade = 1 + (bevel * rng.uniform(0.3, 0.9) * patch.sunlit(height)).clip(-0.6, 0.7) + 0.05 * patch.grain(3)
    if rng.random() < 0.3:
        shade *= 1 - 0.6 * filled(0.12 * radius - abs(patch.along))
    elif rng.random() < 0.4:  # the thread's end
        shade *= 1 - 0.45 * filled(1 - abs(patch.depth(0.5 * radius)))
    cover(patch.pixels, head, colour, shade)


def paint_mark(patch: Patch) -> None:
    """A ring, cross, stroke or figure in chalk or paint, or a dab of colour."""
    rng, radius = patch.rng, patch.radius + 2
    ink = np.zeros(patch.shape, np.uint8)
    x, y, width = int(-patch.dx[0, 0]), int(-patch.dy[0, 0]), int(1 + radius * rng.uniform(0.03, 0.25))
    colour = (any_paint(rng), tinted(rng, 240, 0.02), tinted(rng, 25))[rng.integers(3)]
    kind = rng.integers(5)
    if kind == 0:
        axes = int(radius), int(radius * rng.uniform(0.7, 1))
        cv2.ellipse(ink, (x, y), axes, rng.uniform(0, 360), 0, rng.uniform(290, 400), 255, width, cv2.LINE_AA)
    elif kind == 1:
        cv2.drawMarker(ink, (x, y), 255, int(rng.integers(2)), int(2 * radius), width, cv2.LINE_AA)
    elif kind == 2:
        corner = int(x - 1.5 * radius), int(y + radius / 2)
        cv2.putText(
            ink, str(rng.integers(100)), corner, int(rng.integers(4)), radius / 14, 255, width, cv2.LINE_AA
        )
    elif kind == 3:
        path = (rng.uniform(-1.6, 1.6, (rng.integers(2, 5), 2)) * radius + (x, y)).astype(np.int32)
        cv2.polylines(ink, [path], False, 255, width, cv2.LINE_AA)
    else:
        colour = rng.permutation([rng.uniform(150, 240), rng.uniform(20, 70), rng.uniform(20, 220)])
        ink = (255 * filled(patch.depth(radius, 0.1), log_uniform(rng, 1, radius))).astype(np.uint8)
    worn = ramp(patch.grain(3), -3, rng.uniform(1, 4))
    cover(patch.pixels, ink * worn * np.float32(rng.uniform(0.6, 1) / 255), colour)


def knot(patch: Patch) -> None:
    rng, radius = patch.rng, patch.radius
    patch.stretch(log_uniform(rng, 1, 2), rng.uniform(0, math.pi))
    depth = patch.depth(radius, 0.08)
    rings = np.sin(depth * rng.uniform(0.8, 2))
    scale(patch.pixels, 1 + patch.bell(1.2 * radius) * (0.2 * rings - 0.3))
    cover(
        patch.pixels,
        filled(depth - 0.3 * radius, 3),
        earth(rng, 65, 140),
        1 + 0.15 * rings + 0.1 * patch.grain(4),
    )


def scratch(patch: Patch) -> None:
    """Or a run of dirt."""
    rng = patch.rng
    angle = (
        rng.choice([0, math.pi / 2]) + rng.normal(0, 0.04) if rng.random() < 0.6 else rng.uniform(0, math.pi)
    )
    patch.stretch(1, angle)
    off = patch.along + rng.uniform(0, 1.5) * patch.grain(25)
    line = np.exp(-np.square(off / log_uniform(rng, 0.6, 1 + patch.radius / 15))) * patch.bell(patch.radius)
    scale(patch.pixels, 1 + rng.uniform(-0.6, 0.4) * line * ramp(patch.grain(12), -2, rng.uniform(1, 3)))


_KINDS: tuple[tuple[Callable[[Patch], None], float, float, float], ...] = (
    # How to draw it, how often, and its least and greatest size.
    (mud, 0.21, 4, 110),
    (oil, 0.1, 4, 70),
    (smudge, 0.06, 7, 60),
    (slag, 0.12, 9, 45),
    (specks, 0.08, 10, 90),
    (rust_spot, 0.1, 5, 80),
    (bolt, 0.1, 12, 80),
    (paint_mark, 0.11, 10, 100),
    (knot, 0.03, 12, 70),
    (scratch, 0.09, 40, 140),
)


def draw_clutter(rng: Random, canvas: Array, count: int, sun_angle: float) -> None:
    for index in rng.choice(len(_KINDS), count, p=[kind[1] for kind in _KINDS]):
        draw, _, smallest, largest = _KINDS[index]
        draw(Patch(canvas, Spot.random(rng, canvas.shape, smallest, largest), 2, sun_angle))
