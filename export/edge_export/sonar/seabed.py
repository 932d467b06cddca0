"""Seabeds: relief and backscatter, with the clutter that must not become a contact."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random, field_at, log_uniform

_SMALLEST_FIELD_M2 = 60


@dataclass
class Ground:
    """What lies under each [pulse][ground range] cell of one side."""

    east: Array
    north: Array
    height: Array
    backscatter: Array
    rocky: Array
    """Where a small object could not be told from its neighbours."""


def make_seabed(rng: Random, east: Array, north: Array, grazing: float) -> Ground:
    """`grazing` is the tangent of a typical grazing angle; slopes scale with it, or all would be shadow."""

    def noise(low: float, high: float, stretch: float = 1.0) -> tuple[Array, float]:
        size = log_uniform(rng, low, high)
        return field_at(rng, east, north, size, stretch), size

    def patches(cover: float, ragged: float = 0.35) -> Array:
        outline = noise(5, 40, log_uniform(rng, 1, 4))[0] + rng.uniform(0, ragged) * noise(0.7, 3)[0]
        return np.clip((outline + cover) * log_uniform(rng, 1, 15), 0, 1)

    height = np.zeros_like(east)
    for low, high, steepest in ((6, 30, 0.3), (1.2, 4, 0.12), (0.2, 0.6, 0.3)):
        relief, size = noise(low, high, log_uniform(rng, 1, 3))
        height += relief * (size * grazing * log_uniform(rng, 0.015, steepest) * 0.5)
    decibels = noise(3, 25)[0] * rng.uniform(0.2, 2.0)
    decibels += noise(0.2, 1.5, log_uniform(rng, 1, 6))[0] * log_uniform(rng, 0.2, 2.0)
    rocky = np.zeros(east.shape, bool)

    if rng.random() < 0.5:  # another sediment
        decibels += patches(rng.uniform(-1.2, 0.5)) * rng.uniform(-9, 7)
    if rng.random() < 0.3:  # ripples and sand waves
        wavelength, angle = log_uniform(rng, 0.3, 5), rng.uniform(0, math.pi)
        phase = (east * math.cos(angle) + north * math.sin(angle)) * (2 * math.pi / wavelength)
        phase += noise(2 * wavelength, 6 * wavelength)[0] * rng.uniform(0.5, 2.5)
        crests = np.sin(phase) * (wavelength * grazing * rng.uniform(0.04, 0.22))
        height += crests * patches(rng.uniform(-0.5, 2))
    if rng.random() < 0.25:  # gravel, rock fields and reefs
        cover = _without_islands(patches(rng.uniform(-1, 0.2), ragged=0.1), east, north)
        lumps, size = noise(0.25, 1.6, log_uniform(rng, 1, 2))
        height += cover * np.maximum(lumps + rng.uniform(0.1, 1), 0) * (size * rng.uniform(0.08, 0.3))
        decibels += cover * rng.uniform(0, 4)
        rocky = cover > 0.1
    if rng.random() < 0.2:  # trawl and anchor scars
        trace, size = noise(15, 40, 10)
        groove = np.exp(-np.minimum(np.square(trace * (size / rng.uniform(0.4, 1.6))), 20))
        height -= groove * (grazing * rng.uniform(0.1, 0.5))
    if rng.random() < 0.2:  # pits: dark first, then bright
        hollows, size = noise(0.5, 2.5)
        height -= np.maximum(hollows - rng.uniform(2.2, 3), 0) * (size * grazing * rng.uniform(0.2, 0.8))
    if rng.random() < 0.5:  # shells and pebbles, bright but too low to cast much shadow
        specks = np.clip((noise(0.12, 0.3)[0] - rng.uniform(2.0, 3.3)) * 3, 0, 1)
        decibels += specks * rng.uniform(3, 11)
        height += specks * (grazing * rng.uniform(0, 0.12))
    return Ground(east, north, height, np.exp(decibels * (math.log(10) / 10)), rocky)


def _without_islands(cover: Array, east: Array, north: Array) -> Array:
    """A lone boulder is a contact, so an unlabelled one must not come about by chance."""
    across_m, along_m = (
        math.hypot(east[at] - east[0, 0], north[at] - north[0, 0]) for at in ((0, 1), (1, 0))
    )
    _, islands, stats, _ = cv2.connectedComponentsWithStats((cover > 0).astype(np.uint8))
    kept: Array = (
        cover * (stats[:, cv2.CC_STAT_AREA] * across_m * along_m > _SMALLEST_FIELD_M2)[np.asarray(islands)]
    )
    return kept
