"""Skies by day, at dusk and by night, with the clouds, suns and lamps that are no plumes."""

from __future__ import annotations

import cv2
import numpy as np

from edge.records import Array
from edge_export.impact.textures import billows, blend, colour, grid, lit, ramp, turbulence
from edge_export.noise import Random, log_uniform

WEATHERS = {"clear": 0.31, "overcast": 0.22, "dusk": 0.35, "night": 0.12}
_LAMP_COLOURS = [
    (40, 140, 255),
    (70, 180, 255),
    (20, 90, 255),
    (200, 240, 255),
    (255, 240, 210),
    (40, 40, 255),
]


def sky(rng: Random, side: int, weather: str, horizon: float, drift: float) -> Array:
    """The same seed with another `drift` gives the same sky some time later."""
    x, y = grid(side)
    colours, cloud_colours = _palette(rng, weather)
    picture = ramp(y / horizon + (x - 0.5) * rng.normal(0, 0.2), colours)
    sun = np.array([rng.uniform(0.1, 0.9) + drift * 0.05, horizon - abs(rng.normal(0, 0.18)) + 0.02])
    has_sun = rng.random() < {"dusk": 0.85, "clear": 0.15}.get(weather, 0.05)
    distance = cv2.magnitude(x - float(sun[0]), (y - float(sun[1])) * rng.uniform(1, 2.2))
    nearness = cv2.exp(distance * -log_uniform(rng, 2, 9))
    if weather == "dusk" and has_sun and rng.random() < 0.65:
        # Exposed for the sun: the sky glows only around it, like a fire in the dark.
        far = np.array([rng.uniform(0.5, 1.5), rng.uniform(0.6, 1), 1]) * log_uniform(rng, 15, 170)
        glow = cv2.pow(nearness, rng.uniform(0.4, 1.2))
        picture = blend(ramp(y / horizon, [far * rng.uniform(0.4, 1), far]), picture, glow)
        cloud_colours = [cloud_colours[0] * rng.uniform(0.3, 1), far, cloud_colours[2]]
    warm = (rng.uniform(0, 110), rng.uniform(100, 220), 255) if weather == "dusk" else (200, 200, 200)
    halo = ramp(nearness * rng.uniform(0.5, 1.4) * has_sun, [(0, 0, 0), warm])
    layers = rng.choice(3, p=[0.05, 0.45, 0.5] if weather == "overcast" else [0.35, 0.45, 0.2])
    is_sun_behind = rng.random() < 0.6
    if has_sun and is_sun_behind:
        picture = cv2.add(picture, halo)
        shine(rng, picture, sun * side, log_uniform(rng, 0.012, 0.1) * side, warm)
    for _ in range(layers):
        tone, cover = _clouds(rng, side, weather, horizon, drift)
        paint = cv2.addWeighted(ramp(tone, cloud_colours), 1, halo, rng.uniform(0.2, 1), 0)
        picture = blend(picture, paint, cover)
    if has_sun and not is_sun_behind:
        picture = cv2.add(picture, halo)
        shine(rng, picture, sun * side, log_uniform(rng, 0.012, 0.08) * side, warm)
    return picture


def shine(rng: Random, picture: Array, centre: Array, radius: float, tint: Array | tuple[float, ...]) -> None:
    """Add a sun or a lamp: a burnt-out disc in a coloured halo, at times with a lens's rays."""
    reach = round(radius * 6) + 2
    left, top = (max(round(value) - reach, 0) for value in centre)
    patch = picture[top : max(round(centre[1]) + reach, 0), left : max(round(centre[0]) + reach, 0)]
    squash, falloff, power = log_uniform(rng, 0.8, 1.5), rng.uniform(1.2, 3.5), log_uniform(rng, 0.7, 3)
    rays, turn, ray_strength = rng.integers(2, 10), rng.uniform(0, 3), max(rng.uniform(-1.2, 0.7), 0)
    if not patch.size:
        return
    y, x = np.indices(patch.shape[:2], dtype=np.float32)
    distance, angle = cv2.cartToPolar(x + float(left - centre[0]), (y + float(top - centre[1])) * squash)
    window = (1 - distance / reach / min(squash, 1)).clip(0)
    if ray_strength:
        distance *= 1 - ray_strength * np.cos(angle * int(rays) + turn) ** 8
    light = power * window / (0.35 + cv2.pow(distance / radius, falloff))
    patch[:] = cv2.add(patch, ramp(light / 3, [(0, 0, 0), tint, np.add(tint, 130), (255, 255, 255)]))


