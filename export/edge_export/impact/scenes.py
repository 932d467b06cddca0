"""Training scenes: plumes on backdrops, and real labelled pictures, as stills and as pairs of frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import cv2
import numpy as np

from edge.instruments.impact.sight import SMOKE_DOMINATES
from edge.instruments.impact.views import SIDE, as_view, network_input
from edge.records import Array, Image
from edge_export.feeding import Sample
from edge_export.impact import backdrops, plumes
from edge_export.impact.backdrops import Backdrop
from edge_export.impact.loss import UNKNOWN
from edge_export.impact.pictures import Picture
from edge_export.impact.plumes import Sprite
from edge_export.impact.textures import colour, grid, ramp, turbulence
from edge_export.noise import Random, log_uniform
from edge_export.photos import blurred, compressed, noisy

T = TypeVar("T")
FLAME, SMOKE = 0, 1


@dataclass
class Scene:
    now: Array
    before: Array | None
    labels: Array
    """Flame and smoke, each 0, 255 or UNKNOWN."""

    def mask(self) -> Image:
        """The paper's label: flame alone where flame dominates, with the smoke where smoke does."""
        flame, smoke = (self.labels[:, :, kind] == 255 for kind in (FLAME, SMOKE))
        count, plume_of = cv2.connectedComponents((flame | smoke).view(np.uint8))
        flames, smokes = (np.bincount(plume_of[part], minlength=count) for part in (flame, smoke))
        return np.where(flame | (smokes > SMOKE_DOMINATES * flames)[plume_of], 255, 0).astype(np.uint8)


class _Pool(Generic[T]):
    """Hands each thing out about `uses` times, since making one costs more than a scene."""

    def __init__(self, rng: Random, make: Callable[[Random], T], uses: int) -> None:
        self._rng, self._make, self._uses = rng, make, uses
        self._things: list[T] = []

    def take(self) -> T:
        if len(self._things) < 24 or self._rng.random() * self._uses < 1:
            self._things = [*self._things[-500:], self._make(self._rng)]
            return self._things[-1]
        return self._things[self._rng.integers(len(self._things))]


@dataclass
class Scenes:
    cameras: Sequence[Sequence[Image]]
    """Plume-free shots, grouped by fixed camera."""
    textures: Sequence[Image]
    """Of the ground."""
    clutter: Sequence[Image]
    """Photos of anything else."""
    real: Sequence[Sequence[Picture]] = field(default_factory=list)
    """Labelled pictures in groups, which are drawn equally often."""
    real_share: float = 0.0
    pair_share: float = 0.4

    def samples(self, rng: Random) -> Iterator[Sample]:
        for scene in self.scenes(rng):
            yield network_input(scene.now, scene.before), scene.labels

    def scenes(self, rng: Random) -> Iterator[Scene]:
        painter = _Painter(rng, self) if self.real_share < 1 else None
        while True:
            if painter is None or rng.random() < self.real_share:
                group = self.real[int(rng.integers(len(self.real)))]
                yield _filmed(rng, _real_scene(rng, group[int(rng.integers(len(group)))]))
            else:
                yield _filmed(rng, painter.scene())


