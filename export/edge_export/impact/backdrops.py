"""Views without a plume, each at two moments: real photos, and landscapes built from their textures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.records import Array, Image
from edge_export.impact.skies import WEATHERS, lamps, shine, sky
from edge_export.impact.textures import blend, colour, grid, ramp, turbulence
from edge_export.noise import Random, log_uniform
from edge_export.photos import random_view

SIDE = 320
_PHOTO_HORIZON = 0.48
_GROUND_COLOURS = [(40, 95, 60), (45, 140, 95), (30, 55, 40), (95, 135, 165), (130, 130, 130), (45, 75, 120)]


@dataclass(frozen=True)
class Backdrop:
    now: Image
    before: Image
    horizon: float
    """As a share of the height. Plumes stand below it."""
    light: float = 1.0
    """How brightly smoke is lit."""


def photographed(rng: Random, shots: Sequence[Image]) -> Backdrop:
    """Part of one fixed camera's view, from two of its shots."""
    first, second = (shots[index] for index in rng.integers(len(shots), size=2))
    height, width = first.shape[:2]
    size = round(height * log_uniform(rng, 0.3, 1))
    across = min(round(size * log_uniform(rng, 0.9, 1.6)), width)
    if rng.random() < 0.3:
        size, across = height, width
    left, top = rng.integers(width - across + 1), rng.integers(height - size + 1)
    now, before = (
        cv2.resize(shot[top : top + size, left : left + across], (SIDE, SIDE)) for shot in (first, second)
    )
    horizon = float(height * _PHOTO_HORIZON - top) / size
    x, y = grid(SIDE)
    if first is second and horizon > 0.2:  # The clouds move on.
        aloft = ((horizon - 0.1 - y) * 4).clip(0, 1) * (1 + 0.4 * turbulence(rng, x * 2, y * 2))
        right, down = rng.normal(0, (14, 4)).tolist()
        before = cv2.remap(
            now, x * SIDE + aloft * right, y * SIDE + aloft * down, 1, None, cv2.BORDER_REFLECT
        )
    if rng.random() < 0.15:
        place, radius, seed = rng.uniform(0, SIDE, 2), log_uniform(rng, 1.5, 14), rng.integers(1 << 32)
        tint = (rng.uniform(30, 255), rng.uniform(150, 255), 255)
        shine(np.random.default_rng(seed), now, place, radius, tint)
        if rng.random() < 0.5:
            shine(np.random.default_rng(seed), before, place + rng.normal(0, 4, 2), radius, tint)
    return Backdrop(now, before, float(horizon))


def close_up(rng: Random, photos: Sequence[Image]) -> Backdrop:
    """Any photo, by day or lit by lamps: real things that are neither smoke nor flame."""
    photo = photos[int(rng.integers(len(photos)))]
    view = random_view(rng, photo, (SIDE, SIDE), SIDE / min(photo.shape[:2]) * log_uniform(rng, 0.7, 2), 12)
    if rng.random() < 0.3:
        view = np.ascontiguousarray(view[:, :, rng.permutation(3)])
    if rng.random() < 0.3:  # Under sodium lamps or a low sun, anything has the colours of fire.
        shades = [(10, 5, 20), (20, 50, 150), (40, 150, 250), (150, 240, 255)] * colour(rng, 1, 0.2)
        view = ramp((cv2.cvtColor(view, cv2.COLOR_BGR2GRAY) / 230) ** rng.uniform(0.8, 3), list(shades))
    before = view.copy()
    if rng.random() < 0.3:
        view = cv2.LUT(view, (np.linspace(0, 1, 256) ** rng.uniform(2, 5) * 255).astype(np.uint8))
        before = view.copy() if rng.random() < 0.6 else before // 2
        lamps(rng, view, rng.uniform(0.2, 0.7), round(log_uniform(rng, 2, 100)), 1)
    return Backdrop(view, before, 0.2)


