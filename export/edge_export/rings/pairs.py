"""Pairs of a poor picture and a sharp one, from rendered scenes and from real photos."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np

from edge.instruments.rings.families import RADII, SECTORS, Layout
from edge.records import Array, Image
from edge_export.feeding import Sample
from edge_export.noise import Random, field, log_uniform
from edge_export.photos import compressed
from edge_export.rings.targets import Target, paint, pose
from edge_export.rings.truth import Shot

CROP = 24
FINE = 4
"""The sharp picture has this many pixels for each of the poor one's."""
_SCENE = 448
_POOL = 1500
_SAMPLES_A_SCENE = 80
_REAL_SHARE = 0.12
_REAL_SIDE, _REAL_RADIUS, _MOST_REAL = 256, 9, 5000


@dataclass(frozen=True)
class Scene:
    pixels: Array
    centres: Array


def cut_scenes(shots: Iterable[Shot]) -> list[Scene]:
    """The surroundings of real targets, reduced where a dot is larger than the sharp picture needs."""
    scenes: list[Scene] = []
    for shot in shots:
        for spot in shot.targets:
            half = round(max(spot.r / _REAL_RADIUS, 1) * _REAL_SIDE / 2)
            left, top = (
                min(max(round(centre) - half, 0), size - 2 * half)
                for centre, size in zip((spot.x, spot.y), shot.pixels.shape[::-1], strict=True)
            )
            if min(left, top) >= 0 and len(scenes) < _MOST_REAL:
                window = shot.pixels[top : top + 2 * half, left : left + 2 * half]
                pixels = cv2.resize(window, (_REAL_SIDE, _REAL_SIDE), interpolation=cv2.INTER_AREA)
                scenes.append(
                    Scene(pixels, np.array([[spot.x - left, spot.y - top]]) * _REAL_SIDE / half / 2)
                )
    return scenes


def render_scene(rng: Random) -> Scene:
    """Targets and plain dots among clutter, so that the network does not learn to see rings everywhere."""
    shape = (_SCENE, _SCENE)
    dark, light = rng.uniform(0, 70), rng.uniform(150, 255)
    ink, sticker = (dark, light) if rng.random() < 0.5 else (light, dark)
    ground = sticker if rng.random() < 0.6 else rng.uniform(0, 255)
    texture = field(rng, shape, log_uniform(rng, 6, 60), log_uniform(rng, 1, 5))
    clutter = (ground + log_uniform(rng, 0.5, 30) * texture).clip(0, 255).astype(np.uint8)
    for _ in range(rng.integers(8)):
        start, end = rng.integers(0, _SCENE, (2, 2)).tolist()
        grey, width = rng.uniform(0, 255), int(log_uniform(rng, 1, 30))
        if rng.random() < 0.5:
            cv2.line(clutter, start, end, grey, width, cv2.LINE_AA)
        else:
            text = "".join(map(chr, rng.integers(33, 127, 6)))
            cv2.putText(clutter, text, start, 0, rng.uniform(0.5, 3), grey, width % 6 + 1, cv2.LINE_AA)
    canvas = clutter.astype(np.float32)
    placed: list[tuple[float, float, float]] = []
    for _ in range(24):
        sectors = int(rng.choice([12, 14, rng.choice(SECTORS)]))
        layout = Layout(sectors, *list(RADII.values())[rng.choice(3, p=[0.65, 0.25, 0.1])])
        # It is the minor radius that makes a target hard to read.
        tilt_deg, minor = rng.uniform(0, 76), log_uniform(rng, 0.85, 2.2 if rng.random() < 0.8 else 6)
        radius = FINE * min(max(minor / np.cos(np.radians(tilt_deg)), 1.3), 9)
        x, y = rng.uniform(40, _SCENE - 40, 2)
        reach = radius * layout.outer * 1.15
        if any(np.hypot(x - x0, y - y0) < reach + reach0 for x0, y0, reach0 in placed):
            continue
        placed.append((x, y, reach))
        code = int(rng.integers(1, 1 << sectors)) if rng.random() < 0.9 else 0
        target = Target(layout, code, pose(rng, x, y, radius, tilt_deg))
        paint(canvas, target, ink, sticker, square=rng.random() < 0.5)
        if rng.random() < 0.12:
            # A hidden sector must stay hidden.
            corners = (rng.normal(0, reach / 2, 2) + rng.normal(0, reach / 2, (3, 2)) + (x, y)).astype(
                np.int32
            )
            cv2.fillConvexPoly(canvas, corners, sticker if rng.random() < 0.5 else rng.uniform(0, 255))
    canvas *= np.exp(rng.uniform(0, 0.3) * field(rng, shape, log_uniform(rng, 80, 400)) - 0.15)
    sharp = cv2.GaussianBlur(canvas, (0, 0), 0.6)
    return Scene(sharp.clip(0, 255).astype(np.uint8), np.array(placed)[:, :2])


