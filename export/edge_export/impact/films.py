"""Simulated video from a fixed camera: bursts whose first frame and foot are known, and what is no burst."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import cv2
import numpy as np

from edge.instruments.impact.extents import Point
from edge.instruments.impact.sight import SMOKE_DOMINATES
from edge.records import Array, Image
from edge_export.impact import backdrops, plumes
from edge_export.impact.skies import shine
from edge_export.impact.textures import grid, ramp, turbulence
from edge_export.noise import Random, log_uniform
from edge_export.photos import noisy

_FLASH_FRAMES = 4


@dataclass(frozen=True)
class Burst:
    """A flash, if any, that gives way to smoke, which grows and drifts."""

    frame: int
    foot: Point
    size: float
    """In its first frame."""
    has_flash: bool = True
    seed: int = 0
    wind_px: float = 1.0

    def draw(self, scene: Array, index: int) -> Array:
        """Return its mask, by the paper's rule."""
        age, foot = index - self.frame, np.array(self.foot)
        smoke = fire = np.zeros(scene.shape[:2], bool)
        if age >= self.has_flash:
            sprite = plumes.puffs(np.random.default_rng(self.seed), age * 0.02, is_burst=True)
            drift = np.array([self.wind_px * age, 0])
            smoke = sprite.paste(scene, foot + drift, self.size * (1 + 0.6 * math.sqrt(age)), 0.99**age)
        if self.has_flash and 0 <= age < _FLASH_FRAMES:
            rng = np.random.default_rng(self.seed)
            fire = plumes.flash(rng, age * 0.1).paste(scene, foot, self.size * (1, 1.4, 1.2, 0.6)[age])
            plumes.glow(rng, scene, fire)
        mask: Array = smoke | fire if (smoke & ~fire).sum() > SMOKE_DOMINATES * fire.sum() else fire
        return mask


@dataclass
class Film:
    view: Image
    length: int
    bursts: Sequence[Burst] = ()
    noise: float = 2.0
    shake_px: float = 0.0
    gains: dict[int, float] = field(default_factory=dict)
    """The exposure from each of these frames on."""
    bumps: dict[int, Point] = field(default_factory=dict)
    lamps: dict[int, Point] = field(default_factory=dict)
    """Where one is switched on."""
    seed: int = 0
    points: dict[Burst, Point] = field(default_factory=dict)
    """The paper's point of each burst in its first frame, once that has been drawn."""

    def __iter__(self) -> Iterator[Image]:
        rng, view, gain, pose = np.random.default_rng(self.seed), self.view.copy(), 1.0, (0.0, 0.0)
        for index in range(self.length):
            gain, pose = self.gains.get(index, gain), self.bumps.get(index, pose)
            shift = np.add(pose, rng.normal(0, self.shake_px, 2))
            if index in self.lamps:
                shine(rng, view, np.array(self.lamps[index]), rng.uniform(3, 10), (70, 180, 255))
            scene: Array = view.copy()
            for burst in (burst for burst in self.bursts if index >= burst.frame):
                window = _surroundings(burst, index)
                local = replace(
                    burst, foot=(burst.foot[0] - window[1].start, burst.foot[1] - window[0].start)
                )
                part = scene[window].copy()
                left, top, width, height = cv2.boundingRect(local.draw(part, index).view(np.uint8))
                scene[window] = part
                if index == burst.frame:
                    x, y = window[1].start + left + (width - 1) / 2, window[0].start + top + height - 1
                    self.points[burst] = x + float(shift[0]), y + float(shift[1])
            if shift.any():
                moved = np.column_stack([np.eye(2), shift])
                scene = cv2.warpAffine(scene, moved, scene.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
            yield noisy(rng, scene if gain == 1 else cv2.convertScaleAbs(scene, alpha=gain), self.noise)


def random_film(rng: Random, photo: Image, size: tuple[int, int] = (1920, 1080)) -> Film:
    """One burst below the photo's horizon. A third raise only dust, and some films have each disturbance."""
    width, height = size
    rows = round(photo.shape[1] * height / width)
    view: Array = cv2.resize(photo[(len(photo) - rows) // 2 :][:rows], size, interpolation=cv2.INTER_CUBIC)
    first = int(rng.integers(5, 9))

    def on_the_ground() -> Point:
        return rng.uniform(0.12, 0.88) * width, rng.uniform(0.55, 0.92) * height

    seed = int(rng.integers(1 << 31))
    burst = Burst(
        first, on_the_ground(), log_uniform(rng, 16, 140), rng.random() < 2 / 3, seed, rng.normal(0, 2)
    )
    film = Film(view, first + 9, [burst], rng.uniform(1, 4), seed=seed)
    film.shake_px = rng.uniform(0.3, 2) if rng.random() < 0.3 else 0
    film.gains = (
        {int(rng.integers(1, film.length)): log_uniform(rng, 0.75, 1.3)} if rng.random() < 0.3 else {}
    )
    film.lamps = {int(rng.integers(1, film.length)): on_the_ground()} if rng.random() < 0.3 else {}
    return film


def drawn_view(rng: Random, size: tuple[int, int] = (640, 480)) -> Image:
    """A landscape by day that needs no photo."""
    while True:
        backdrop = backdrops.invented(rng, drawn_textures(), drawn_textures())
        if backdrop.light == 1 and 0.35 < backdrop.horizon < 0.55:
            return np.asarray(cv2.resize(backdrop.now, size, interpolation=cv2.INTER_CUBIC))


@cache
def drawn_textures() -> list[Image]:
    rng, (x, y) = np.random.default_rng(0), grid(backdrops.SIDE)
    return [
        ramp(turbulence(rng, x * fineness, y * fineness * 3) * 0.2 + 0.5, [(40, 60, 50), (170, 190, 210)])
        for fineness in (4, 8, 16)
    ]


def _surroundings(burst: Burst, index: int) -> tuple[slice, slice]:
    """All that it can reach, so that drawing does not touch the whole frame."""
    age = index - burst.frame
    reach = round(burst.size * (2 + math.sqrt(age)) + abs(burst.wind_px) * age + 30)
    x, y = (round(value) for value in burst.foot)
    return np.s_[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