def lamps(rng: Random, picture: Array, horizon: float, count: int, lit_share: float) -> None:
    """Street lamps, windows and signs. With the same seed, a larger `lit_share` switches more of them on."""
    side = len(picture)
    usual = _LAMP_COLOURS[rng.integers(4)]
    lights = np.zeros_like(picture)
    towns = rng.uniform((0, horizon - 0.08), (1, min(horizon + 0.4, 1)), (3, 2))
    spread = rng.uniform(0.03, 0.3), rng.uniform(0.01, 0.15)
    for index in range(count):
        own = np.random.default_rng(rng.integers(1 << 32)) if index < 8 else rng
        place = (towns[index % 3] + rng.normal(0, spread)) * side
        tint = np.array(usual if rng.random() < 0.7 else _LAMP_COLOURS[rng.integers(6)]) * rng.uniform(
            0.4, 1.1
        )
        size, kind, is_on = rng.exponential(1.0, 2), rng.random(), rng.random() < lit_share
        corner = place.astype(int)
        if not is_on:
            continue
        if index >= 8:
            cv2.rectangle(lights, corner.tolist(), (corner + size.astype(int)).tolist(), tint.tolist(), -1)
        elif kind < 0.75:
            shine(own, picture, place, log_uniform(own, 1, 11), tint)
        else:
            letters = "".join(map(chr, own.integers(65, 91, own.integers(1, 6))))
            font, scale = int(own.integers(7)), own.uniform(0.3, 1.3)
            cv2.putText(lights, letters, corner.tolist(), font, scale, (tint * 1.5).tolist(), 2, cv2.LINE_AA)
    bloom = cv2.addWeighted(
        lights, 1, cv2.GaussianBlur(lights, (0, 0), rng.uniform(1, 4)), rng.uniform(0.5, 4), 0
    )
    cv2.add(picture, bloom, picture)


def _clouds(rng: Random, side: int, weather: str, horizon: float, drift: float) -> tuple[Array, Array]:
    """Tone and cover of a level layer, which flattens towards the horizon."""
    x, y = grid(side)
    lift = log_uniform(rng, 0.12, 1.2)
    distance = (0.5 + lift) / ((horizon - y).clip(-0.05) + lift)
    fineness = log_uniform(rng, 0.7, 3.5)
    u = (x - 0.5) * distance * fineness / log_uniform(rng, 1, 3) + drift * rng.normal(0, 0.5)
    v = distance * (0.5 + lift) * fineness * 1.2 + (x - 0.5) * rng.normal(0, 0.3)
    heaped = rng.random()
    height = cv2.addWeighted(
        billows(rng, u, v), heaped * 0.8, turbulence(rng, u, v + drift * 0.2), 1 - heaped / 2, 0
    )
    amount = rng.uniform(-0.3, 2.5) if weather == "overcast" else rng.uniform(-1.4, 0.7)
    depth = height + amount
    cover = (depth / log_uniform(rng, 0.25, 2.2)).clip(0, 1) * rng.uniform(0.7, 1)
    tone = 0.8 - depth.clip(0) * rng.uniform(0.03, 0.28) + lit(height, rng) * rng.uniform(0, 0.12)
    return tone + turbulence(rng, u * 0.5, v * 0.5) * rng.uniform(0.02, 0.18), cover


def _palette(rng: Random, weather: str) -> tuple[list[Array], list[Array]]:
    """The sky's colours from the top down, and the clouds' from dark to light."""
    if weather == "clear":
        top = np.array([rng.uniform(150, 250), 0, 0]) + np.array([0, 1, 0.8]) * rng.uniform(70, 150)
        top[2] *= rng.uniform(0.1, 1.2)
        low = top + (colour(rng, 235, 0.03) - top) * rng.uniform(0.1, 1)
        return [top, (top * 1.2 + low * 0.8) / 2, low], [
            top * 0.3 + rng.uniform(50, 140),
            colour(rng, 290, 0.03),
        ]
    if weather == "overcast":
        grey = colour(rng, rng.uniform(140, 255), 0.025) * np.array([1.08, 1, 0.94]) ** rng.uniform(-0.3, 1.5)
        return [grey * rng.uniform(0.7, 1), grey], [
            grey * rng.uniform(0.05, 0.55),
            grey * rng.uniform(0.8, 1.3),
        ]
    if weather == "night":
        dark = colour(rng, log_uniform(rng, 3, 40), 0.3)
        return [dark * 0.6, dark * (1, 1.2, rng.uniform(1, 2.5))], [dark * 0.5, dark * 2]
    tops = [(150, 100, 60), (170, 150, 140), (90, 50, 70), (20, 80, 190), (40, 150, 240), (190, 220, 240)]
    top = np.array(tops[rng.integers(len(tops))]) * colour(rng, 1, 0.15)
    low = np.array([rng.uniform(0, 0.6) ** 2 * 400, rng.uniform(70, 215), rng.uniform(215, 270)])
    middle = (top + low) / 2 * rng.uniform(0.9, 1.3)
    shade = (top if rng.random() < 0.6 else low) * rng.uniform(0.15, 0.6)
    bright = low * colour(rng, 1.15, 0.15)
    clouds = [shade, (shade + bright) / 2 * (0.8, 0.85, 1.1), bright]
    return [top, middle, low, low * rng.uniform(0.5, 1.1)][: rng.integers(3, 5)], clouds
