"""Unmarked plates of steel, wood, card and stone, and the light that falls on them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edge.records import Array, Image
from edge_export.noise import Random, log_uniform
from edge_export.photos import random_view
from edge_export.plate.paint import any_paint, cover, earth, ramp, rough, scale, tinted

Shape = tuple[int, int]
_WORDS = ("No. 21", "Plate 8", "3 4 5 6", "0", "8", "9 . 6", "A-10", "Lot: 480", "o", "Q@e", "B6", "2m", "+")


def _plain(colour: Array, gain: Array) -> Array:
    return cv2.merge([gain * float(level) for level in colour])


def _streaks(rng: Random, shape: Shape, width: float, stretch: float) -> Array:
    """Upright."""
    squat = rough(rng, (int(shape[0] / stretch) + 2, shape[1]), width, 1.2, rng.uniform(0.7, 1.1))
    return cv2.resize(squat, shape[::-1])


def steel(rng: Random, shape: Shape) -> Array:
    gain = 1 + log_uniform(rng, 0.004, 0.1) * rough(
        rng, shape, log_uniform(rng, 6, 200), 2, rng.uniform(0.6, 1)
    )
    if rng.random() < 0.6:
        gain += log_uniform(rng, 0.004, 0.06) * _streaks(
            rng, shape, log_uniform(rng, 2, 40), rng.uniform(4, 60)
        )
    if rng.random() < 0.3:  # mill scale, or dried oil
        patches = ramp(rough(rng, shape, log_uniform(rng, 20, 250), 3, 0.6), rng.uniform(0.3, 1.8), 0.1)
        gain *= 1 + rng.uniform(-0.35, 0.2) * patches
    return _plain(tinted(rng, rng.uniform(65, 200), 0.03), gain)


def painted(rng: Random, shape: Shape) -> Array:
    gain = 1 + log_uniform(rng, 0.01, 0.12) * rough(rng, shape, log_uniform(rng, 30, 300), 2, 0.6)
    return _plain(any_paint(rng) if rng.random() < 0.7 else tinted(rng, rng.uniform(40, 240)), gain)


def wood(rng: Random, shape: Shape) -> Array:
    phase = np.arange(shape[1], dtype=np.float32) * log_uniform(rng, 0.01, 0.15)
    squat = rough(rng, (shape[0] // 6 + 2, shape[1]), rng.uniform(60, 200), 15, 0.4)
    rings = (phase + rng.uniform(0.3, 2) * cv2.resize(squat, shape[::-1])) % 1
    gain = 1 - rng.uniform(0.05, 0.35) * rings * rings + rng.uniform(0.02, 0.1) * _streaks(rng, shape, 6, 25)
    return _plain(earth(rng, 130, 240), gain)


def card(rng: Random, shape: Shape) -> Array:
    """With printed rings, figures and register marks."""
    ink = np.zeros(shape, np.uint8)
    centre, step = (rng.uniform(0.3, 0.7, 2) * shape[::-1]).astype(int).tolist(), int(log_uniform(rng, 9, 70))
    for radius in range(step // 2, max(shape), step):
        cv2.circle(ink, centre, radius, 255, 1 + step // 40, cv2.LINE_AA)
    for x, y in (rng.random((ink.size // 6000, 2)) * shape[::-1]).astype(int).tolist():
        side = int(log_uniform(rng, 6, 50))
        if rng.random() < 0.1:
            cv2.rectangle(ink, (x, y), (x + side, y + side), 255, cv2.FILLED)
            cv2.drawMarker(ink, (x + side, y + side), 255, cv2.MARKER_CROSS, 2 * side, 1 + side // 7)
        else:
            word = _WORDS[rng.integers(len(_WORDS))]
            cv2.putText(
                ink, word, (x, y), int(rng.integers(5)), side / 45 + 0.1, 255, 1 + side // 25, cv2.LINE_AA
            )
    canvas = _plain(tinted(rng, rng.uniform(130, 240), 0.04), 1 + 0.012 * rough(rng, shape, 60, 2))
    cover(canvas, ink * np.float32(rng.uniform(0.4, 0.95) / 255), tinted(rng, 25))
    return canvas


def stone(rng: Random, shape: Shape) -> Array:
    size = log_uniform(rng, 5, 40)
    canvas = _plain(tinted(rng, rng.uniform(110, 210)), 1 + 0.12 * rough(rng, shape, size, 1.5, 0.9))
    for colour in (earth(rng, 90, 200), tinted(rng, 225), tinted(rng, rng.uniform(25, 80))):
        flecks = rough(rng, shape, size, 1.5, rng.uniform(0.7, 0.95))
        cover(canvas, ramp(flecks, rng.uniform(0.5, 1.5), rng.uniform(0.3, 1)), colour)
    return canvas


def photographed(rng: Random, shape: Shape, photos: Sequence[Image]) -> Array:
    view = random_view(rng, photos[int(rng.integers(len(photos)))], shape, log_uniform(rng, 0.6, 2), 180)
    canvas: Array = view.astype(np.float32)
    canvas *= rng.uniform(80, 170) / max(float(view[::8, ::8].mean()), 1)
    return canvas


def rust(rng: Random, canvas: Array, extent: float) -> None:
    """Blooms, flakes and pits over about `extent` of the canvas."""
    shape, size = canvas.shape[:2], log_uniform(rng, 15, 250)
    bloom = rough(rng, shape, size, 1.5, rng.uniform(0.6, 0.95))
    start = 1.6 - 3.2 * extent
    speckle = rough(rng, shape, log_uniform(rng, 3, 25), 1.3, rng.uniform(0.7, 1.1))
    if rng.random() < 0.6:  # the stain that runs out of it
        cover(canvas, rng.uniform(0.3, 0.8) * ramp(bloom, start - 0.9, 1.2), earth(rng, 140, 220))
    crust = ramp(bloom, start, log_uniform(rng, 0.04, 1))
    if rng.random() < 0.5:  # paint stands up around it
        scale(
            canvas,
            1 + rng.uniform(0.2, 0.9) * (crust - np.roll(crust, tuple(rng.integers(-2, 3, 2)), (0, 1))),
        )
    cover(canvas, crust, earth(rng, 70, 180), 1 + rng.uniform(0.05, 0.25) * speckle)
    pits = ramp(speckle + 0.4 * bloom, start * 0.4 + rng.uniform(0.8, 2), rng.uniform(0.3, 1.2))
    cover(canvas, pits * crust * rng.uniform(0.4, 0.9), earth(rng, 35, 80))


def surface(rng: Random, shape: Shape, photos: Sequence[Image]) -> Array:
    kinds = (steel, painted, wood, card, stone, None)
    kind = kinds[rng.choice(len(kinds), p=(0.46, 0.16, 0.1, 0.1, 0.05, 0.13))]
    canvas = photographed(rng, shape, photos) if photos and kind is None else (kind or steel)(rng, shape)
    if kind in (steel, painted, None) and rng.random() < (0.3 if kind is steel else 0.5):
        for _ in range(rng.integers(1, 3)):
            rust(rng, canvas, rng.uniform(0, 1))
    return canvas


def daylight(rng: Random, shape: Shape, size: float) -> Array:
    """A gain: uneven light that changes over `size` pixels, and at times the shadows of poles and leaves."""
    gain = 1 + rng.uniform(0, 0.14) * rough(rng, shape, size, size / 2)
    if rng.random() < 0.12:
        leaves = rough(rng, shape, size * rng.uniform(0.3, 1), size / 20, 0.5)
        gain *= 1 - rng.uniform(0.2, 0.55) * ramp(leaves, rng.uniform(0, 1), log_uniform(rng, 0.02, 0.4))
    if rng.random() < 0.15:
        band = abs(across(rng, shape)) - size * log_uniform(rng, 0.02, 1)
        gain *= 1 - rng.uniform(0.2, 0.55) * ramp(-band, 0, log_uniform(rng, 1, 20))
    return gain


def across(rng: Random, shape: Shape, angle: float | None = None) -> Array:
    """The signed distance from a random straight line."""
    angle = rng.uniform(0, math.tau) if angle is None else angle
    x, y = (np.arange(side, dtype=np.float32) - rng.uniform(0, side) for side in shape[::-1])
    distance: Array = x[None] * math.cos(angle) + y[:, None] * math.sin(angle)
    return distance