class _Painter:
    def __init__(self, rng: Random, stock: Scenes) -> None:
        self._rng, self._pair_share = rng, stock.pair_share
        cameras = stock.cameras
        self._photos = _Pool(
            rng, lambda r: backdrops.photographed(r, cameras[int(r.integers(len(cameras)))]), 3
        )
        self._landscapes = _Pool(rng, lambda r: backdrops.invented(r, stock.textures, stock.clutter), 8)
        self._close_ups = _Pool(rng, lambda r: backdrops.close_up(r, stock.clutter), 2)
        self._smokes = _Pool(rng, lambda r: plumes.any_smoke(r, is_burst=r.random() < 0.22), 9)
        self._fires = _Pool(rng, lambda r: plumes.flash(r) if r.random() < 0.65 else plumes.flame(r), 5)
        self._real_fires = [
            _cut_flame(picture)
            for group in stock.real
            for picture in group
            if picture.kind == "flame" and not picture.is_empty
        ]

    def scene(self) -> Scene:
        rng = self._rng
        is_pair = rng.random() < self._pair_share
        pools = self._photos, self._landscapes, self._close_ups
        backdrop = _reframed(
            rng, pools[rng.choice(3, p=[0.55, 0.35, 0.1] if is_pair else [0.2, 0.68, 0.12])].take()
        )
        scene = Scene(backdrop.now, backdrop.before if is_pair else None, np.zeros((SIDE, SIDE, 2), np.uint8))
        if rng.random() < 0.15:
            _vignette(rng, backdrop)
        if scene.before is not None:
            _disturb(rng, scene.now, scene.before, backdrop.horizon)
            if rng.random() < 0.15:  # Neither a plume that has gone nor the unmoving likeness of one counts.
                sprite = (self._smokes if rng.random() < 0.6 else self._fires).take()
                pose = rng.uniform(0.1, 1, 2) * SIDE, log_uniform(rng, 10, 120), rng.uniform(0.3, 1)
                for shot in (scene.before, scene.now)[: rng.integers(1, 3)]:
                    sprite.paste(shot, *pose)
        bare = scene.now.copy()
        for _ in range(rng.choice(3, p=[0.24, 0.58, 0.18]) if backdrop.horizon < 1.1 else 0):
            self._add_plume(scene, backdrop, bare)
        return scene

    def _add_plume(self, scene: Scene, backdrop: Backdrop, bare: Array) -> None:
        rng, is_pair = self._rng, scene.before is not None
        size = (
            log_uniform(rng, 9, 130) if rng.random() < (0.88 if is_pair else 0.35) else rng.uniform(80, 300)
        )
        horizon = float(np.clip(backdrop.horizon, 0.15, 0.97))
        ground = horizon + (1.05 - horizon) * rng.random() ** (2 if size < 80 else 0.7)
        foot = np.array([rng.uniform(0.08, 0.92), max(ground, min(size / SIDE * 0.5, 0.65))]) * SIDE
        growth = 0.0 if rng.random() < 0.65 else rng.uniform(0.3, 1)
        kind = rng.choice(["smoke", "fire", "both"], p=[0.56, 0.32, 0.12])
        if kind == "fire" and rng.random() < 0.6:  # Small flashes are the hardest to tell from lamps.
            size = log_uniform(rng, 12, 70)
        if kind == "smoke" and size > 60 and rng.random() < 0.3:
            foot = _add_chimney(rng, scene, foot, size)
        if kind != "fire":
            self._add_smoke(scene, foot, size, growth, backdrop.light)
        if kind != "smoke":
            self._add_fire(
                scene, foot, max(min(size, 170) * (1 if kind == "fire" else rng.uniform(0.2, 0.7)), 7), growth
            )
        if rng.random() < 0.3:
            _occlude(rng, scene, bare, foot, size)

    def _add_smoke(self, scene: Scene, foot: Array, size: float, growth: float, light: float) -> None:
        rng, is_pair = self._rng, scene.before is not None
        sprite = self._smokes.take()
        sprite = sprite.mirrored() if rng.random() < 0.5 else sprite
        # Smoke is lit by the sky that it stands in.
        ambient = np.array(cv2.mean(scene.now[: SIDE // 2 : 4, ::4])[:3]) + 20
        tint = (ambient / ambient.mean()) ** rng.uniform(0, 0.25 if light == 1 else 0.9) * light
        pixels: Array = cv2.transform(sprite.pixels, np.diag([*tint * log_uniform(rng, 0.85, 1.15), 1]))
        sprite = Sprite(pixels, sprite.foot)
        is_faint = rng.random() < (0.55 if is_pair else 0.4 if size < 80 else 0.15)
        opacity = log_uniform(rng, 0.1 if is_pair else 0.3, 0.7) if is_faint else rng.uniform(0.8, 1)
        stretch, drawn = log_uniform(rng, 0.75, 1.4), scene.now.copy()
        mask = sprite.paste(drawn, foot, size, opacity, stretch)
        contrast = np.mean(cv2.mean(cv2.absdiff(drawn, scene.now), mask.view(np.uint8))[:3])
        if contrast < (3.5 if is_pair else 11) * (1 + 8 / size):
            return
        scene.now = drawn
        scene.labels[:, :, SMOKE][mask] = 255
        if scene.before is not None and growth:
            earlier = self._smokes.take() if growth < 0.6 else sprite
            earlier.paste(scene.before, foot, size * growth * 0.9, opacity * growth, stretch)

    def _add_fire(self, scene: Scene, foot: Array, size: float, growth: float) -> None:
        rng = self._rng
        is_real = self._real_fires and rng.random() < 0.3
        sprite = self._real_fires[rng.integers(len(self._real_fires))] if is_real else self._fires.take()
        sprite = sprite.mirrored() if rng.random() < 0.5 else sprite
        stretch = log_uniform(rng, 0.65, 1.5)
        mask = sprite.paste(scene.now, foot, size, rng.uniform(0.85, 1), stretch)
        plumes.glow(rng, scene.now, mask)
        scene.labels[mask] = 255, 0
        if scene.before is not None and growth:
            self._fires.take().paste(scene.before, foot, size * growth, 1, stretch)


def _reframed(rng: Random, backdrop: Backdrop) -> Backdrop:
    width, height = rng.integers(SIDE * 3 // 4, backdrops.SIDE + 1, 2)
    left, top = rng.integers(backdrops.SIDE - width + 1), rng.integers(backdrops.SIDE - height + 1)
    now, before = (
        as_view(shot[top : top + height, left : left + width]) for shot in (backdrop.now, backdrop.before)
    )
    if rng.random() < 0.25:
        now, before = before, now
    return Backdrop(now, before, float((backdrop.horizon * backdrops.SIDE - top) / height), backdrop.light)


def _vignette(rng: Random, backdrop: Backdrop) -> None:
    """The dark corners of a wide lens."""
    x, y = grid(SIDE)
    reach = cv2.magnitude(x - rng.normal(0.5, 0.08), (y - rng.normal(0.5, 0.08)) * rng.uniform(0.6, 1))
    shade = ramp((rng.uniform(0.5, 0.7) - reach) / log_uniform(rng, 0.03, 0.5), [(8, 8, 8), (255, 255, 255)])
    for shot in backdrop.now, backdrop.before:
        cv2.multiply(shot, shade, shot, 1 / 255)


def _disturb(rng: Random, now: Array, before: Array, horizon: float) -> None:
    """What changes between two frames and is no plume: cloud shadows, lens flare and things that move."""
    if rng.random() < 0.45:
        x, y = grid(SIDE // 4)
        fineness = log_uniform(rng, 0.7, 4)
        patches = turbulence(rng, x * fineness, y * fineness * log_uniform(rng, 1.5, 7)) - rng.uniform(0, 1.6)
        shade = 1 - (patches * 2).clip(0, 1) * ((y - horizon) * 12).clip(0, 1) * rng.uniform(0.05, 0.5)
        shaded = now if rng.random() < 0.5 else before
        shades = cv2.cvtColor(cv2.resize((shade * 255).astype(np.uint8), (SIDE, SIDE)), cv2.COLOR_GRAY2BGR)
        cv2.multiply(shaded, shades, shaded, 1 / 255)
    if rng.random() < 0.12:
        place, radius, tint = rng.uniform(0, SIDE, 2), round(log_uniform(rng, 4, 40)), colour(rng, 30, 0.5)
        for shot in (now, before)[: rng.integers(1, 3)]:
            ghost = np.zeros_like(shot)
            cv2.circle(
                ghost, (place + rng.normal(0, 4, 2)).astype(int).tolist(), radius, tint.tolist(), cv2.FILLED
            )
            cv2.add(shot, cv2.blur(ghost, (radius // 2 + 1,) * 2), shot)
    if rng.random() < 0.25:
        base, size, seed = (
            rng.uniform(0, SIDE, 2),
            log_uniform(rng, 4, 50) * rng.uniform(0.5, 1.5, 2),
            rng.integers(1 << 32),
        )
        for shot in (now, before)[: rng.integers(1, 3)]:
            backdrops.draw_thing(np.random.default_rng(seed), shot, base + rng.normal(0, (12, 2)), size)


def _add_chimney(rng: Random, scene: Scene, foot: Array, size: float) -> Array:
    top = foot - (0, rng.uniform(0.05, 0.3) * SIDE)
    half, paint = (
        np.array([size * rng.uniform(0.01, 0.05), 0]),
        colour(rng, rng.uniform(20, 220), 0.1).tolist(),
    )
    outline = (
        np.array([top - half, top + half, foot + half * 1.4, foot - half * 1.4]).round().astype(np.int32)
    )
    for shot in (scene.now, scene.before):
        if shot is not None:
            cv2.fillConvexPoly(shot, outline, paint, cv2.LINE_AA)
    return top


def _occlude(rng: Random, scene: Scene, bare: Array, foot: Array, size: float) -> None:
    """Posts stand before the plume, or a ridge hides its foot."""
    front = np.zeros_like(bare)
    if rng.random() < 0.5:
        for _ in range(rng.integers(1, 4)):
            base = (foot + rng.normal(0, 0.25, 2) * size + (0, size / 3)).astype(int)
            top = base - (rng.normal(0, 0.05) * size, rng.uniform(0.5, 1.5) * size)
            paint = (colour(rng, log_uniform(rng, 15, 200), 0.1) + 1).tolist()
            cv2.line(
                front, base.tolist(), top.astype(int).tolist(), paint, round(1 + size * rng.uniform(0, 0.05))
            )
        hidden, source = cv2.cvtColor(front, cv2.COLOR_BGR2GRAY), front
        if scene.before is not None:
            cv2.copyTo(front, hidden, scene.before)
    else:
        x, y = grid(SIDE)
        ridge = foot[1] - size * (
            rng.uniform(0.03, 0.15) + 0.04 * turbulence(rng, x[:1] * SIDE / size, y[:1])
        )
        hidden, source = (y * SIDE > ridge).view(np.uint8), bare
    cv2.copyTo(source, hidden, scene.now)
    scene.labels[hidden > 0] = 0


def _cut_flame(picture: Picture) -> Sprite:
    return Sprite.cut_out(picture.image, blurred(picture.mask.astype(np.float32), 0.8), 0.5)


def _real_scene(rng: Random, picture: Picture) -> Scene:
    height, width = picture.mask.shape
    zoom = log_uniform(rng, 0.8, 1.5) if rng.random() < 0.7 else log_uniform(rng, 0.6, 3)
    span = np.array([width, height]) / zoom * np.exp(rng.normal(0, 0.1, 2))
    centre = np.array([width, height]) / 2 + rng.uniform(-0.5, 0.5, 2) * abs((width, height) - span)
    if not picture.is_empty and rng.random() < 0.4:  # As the instrument crops it.
        crop = picture.surroundings(rng.uniform(1.6, 3))
        span = np.array(crop[2:]) * np.exp(rng.normal(0, 0.12, 2))
        centre = np.array(crop[:2]) + np.array(crop[2:]) * rng.normal(0.5, 0.1, 2)
    turn = rng.normal(0, 0.06)
    linear = np.array([[1, -turn], [turn, 1]]) * span / SIDE
    to_picture = np.column_stack([linear, centre - linear @ (SIDE / 2, SIDE / 2)])
    now, labels = (
        cv2.warpAffine(
            layer, to_picture, (SIDE, SIDE), None, smooth | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
        )
        for layer, smooth in ((picture.image, cv2.INTER_LINEAR), (picture.labels, cv2.INTER_NEAREST))
    )
    if picture.kind != "flame" or rng.random() > 0.25:
        return Scene(now, None, labels)
    # A fire that was burning already: only its flames have moved.
    x, y = grid(SIDE)
    sway = cv2.blur((labels[:, :, FLAME] == 255).astype(np.float32), (15, 15)) * rng.uniform(3, 12)
    moved = (axis * SIDE + sway * turbulence(rng, x * 6, y * 6) for axis in (x, y))
    labels[labels == UNKNOWN] = 0
    return Scene(
        now, cv2.remap(now, next(moved), next(moved), cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), labels
    )


def _filmed(rng: Random, scene: Scene) -> Scene:
    """Both frames through one camera, which may shake and change its exposure between them."""
    is_mono = rng.random() < (0.03 if scene.labels[::4, ::4, FLAME].max() == 255 else 0.1)
    saturation = 0 if is_mono else log_uniform(rng, 0.7, 1.35)
    mixing = saturation * np.diag(colour(rng, 1, 0.04)) + (1 - saturation) * np.array(
        [[0.114, 0.587, 0.299]] * 3
    )
    veil = max(rng.uniform(-0.4, 0.25), 0)
    mixing = np.column_stack(
        [mixing * log_uniform(rng, 0.75, 1.25) * (1 - veil), np.full(3, veil * 190 + rng.normal(0, 6))]
    )
    blur_px, noise, quality = rng.uniform(-0.7, 1.1), log_uniform(rng, 0.3, 4), int(rng.integers(40, 160))
    is_mirrored = rng.random() < 0.5
    curve = (np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2)) * 255).round().astype(np.uint8)
    clarity = max(rng.uniform(-3, 1.3), 0)  # The local contrast that phones and editors add.
    reach = round(log_uniform(rng, 1, 15)) * 2 + 1

    def film(shot: Array, gain: float) -> Array:
        shot = cv2.transform(cv2.flip(shot, 1) if is_mirrored else shot, mixing * gain)
        if clarity:
            shot = cv2.addWeighted(shot, 1 + clarity, cv2.blur(shot, (reach, reach)), -clarity, 0)
        shot = noisy(rng, blurred(cv2.LUT(shot, curve), blur_px), noise)
        return compressed(shot, quality) if quality < 96 else shot

    before = scene.before
    if before is not None:
        if rng.random() < 0.4:
            shake = np.column_stack([np.eye(2), rng.normal(0, log_uniform(rng, 0.1, 0.8), 2)])
            before = cv2.warpAffine(before, shake, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
        before = film(before, np.exp(rng.normal(0, rng.choice([0.01, 0.04, 0.25]))))
    return Scene(film(scene.now, 1), before, cv2.flip(scene.labels, 1) if is_mirrored else scene.labels)
