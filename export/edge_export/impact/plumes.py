"""Smoke, dust, flames and flashes. The same seed with a later `phase` gives the same plume a moment later."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge.records import Array, Image
from edge_export.impact.textures import billows, blend, colour, grid, lit, ramp, turbulence
from edge_export.noise import Random, log_uniform

_SIDE = 176
_PUFF_SIDE = 224
_MARKED = 64
"""A plume is labelled where its own opacity, out of 255, is above this."""


@dataclass(frozen=True)
class Sprite:
    pixels: Image
    """BGR and opacity."""
    foot: tuple[float, float]
    """Where it leaves the ground, as shares of its width and height."""

    @classmethod
    def cut_out(cls, paint: Array, opacity: Array, foot_x: float) -> Sprite:
        """`foot_x` is a share of the whole canvas."""
        alpha = cv2.convertScaleAbs(opacity.clip(0, 1), alpha=255)
        left, top, width, height = cv2.boundingRect((alpha > 4).view(np.uint8))
        _, marked_top, _, marked_height = cv2.boundingRect((alpha > _MARKED).view(np.uint8))
        pixels = np.dstack([paint, alpha])[top : top + max(height, 1), left : left + max(width, 1)]
        foot = (
            (foot_x * alpha.shape[1] - left) / pixels.shape[1],
            (marked_top + marked_height - top) / len(pixels),
        )
        return cls(np.ascontiguousarray(pixels), foot)

    def mirrored(self) -> Sprite:
        return Sprite(np.ascontiguousarray(self.pixels[:, ::-1]), (1 - self.foot[0], self.foot[1]))

    def paste(
        self, scene: Array, foot: Array, size: float, opacity: float = 1.0, stretch: float = 1.0
    ) -> Array:
        """Draw it about `size` pixels across on the scene, and return its mask."""
        scale = size / math.sqrt(self.pixels.shape[0] * self.pixels.shape[1])
        width = max(round(self.pixels.shape[1] * scale * stretch), 2)
        height = max(round(self.pixels.shape[0] * scale / stretch), 2)
        left, top = round(foot[0] - self.foot[0] * width), round(foot[1] - self.foot[1] * height)
        mask = np.zeros(scene.shape[:2], bool)
        place = np.s_[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        rows, columns = mask[place].shape
        if rows and columns:
            resized = cv2.resize(self.pixels, (width, height), interpolation=3 if scale < 0.4 else 1)
            shown = resized[max(-top, 0) :, max(-left, 0) :][:rows, :columns]
            cover = shown[:, :, 3] * np.float32(opacity / 255)
            scene[place] = blend(scene[place], cv2.cvtColor(shown, cv2.COLOR_BGRA2BGR), cover)
            mask[place] = shown[:, :, 3] > _MARKED
        return mask


def smoke(rng: Random, phase: float = 0.0, is_burst: bool = False) -> Sprite:
    """A column that bends with the wind, or the squat cloud of dust that a burst throws up."""
    body, foot = _column(rng, is_burst)
    x, y = grid(_SIDE)
    # In log-polar coordinates the eddies grow as they leave the source.
    reach, angle = cv2.cartToPolar(y - (foot[1] + rng.uniform(0.1, 0.5)), x - foot[0])
    fineness = log_uniform(rng, 0.9, 3.5)
    u, v = angle * fineness, cv2.log(reach + 0.02) * fineness - phase
    rough, domes = turbulence(rng, u, v), billows(rng, u, v)
    billowing = rng.random() ** 0.8
    height = cv2.addWeighted(domes, billowing, rough, 1 - 0.8 * billowing, 0)
    depth = body - 0.4 + height * np.minimum(body * 3, 1) * rng.uniform(0.06, 0.2)
    softness = log_uniform(rng, 0.06, 0.5) * (1.6 - billowing) * (1 + rng.uniform(0, 3) * (1 - y))
    opacity = (depth / np.minimum(softness, 0.75) + 0.15).clip(0, 1) * np.minimum(body * 6, 1)
    opacity *= (1 - (rough * 0.3 + 0.5).clip(0, 1) * rng.uniform(0, 0.8) * (1 - billowing)) ** 1.2
    relief = lit(cv2.addWeighted(height, 1, body, rng.uniform(1, 7), 0), rng)
    tone = 0.55 + (relief * 0.13 + height * 0.1) * rng.uniform(0.15, 0.5 + billowing)
    tone += (y - 0.5) * rng.normal(0, 0.35) + (body - 0.5) * rng.normal(0, 0.25)
    return Sprite.cut_out(ramp(tone, _smoke_colours(rng, is_burst)), opacity / opacity.max(), foot[0])


def puffs(rng: Random, phase: float = 0.0, is_burst: bool = False) -> Sprite:
    """Smoke as puffs upon puffs, torn by eddies: from a solid cauliflower to thin wisps."""
    height, thickness, foot = _heap(rng, is_burst)
    x, y = grid(_PUFF_SIDE)
    reach, angle = cv2.cartToPolar(y - (foot[1] + 0.25), x - foot[0])
    fineness, thinness = log_uniform(rng, 1.2, 3.5), rng.random() ** 1.5
    u, v = angle * fineness, cv2.log(reach + 0.02) * fineness - phase
    tear = reach * (_PUFF_SIDE * (0.009 + 0.035 * thinness * rng.random()))
    torn = [axis * _PUFF_SIDE + turbulence(rng, u, v) * tear for axis in (x, y)]
    height, thickness = (
        cv2.remap(layer, torn[0], torn[1], cv2.INTER_LINEAR) for layer in (height, thickness)
    )
    rough, domes = turbulence(rng, u, v), billows(rng, u, v)
    # The plume thins out as it rises.
    aloft = ((foot[1] - y) * rng.uniform(0, 1.6)).clip(0, 1)
    veil = cv2.GaussianBlur(thickness, (0, 0), 1 + 6 * thinness * rng.random())
    thickness = (thickness + (veil - thickness) * (aloft + thinness).clip(0, 1)) / (thickness.max() + 1e-6)
    density = (
        log_uniform(rng, 14, 50) * 0.14**thinness * cv2.exp(rough * (0.2 + 0.45 * thinness) - aloft * 0.9)
    )
    opacity = (1 - cv2.exp(-thickness * density)) * _vignette(_PUFF_SIDE)
    domes = domes + billows(rng, u * 2.5, v * 2.5) * rng.uniform(0, 0.6)
    height = cv2.GaussianBlur(height + domes * reach * rng.uniform(1, 7), (0, 0), 0.5 + 1.5 * thinness)
    hollows = (height - cv2.blur(height, (15, 15))) * cv2.blur(opacity, (15, 15)) ** 3
    shift = np.array([[1, 0, rng.normal(0, 9)], [0, 1, rng.uniform(0, 10)]])
    shadow = cv2.warpAffine(cv2.blur(thickness, (9, 9)), shift, height.shape) - thickness
    relief = lit(height, rng).clip(-3, 3) * rng.uniform(0.03, 0.15) + hollows * rng.uniform(0, 0.06)
    relief *= log_uniform(rng, 0.8, 2.6)
    tone = 0.6 + (relief - shadow * rng.uniform(0.3, 1.8)) * (1.1 - thinness * rng.uniform(0.4, 1))
    tone += turbulence(rng, u * 0.4, v * 0.4) * rng.uniform(0.02, 0.1) + (y - 0.5) * rng.normal(0, 0.35)
    tone += thickness * rng.normal(0, 0.3)
    return Sprite.cut_out(ramp(tone, _smoke_colours(rng, is_burst)), opacity / opacity.max(), foot[0])


def any_smoke(rng: Random, phase: float = 0.0, is_burst: bool = False) -> Sprite:
    return (puffs if rng.random() < 0.75 else smoke)(rng, phase, is_burst)


def flame(rng: Random, phase: float = 0.0) -> Sprite:
    """Tongues that rise from a bed."""
    x, y = grid(_SIDE)
    fineness = log_uniform(rng, 1.2, 4)
    u, v = x * fineness, y * fineness * rng.uniform(0.35, 0.8) + phase
    up, bed = (0.9 - y) / 0.8, rng.uniform(0.12, 0.36)
    across = (x - 0.5 - up * rng.normal(0, 0.1) + turbulence(rng, u, v) * (0.015 + 0.04 * up)) / bed
    licks = turbulence(rng, u * 1.5, v)
    heat = 1 - across**2 - up.clip(0) * rng.uniform(1.0, 1.6) + licks * (0.1 + 0.25 * up.clip(0))
    heat = np.minimum(heat, up * 14 + licks * rng.uniform(0.1, 0.5)) * _vignette()
    opacity = heat / rng.uniform(0.08, 0.3)
    heat = heat * rng.uniform(0.5, 1.0) + turbulence(rng, u * 2, v * 2) * rng.uniform(0.05, 0.2) + 0.12
    return Sprite.cut_out(ramp(heat, _flame_colours(rng)), opacity, 0.5)


def flash(rng: Random, phase: float = 0.0) -> Sprite:
    """A fireball on the ground, lumpy or with jets."""
    x, y = grid(_SIDE)
    ground = rng.uniform(0.55, 0.8)
    reach, angle = cv2.cartToPolar(y - 0.5, x - 0.5)
    fineness = log_uniform(rng, 1.5, 4)
    domes = billows(rng, x * fineness, y * fineness + phase)
    jets = turbulence(rng, angle * rng.uniform(0.4, 1.2), reach * 0.4 - phase)
    heat = 1 - reach / 0.3 + domes * rng.uniform(0.06, 0.16) + jets * rng.uniform(0.03, 0.25)
    heat = np.minimum(heat, (ground - y) * 12 + domes * 0.1) * _vignette()
    opacity = heat / rng.uniform(0.06, 0.25)
    heat = heat * rng.uniform(0.6, 2.2) + domes * rng.uniform(0.05, 0.2) + 0.15
    return Sprite.cut_out(ramp(heat, _flame_colours(rng)), opacity, 0.5)


def glow(rng: Random, scene: Array, fire: Array) -> None:
    """Add the light that a fire, given by its mask, throws on the lens and the ground."""
    small = cv2.resize(
        fire.view(np.uint8) * np.uint8(255), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA
    )
    spread = min(math.sqrt(cv2.countNonZero(small)) * rng.uniform(0.15, 0.7), 9) + 0.5
    light = np.array([rng.uniform(0, 0.3), rng.uniform(0.3, 0.6), 1]) * rng.uniform(0, 170)
    halo = ramp(cv2.GaussianBlur(small.astype(np.float32) / 255, (0, 0), spread), [(0, 0, 0), light])
    cv2.add(scene, cv2.resize(halo, scene.shape[1::-1]), scene, (~fire).view(np.uint8))


def _spine(rng: Random, is_burst: bool) -> tuple[Array, Array, tuple[float, float]]:
    """Centres and radii along a plume that stands on y = 0.9 of a unit canvas, and its foot."""
    along = np.linspace(0, 1, 28) ** 1.3
    heading = rng.normal(0, 0.35) + rng.normal(0, 0.9) * along ** rng.uniform(0.3, 1.2)
    heading = heading.clip(-1.5, 1.5) * (0.3 if is_burst else 1)
    centres = np.cumsum(np.stack([np.sin(heading), -np.cos(heading)], 1) * np.gradient(along)[:, None], 0)
    base = log_uniform(rng, 0.15, 0.6) if is_burst else log_uniform(rng, 0.02, 0.25)
    radii = (base + along * log_uniform(rng, 0.1, 0.5)) * rng.uniform(0.65, 1.15, len(along))
    centres += rng.normal(0, 0.3, centres.shape) * radii[:, None] * along[:, None] ** 0.3
    ground = base * 0.5
    low, high = (centres - radii[:, None]).min(0), (centres + radii[:, None]).max(0)
    scale = 0.78 / max(high[0] - low[0], ground - low[1])
    origin = np.array([0.5 - (low[0] + high[0]) / 2 * scale, 0.9 - ground * scale])
    return origin + centres * scale, radii * scale, (float(origin[0]), 0.9)


def _column(rng: Random, is_burst: bool) -> tuple[Array, tuple[float, float]]:
    """How deep inside the plume each place lies, from 0 to 1, and its foot."""
    centres, radii, foot = _spine(rng, is_burst)
    discs = np.zeros((_SIDE // 2, _SIDE // 2), np.float32)
    for centre, radius in zip(centres * len(discs), radii * len(discs), strict=True):
        cv2.circle(discs, centre.round().astype(int).tolist(), max(round(radius), 1), 1, cv2.FILLED)
    discs[round(foot[1] * len(discs)) :] = 0
    body = cv2.GaussianBlur(discs, (0, 0), 1.2) * 0.45 + cv2.GaussianBlur(discs, (0, 0), 4) * 0.55
    return cv2.resize(body, (_SIDE, _SIDE)), foot


def _heap(rng: Random, is_burst: bool) -> tuple[Array, Array, tuple[float, float]]:
    """The near surface and the thickness, in pixels, of spheres that bud from spheres, and their foot."""
    centres, radii, foot = _spine(rng, is_burst)
    level = np.column_stack([centres, rng.normal(0, 0.3, len(radii)) * radii, radii * 0.62]) * _PUFF_SIDE
    spheres = [level]
    for count in (90, 130):
        parents = level[rng.integers(len(level), size=count)]
        outward = rng.normal(0, (1, 1, 0.7), (count, 3))
        outward *= parents[:, 3:] / np.linalg.norm(outward, axis=1, keepdims=True)
        level = np.column_stack([parents[:, :3] + outward, parents[:, 3] * rng.uniform(0.25, 0.6, count)])
        spheres.append(level)
    margin = _PUFF_SIDE // 2
    height, thickness = np.zeros((2, _PUFF_SIDE + 2 * margin, _PUFF_SIDE + 2 * margin), np.float32)
    for x, y, z, radius in np.vstack(spheres).round().astype(int).tolist():
        dome, mass = _sphere(radius := max(radius, 1))
        place = np.s_[
            margin + y - radius : margin + y + radius + 1, margin + x - radius : margin + x + radius + 1
        ]
        if height[place].shape == dome.shape:
            np.maximum(height[place], dome + (z + radius), height[place])
            thickness[place] += mass
    thickness[margin + round(foot[1] * _PUFF_SIDE) :] = 0
    return height[margin:-margin, margin:-margin], thickness[margin:-margin, margin:-margin] ** 0.8, foot


@cache
def _sphere(radius: int) -> tuple[Array, Array]:
    y, x = np.indices((2 * radius + 1,) * 2, dtype=np.float32) - radius
    inside = (radius**2 - x * x - y * y).clip(0)
    return np.where(inside > 0, np.sqrt(inside), np.float32(-1e3)), inside / radius


def _smoke_colours(rng: Random, is_burst: bool) -> list[Array]:
    kind = rng.choice(["white", "grey", "black", "dust", "dyed"], p=[0.38, 0.2, 0.24, 0.11, 0.07])
    kind = "dust" if is_burst and rng.random() < 0.4 else kind
    low, high = {"white": (210, 310), "black": (35, 125)}.get(kind, (130, 225))
    light = rng.uniform(low, high) * colour(rng, 1, 0.5 if kind == "dyed" else 0.025)
    light *= np.array([1.25, 1, 0.82]) ** rng.normal(0, 0.6)  # Blue from the sky, or warm from a low sun.
    if kind == "dust":
        light *= np.array([0.65, 0.88, 1.05]) ** rng.uniform(0.3, 1.3)
    shadow = light * rng.uniform(0.1, 0.6) * np.array([1.2, 1.03, 0.92]) ** rng.uniform(-0.5, 1.5)
    return [shadow, light]


def _flame_colours(rng: Random) -> list[Array]:
    """From the dull red edge to the core, as cameras of differing exposure and balance show it."""
    stops = np.array([(15, 55, 190), (25, 115, 245), (50, 185, 255), (120, 240, 255), (245, 255, 255)], float)
    start, end = rng.uniform(0, 1.3), rng.uniform(2.2, 5.5)
    chosen = np.stack([np.interp(np.linspace(start, end, 5), range(5), stop) for stop in stops.T], 1)
    washed = chosen + (255 - chosen) * rng.uniform(0, 0.6) ** 2 * colour(rng, 1, 0.2)
    return list(washed * colour(rng, 1, 0.03))


def _vignette(side: int = _SIDE) -> Array:
    """Falls to 0 at the canvas's edge, so that nothing is cut off straight."""
    x, y = grid(side)
    fade: Array = ((0.49 - np.maximum(abs(x - 0.5), abs(y - 0.5))) * 12).clip(0, 1)
    return fade