def invented(rng: Random, textures: Sequence[Image], clutter: Sequence[Image]) -> Backdrop:
    weather = str(rng.choice(list(WEATHERS), p=list(WEATHERS.values())))
    is_close = weather in ("clear", "overcast") and rng.random() < 0.3
    horizon = rng.uniform(0.05, 0.35) if is_close else rng.uniform(0.35, 1.05)
    light = {"dusk": log_uniform(rng, 0.08, 0.8), "night": log_uniform(rng, 0.03, 0.3)}.get(weather, 1.0)
    seed = rng.integers(1 << 32)
    skies = [
        sky(np.random.default_rng(seed), SIDE, weather, horizon, drift) for drift in (0, rng.random() ** 2)
    ]
    haze = skies[0][min(round(horizon * SIDE), SIDE - 1)].mean(0)
    land, cover = _land(rng, textures, horizon, haze, light)
    if rng.random() < 0.5:
        _build(rng, land, cover, clutter if rng.random() < 0.6 else textures, horizon, light)
    if rng.random() < 0.3:
        _plant(rng, land, cover, horizon, light)
    now, before = (blend(above, land, cover) for above in skies)
    if 0.4 < horizon < 0.85 and rng.random() < (0.45 if weather == "dusk" else 0.12):
        for picture in now, before:
            _flood(np.random.default_rng(seed), picture, horizon + 0.02)
    if weather == "night" or rng.random() < 0.06:
        count = round(log_uniform(rng, 3, 350))
        for picture, lit_share in (now, 0.9), (before, rng.choice([0, 0.6, 0.85, 1])):
            lamps(np.random.default_rng(seed), picture, min(horizon, 0.85), count, lit_share)
    return Backdrop(now, before, horizon, max(light, 0.35) ** 0.5)


def surface(rng: Random, textures: Sequence[Image], mean: Array, contrast: float) -> Array:
    """A photo's texture in another colour."""
    photo = textures[int(rng.integers(len(textures)))]
    view = random_view(
        rng, photo, (SIDE, SIDE), log_uniform(rng, 0.6, 1.8), rng.choice([4, 90], p=[0.8, 0.2])
    )
    own = view[::8, ::8].mean((0, 1)) + 8
    return cv2.transform(view, np.column_stack([np.diag(mean / own * contrast), mean * (1 - contrast)]))


def _land(
    rng: Random, textures: Sequence[Image], horizon: float, haze: Array, light: float
) -> tuple[Array, Array]:
    """Ridges, tree lines and fields, each nearer and less hazy than the last."""
    x, y = grid(SIDE)
    land, cover = np.zeros((SIDE, SIDE, 3), np.uint8), np.zeros((SIDE, SIDE), np.float32)
    haziness, level = rng.random() ** 1.5 * 0.85, horizon
    for layer in range(rng.integers(1, 4)):
        outline = level + turbulence(rng, x[:1] * log_uniform(rng, 0.3, 3), y[:1]) * log_uniform(
            rng, 0.002, 0.06
        )
        depth = y - outline
        if rng.random() < 0.4:  # Foliage.
            fineness = log_uniform(rng, 4, 20)
            depth = depth + turbulence(rng, x * fineness, y * fineness) * log_uniform(rng, 0.005, 0.08)
        shown = (depth * SIDE / log_uniform(rng, 1, 3)).clip(0, 1)
        ground = np.array(_GROUND_COLOURS[rng.integers(len(_GROUND_COLOURS))]) * colour(rng, 1, 0.1)
        ground = ground * light * log_uniform(rng, 0.55, 1.6) * (1 - haziness) + haze * haziness
        paint = surface(rng, textures, ground, rng.uniform(0.6, 1.5) * (1 - haziness))
        land, cover = blend(land, paint, shown) if layer else paint, np.maximum(cover, shown)
        haziness, level = haziness * rng.uniform(0.1, 0.7), level + rng.uniform(0.03, 0.3)
    return land, cover


def _build(
    rng: Random, land: Array, cover: Array, textures: Sequence[Image], horizon: float, light: float
) -> None:
    """Houses, masts, vehicles and boulders: white, grey and orange things with hard edges."""
    shapes = np.zeros_like(land)
    usual = log_uniform(rng, 8, 70)
    for _ in range(round(log_uniform(rng, 1, 900 / usual))):
        base = np.array([rng.random(), rng.uniform(min(horizon, 1), 1.05)]) * SIDE
        size = usual * np.exp(rng.normal(0, 0.5, 2))
        draw_thing(rng, shapes, base, size, light)
    solid = np.asarray(shapes.any(2))
    grain = surface(rng, textures, np.full(3, 128.0), rng.uniform(0.3, 1.2))
    cv2.copyTo(cv2.multiply(shapes, grain, scale=1 / 128), solid.view(np.uint8), land)
    cover[solid] = 1


