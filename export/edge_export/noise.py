"""Smooth random fields for the simulators."""

from __future__ import annotations

import math
from functools import cache

import cv2
import numpy as np

from edge.records import Array

Random = np.random.Generator

_TILE = 1024
_TILE_FEATURE = 8


def log_uniform(rng: Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def field_at(rng: Random, x: Array, y: Array, size: float, stretch: float = 1.0) -> Array:
    """Sample a new field of unit variance, whose features are `size` across, at float32 coordinates."""
    angle = rng.uniform(0, 2 * math.pi)
    cos, sin = math.cos(angle) * _TILE_FEATURE / size, math.sin(angle) * _TILE_FEATURE / size
    u = cv2.addWeighted(x, cos / stretch, y, sin / stretch, rng.uniform(0, _TILE))
    v = cv2.addWeighted(x, -sin, y, cos, rng.uniform(0, _TILE))
    return cv2.remap(_tile(), u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def field(rng: Random, shape: tuple[int, ...], size: float, stretch: float = 1.0) -> Array:
    """A field on a pixel grid."""
    y, x = np.indices(shape[:2], dtype=np.float32)
    return field_at(rng, x, y, size, stretch)


def wander(rng: Random, count: int, size: float) -> Array:
    """A smooth random series of unit variance that changes over about `size` steps."""
    steps = np.arange(count)[:, None] / size
    phases = steps * rng.uniform(0.4, 2.2, 6) + rng.uniform(0, 2 * math.pi, 6)
    series: Array = np.sin(phases).sum(axis=1) / math.sqrt(3)
    return series


@cache
def _tile() -> Array:
    white = np.random.default_rng(0).standard_normal((_TILE, _TILE))
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE)) * _TILE_FEATURE
    smooth = np.fft.irfft2(np.fft.rfft2(white) * np.exp(-((frequency * 1.6) ** 2)))
    return np.asarray(smooth / smooth.std(), np.float32)
