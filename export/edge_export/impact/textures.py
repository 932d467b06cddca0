"""Turbulence and billows, and colour ramps to paint them with."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random

_TILE = 768


def turbulence(rng: Random, u: Array, v: Array) -> Array:
    """A new rough field of unit variance at float32 coordinates. Its largest eddies are about 1 across."""
    return _sampled(rng, _turbulence_tile(float(rng.choice([1.35, 1.6, 1.9]))), u, v)


def billows(rng: Random, u: Array, v: Array) -> Array:
    """Likewise, the height of domes upon domes, as on a cauliflower."""
    return _sampled(rng, _billow_tile(), u, v)


def lit(height: Array, rng: Random) -> Array:
    """The slope of a surface towards a light somewhere above, with unit variance."""
    angle = rng.uniform(-1.4, 1.4)
    across, down = cv2.Sobel(height, cv2.CV_32F, 1, 0), cv2.Sobel(height, cv2.CV_32F, 0, 1)
    slope = cv2.addWeighted(across, math.sin(angle), down, math.cos(angle), 0)
    slope = cv2.GaussianBlur(slope, (0, 0), rng.uniform(0.6, 2.5))
    scaled: Array = slope / (float(slope[::4, ::4].std()) + 1e-6)
    return scaled


def ramp(values: Array, colours: Sequence[Array | Sequence[float]]) -> Array:
    """Paint values from 0 to 1 with evenly spaced BGR colours, as 8 bits."""
    stops = np.array(colours, np.float32).clip(0, 255)
    table = [np.interp(np.linspace(0, len(stops) - 1, 256), np.arange(len(stops)), stop) for stop in stops.T]
    levels = cv2.convertScaleAbs(np.maximum(values, 0), alpha=255)
    return cv2.applyColorMap(levels, np.stack(table, 1).astype(np.uint8)[:, None])


def blend(under: Array, over: Array, cover: Array) -> Array:
    cover = cover.astype(np.float32, copy=False)
    return cv2.blendLinear(over, under, cover, 1 - cover)


def colour(rng: Random, level: float, tint: float) -> Array:
    """A random BGR colour about this grey."""
    shade: Array = (level * np.exp(rng.normal(0, tint, 3))).clip(0, 255)
    return shade


@cache
def grid(side: int) -> tuple[Array, Array]:
    """x and y from 0 to 1."""
    y, x = np.indices((side, side), dtype=np.float32) / side
    return x, y


def _sampled(rng: Random, tile: Array, u: Array, v: Array) -> Array:
    left, top = rng.uniform(0, _TILE, 2).tolist()
    return cv2.remap(tile, u * 96 + left, v * 96 + top, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


@cache
def _turbulence_tile(steepness: float) -> Array:
    white = np.random.default_rng(1).standard_normal((_TILE, _TILE))
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE))
    tile = np.fft.irfft2(np.fft.rfft2(white) * np.hypot(frequency, 1 / 150) ** -steepness)
    return np.asarray((tile - tile.mean()) / tile.std(), np.float32)


@cache
def _billow_tile() -> Array:
    rng = np.random.default_rng(2)
    tile = np.zeros((_TILE, _TILE), np.float32)
    for spacing in (64, 30, 14, 7):
        gaps = np.pad(rng.random((_TILE, _TILE)) > spacing**-2, 128, "wrap").astype(np.uint8)
        distance = cv2.distanceTransform(gaps, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[128:-128, 128:-128]
        tile -= np.minimum(distance / spacing, 1) ** 1.6 * spacing**0.85
    standard: Array = (tile - tile.mean()) / tile.std()
    return standard