def _plant(rng: Random, land: Array, cover: Array, horizon: float, light: float) -> None:
    """Trees, bare or in leaf, and wires."""
    shapes = np.zeros((SIDE, SIDE), np.uint8)
    tallest, leaves = log_uniform(rng, 12, 90), rng.choice([0, 3, 8])
    for _ in range(round(log_uniform(rng, 1, 400 / tallest))):
        tips, headings = np.array([[rng.random(), rng.uniform(min(horizon, 1), 1.1)]]) * SIDE, np.zeros(1)
        length = tallest * rng.uniform(0.5, 1)
        for level in range(6):
            headings = headings + rng.normal(0, 0.5 if level else 0.08, len(headings))
            ends = tips + length * np.column_stack([np.sin(headings), -np.cos(headings)])
            twigs = list(np.stack([tips, ends], 1).astype(np.int32))
            cv2.polylines(shapes, twigs, False, 255, max(round(length / 14), 1), cv2.LINE_AA)
            tips, headings, length = ends.repeat(2, 0), headings.repeat(2), length * 0.68
        foliage = tips.repeat(leaves * 4, 0)
        columns, rows = (foliage + rng.normal(0, tallest / 9, foliage.shape)).astype(int).T.clip(0, SIDE - 1)
        shapes[rows, columns] = shapes[rows - 1, columns] = shapes[rows, columns - 1] = 255
    for _ in range(rng.choice([0, 0, 3])):
        left, right = rng.integers(SIDE, size=2).tolist()
        cv2.line(shapes, (0, left), (SIDE, (left + right) // 2), 200, 1, cv2.LINE_AA)
    x, y = grid(SIDE)
    green = np.array(_GROUND_COLOURS[rng.integers(len(_GROUND_COLOURS))]) * light * rng.uniform(0.2, 1.5)
    paint = ramp(turbulence(rng, x * 25, y * 25) * 0.3 + 0.5, [green * 0.2, green * 1.4])
    solid = shapes / np.float32(255)
    land[:] = blend(land, paint, np.where(cover > 0.5, solid, shapes > 0))
    np.maximum(cover, solid, cover)


def draw_thing(rng: Random, canvas: Array, base: Array, size: Array, light: float = 1.0) -> None:
    """Something solid that stands on `base`."""
    paint = colour(rng, rng.uniform(30, 255), rng.choice([0.03, 0.1, 0.5]))
    if rng.random() < 0.15:
        paint = np.array([rng.uniform(0, 90), rng.uniform(40, 200), rng.uniform(170, 255)])
    shades = [(paint * light * share + 1).tolist() for share in (1, rng.uniform(0.2, 0.8))]
    kind = rng.random()
    width, height = (max(size[0] / 10, 1), size[1] * 2.5) if kind < 0.2 else size
    left, top, right, bottom = (round(v) for v in (base[0], base[1] - height, base[0] + width, base[1]))
    if kind > 0.75:
        corners = (base - (0, height / 2) + rng.normal(0, 0.35, (9, 2)) * size).astype(np.int32)
        cv2.fillConvexPoly(canvas, cv2.convexHull(corners), shades[0])
        cv2.fillConvexPoly(canvas, cv2.convexHull(corners[:4]), shades[1])
        return
    cv2.rectangle(canvas, (left, top), (right, bottom), shades[0], cv2.FILLED)
    if kind > 0.55:
        roof = [(left - 2, top), (right + 2, top), ((left + right) // 2, top - round(width * 0.3))]
        cv2.fillConvexPoly(canvas, np.array(roof), shades[1])
    if kind > 0.3:
        front = canvas[max(top + 2, 0) : max(bottom, 0), max(left + 2, 0) : max(right, 0)]
        rows, columns = rng.integers(3, 12, 2)
        front[np.ix_(np.arange(front.shape[0]) % rows < 2, np.arange(front.shape[1]) % columns < 3)] = shades[
            1
        ]


def _flood(rng: Random, picture: Array, shore: float) -> None:
    """Water below the shore, which mirrors the sky and draws the sun out into a glittering path."""
    row = round(shore * SIDE)
    x, y = (axis[row:] for axis in grid(SIDE))
    ripples = turbulence(rng, x * log_uniform(rng, 3, 12), y * log_uniform(rng, 25, 70))
    height = shore - (y - shore) * rng.uniform(0.3, 1) + ripples * log_uniform(rng, 0.005, 0.08)
    mirror = cv2.remap(
        picture[:row], (x + ripples * 0.015) * SIDE, height * SIDE, 1, None, cv2.BORDER_REFLECT
    )
    dimming = ramp(0.6 + ripples * rng.uniform(0.03, 0.25), [(40, 40, 40), colour(rng, 250, 0.05)])
    picture[row:] = cv2.multiply(mirror, dimming, scale=1 / 220)
    _, peak, _, (column, _) = cv2.minMaxLoc(cv2.blur(cv2.cvtColor(picture[:row], cv2.COLOR_BGR2GRAY), (9, 9)))
    width = log_uniform(rng, 0.012, 0.07) * (1 + (y - shore) * rng.uniform(0, 4))
    path = np.exp(-np.square((x - column / SIDE) / width + ripples * 0.3)) * (
        1 + ripples * rng.uniform(0, 0.7)
    )
    glitter = [(0, 0, 0), (10, 70, 190), (rng.uniform(0, 120), 190, 255), (230, 255, 255)]
    picture[row:] = cv2.add(picture[row:], ramp(path * max(rng.uniform(-0.3, 1), 0) * (peak > 225), glitter))