def samples(real: Sequence[Scene], rng: Random) -> Iterator[Sample]:
    """Endless: the poor picture as the network's input, the same for the loss, and the sharp one."""
    pool: list[Scene] = []
    for index in count():
        if index % (_SAMPLES_A_SCENE if index > 1000 else 20) == 0:
            pool = [*pool[-_POOL:], render_scene(rng)]
        if real and rng.random() < _REAL_SHARE:
            sharp = _crop(rng, real[int(rng.integers(len(real)))], rng.uniform(0.8, 1.6))
        else:
            sharp = _crop(rng, pool[rng.integers(len(pool))], 1)
        poor, sharp = degrade(rng, sharp)
        yield poor[:, :, None], poor[None], sharp[None]


def _crop(rng: Random, scene: Scene, zoom: float) -> Array:
    side = round(CROP * FINE * zoom)
    corner = scene.centres[rng.integers(len(scene.centres))] - side * rng.uniform(0.3, 0.7, 2)
    left, top = corner.clip(0, np.array(scene.pixels.shape[::-1]) - side).astype(int)
    crop = scene.pixels[top : top + side, left : left + side][:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    return cv2.resize(crop.astype(np.float32), (CROP * FINE,) * 2, interpolation=cv2.INTER_CUBIC)


def degrade(rng: Random, sharp: Array) -> tuple[Image, Image]:
    """Blur, reduce and add noise; then expose both pictures alike."""
    defocused = rng.random() < 0.15
    blur = FINE * (rng.uniform(0.8, 1.3) if defocused else rng.uniform(0.1, 0.85))
    # Bicubic reduction skips pixels, so it needs a picture that is already soft.
    reduction = cv2.INTER_CUBIC if blur > 1.3 and rng.random() < 0.5 else cv2.INTER_AREA
    poor: Array = cv2.resize(cv2.GaussianBlur(sharp, (0, 0), blur), (CROP, CROP), interpolation=reduction)
    low, high = float(poor.min()), float(poor.max()) + 1
    poor += (high - low) * log_uniform(rng, 0.002, 0.05) * rng.standard_normal(poor.shape, np.float32)
    exposure = rng.choice(3, p=[0.75, 0.15, 0.1])
    span = rng.uniform(*[(130, 225), (20, 130), (250, 380)][exposure])
    gain = span / max(high - low, 15)
    offset = rng.uniform(0, max(255 - span, 30)) - low * gain
    pair = (cv2.addWeighted(picture, gain, picture, 0, offset, dtype=cv2.CV_8U) for picture in (poor, sharp))
    poor8, sharp8 = pair
    if rng.random() < 0.1:
        poor8 = compressed(poor8.astype(np.uint8), int(rng.integers(70, 98)))
    return poor8.astype(np.uint8, copy=False), sharp8.astype(np.uint8, copy=False)
