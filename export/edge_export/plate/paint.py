"""The simulator's brushes. A canvas is float32 BGR, with levels from 0 to 255."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random, log_uniform

_TURN = np.linspace(0, 1, 257)


def rough(rng: Random, shape: tuple[int, ...], coarse: float, fine: float, keep: float = 0.7) -> Array:
    """Noise of about unit variance, with features from `coarse` down to `fine` pixels.

    Each octave has `keep` times the amplitude of the one above.
    """
    height, width = shape[:2]
    size, amplitude, power = coarse, 1.0, 0.0
    total: Array = np.zeros((2, 2), np.float32)
    while True:
        cells = (int(width / size) + 3, int(height / size) + 3)
        octave = (rng.random(cells[::-1], np.float32) - 0.5) * (4 * amplitude)
        total = cv2.add(cv2.resize(total, cells, interpolation=cv2.INTER_CUBIC), octave)
        power += amplitude**2
        size, amplitude = size / 2.1, amplitude * keep
        if size < fine:
            return cv2.resize(
                np.asarray(total / math.sqrt(power)), (width, height), interpolation=cv2.INTER_CUBIC
            )


def ramp(values: Array, start: float, span: float) -> Array:
    """0 below `start`, and 1 from `span` above it."""
    share: Array = np.minimum(np.maximum((values - float(start)) * float(1 / span), 0), 1)
    return share


def cover(canvas: Array, share: Array, colour: Array, shade: Array | None = None) -> None:
    """Blend in one colour or a picture, made lighter and darker by `shade`."""
    share = share.astype(np.float32, copy=False)
    if colour.ndim == 1:
        amount = share if shade is None else share * shade
        added = cv2.merge([amount * float(level) for level in colour])
    else:
        added = colour * cv2.merge([share] * 3)
    scale(canvas, 1 - share)
    canvas += added


def scale(canvas: Array, gain: Array) -> None:
    canvas *= cv2.merge([gain] * 3)


def tinted(rng: Random, level: float, spread: float = 0.06) -> Array:
    return (level * (1 + spread * rng.normal(size=3))).clip(0).astype(np.float32)


def earth(rng: Random, low: float, high: float) -> Array:
    """The colour of mud, rust or wood, with its red between these levels."""
    green = rng.uniform(0.55, 0.88)
    return np.array([green * rng.uniform(0.5, 0.9), green, 1], np.float32) * rng.uniform(low, high)


def any_paint(rng: Random) -> Array:
    hsv = np.array([[[rng.uniform(0, 360), rng.uniform(0.3, 1), rng.uniform(70, 245)]]], np.float32)
    colour: Array = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0, 0]
    return colour


@dataclass(frozen=True)
class Spot:
    """Where one thing lies. It looks the same whenever it is drawn with this `seed`."""

    x: float
    y: float
    size: float
    """Its length, in pixels."""
    seed: int

    @classmethod
    def random(cls, rng: Random, shape: tuple[int, ...], smallest: float, largest: float) -> Spot:
        x, y = rng.uniform(0, shape[1]), rng.uniform(0, shape[0])
        return cls(x, y, log_uniform(rng, smallest, largest), int(rng.integers(1 << 62)))


class Patch:
    """The part of a canvas around a spot, out to `reach` times its radius."""

    def __init__(self, canvas: Array, spot: Spot, reach: float, sun_angle: float) -> None:
        self.rng, self.radius = np.random.default_rng(spot.seed), spot.size / 2
        self.sun = math.cos(sun_angle), math.sin(sun_angle)
        half = self.radius * reach + 4
        self.left, self.top = max(int(spot.x - half), 0), max(int(spot.y - half), 0)
        self.window = np.s_[self.top : int(spot.y + half) + 1, self.left : int(spot.x + half) + 1]
        self.pixels = canvas[self.window]
        self.shape = self.pixels.shape[:2]
        self.dx = np.arange(self.shape[1], dtype=np.float32)[None] + float(self.left + 0.5 - spot.x)
        self.dy = np.arange(self.shape[0], dtype=np.float32)[:, None] + float(self.top + 0.5 - spot.y)
        self.level = sum(cv2.mean(self.pixels)) / 3
        self.stretch(1.0, 0.0)

    def stretch(self, aspect: float, angle: float) -> None:
        """Make the shapes that follow `aspect` times as long as wide."""
        cos, sin = math.cos(angle), math.sin(angle)
        self.along = self.dx * cos + self.dy * sin
        self._distance, self._angle = cv2.cartToPolar(self.along, (self.dy * cos - self.dx * sin) * aspect)
        self._narrowing = 1 / math.sqrt(aspect)

    def around(self, knots: int) -> Array:
        """A random profile from -1 to 1 over the direction from the centre."""
        values = self.rng.uniform(-1, 1, knots + 1)
        values[-1] = values[0]
        table = np.interp(_TURN * knots, np.arange(knots + 1), values).astype(np.float32)
        profile: Array = table[(self._angle * (255.9 / math.tau)).astype(np.uint8)]
        return profile

    def depth(self, radius: Any, jagged: float = 0.0) -> Array:
        """About how many pixels inside a ragged ellipse each pixel lies."""
        if jagged:
            coarse, fine = (
                self.around(int(self.rng.integers(4, 10))),
                self.around(int(self.rng.integers(12, 30))),
            )
            radius = radius * (1 + jagged * (coarse + self.rng.uniform(0, 0.5) * fine))
        inside: Array = (radius - self._distance) * self._narrowing
        return inside

    def bell(self, radius: float) -> Array:
        height: Array = np.exp(-np.square(self._distance * (1 / radius)))
        return height

    def grain(self, size: float) -> Array:
        return rough(self.rng, self.shape, max(size, 1.3), max(size / 5, 1.3))

    def sunlit(self, height: Array) -> Array:
        """How much more light than a flat surface each pixel of this relief catches."""
        x, y = self.sun
        return cv2.filter2D(height, -1, np.array([[0, y, 0], [x, 0, -x], [0, -y, 0]], np.float32) / 2)

    def shadow(self, solid: Array, length: float, strength: float) -> None:
        shift = np.array([[1, 0, -self.sun[0] * length], [0, 1, -self.sun[1] * length]])
        cast = cv2.blur(cv2.warpAffine(solid, shift, self.shape[::-1]), (int(length / 3) * 2 + 1,) * 2)
        scale(self.pixels, 1 - strength * cast)


def filled(depth: Array, softness: float = 1.0) -> Array:
    return ramp(depth, -softness / 2, softness)
