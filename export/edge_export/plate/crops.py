"""Training crops: simulated, real, and each with marks of the other."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from edge.instruments.plate.detector import STRIDES
from edge.records import Array, Image
from edge.vision.boxes import areas, intersections
from edge_export import yolo
from edge_export.feeding import Sample
from edge_export.noise import Random, log_uniform
from edge_export.photos import random_view, through_camera
from edge_export.plate.clutter import draw_clutter
from edge_export.plate.loss import OPEN, UNKNOWN
from edge_export.plate.marks import DENT, HOLE, Drawn, behind_plate, draw_dent, draw_hole
from edge_export.plate.paint import Spot, cover, ramp, scale, tinted
from edge_export.plate.surfaces import across, daylight, surface

CROP = 256
ANCHORS_PX = (10.0, 23.0, 54.0, 128.0)
_MARGIN = 32
_SIDE = CROP + 2 * _MARGIN
"""Scenes are drawn larger than the crop, so that its edge cuts marks as a photo's does."""
_SURFACE_SIDE = 448
_SURFACES_KEPT = 150
_SCENES_KEPT = 120
_WHOLE_SHARE = 0.3

Picture = tuple[Image, Array, Array, Array, Array]
"""The pixels, the boxes and their classes, the boxes too cut to teach, and the opening at half size."""


@dataclass
class Scene:
    canvas: Array
    opening: Array = field(default_factory=lambda: np.zeros((_SIDE, _SIDE), np.float32))
    """NaN where it is not known."""
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    classes: list[int] = field(default_factory=list)

    def is_free(self, spot: Spot, reach: float) -> bool:
        half = spot.size / 2 * reach
        box = np.array([[spot.x - half, spot.y - half, spot.x + half, spot.y + half]])
        return not intersections(box, self.boxes).any()

    def add(self, mark: Drawn) -> None:
        self.boxes = np.vstack([self.boxes, mark.box])
        self.classes.append(mark.label)
        self.opening[mark.window] = np.maximum(self.opening[mark.window], mark.opening)

    def add_real(self, box: Array, label: int) -> None:
        left, top, right, bottom = box.clip(0, _SIDE).astype(int)
        unknown = np.full((bottom - top, right - left), np.nan, np.float32)
        self.add(Drawn(label, box, np.s_[top:bottom, left:right], unknown))


@dataclass
class Labelled:
    image: Image
    """BGR."""
    boxes: Array
    classes: Sequence[int]


@dataclass
class Crops:
    textures: Sequence[Image]
    """Photos of unmarked surfaces."""
    surroundings: Sequence[Image]
    real: Sequence[Labelled]
    real_share: float = 0.24
    real_zooms: tuple[float, float] = (0.55, 1.25)
    numbers: tuple[int, int | None] | None = (HOLE, DENT)
    """The classes of simulated holes and dents. None draws none."""

    def samples(self, rng: Random) -> Iterator[Sample]:
        anchors = np.repeat(ANCHORS_PX, 2).reshape(-1, 1, 2)
        for pixels, boxes, classes, unsure, opening in self.pictures(rng):
            unsure = np.vstack([unsure, _middles_of_craters(boxes, opening)])
            yield pixels, yolo.encode(boxes, classes, unsure, anchors, CROP, CROP, STRIDES), opening

    def pictures(self, rng: Random) -> Iterator[Picture]:
        surfaces: list[Array] = []
        scenes: list[Scene] = []
        while True:
            if len(surfaces) < 3 or rng.random() < 0.25:
                fresh = surface(rng, (_SURFACE_SIDE, _SURFACE_SIDE), self.textures)
                surfaces = [fresh.clip(0, 255).astype(np.uint8), *surfaces[:_SURFACES_KEPT]]
            is_real = bool(self.real) and rng.random() < self.real_share
            scenes = [self._real(rng) if is_real else self._simulated(rng, surfaces), *scenes[:_SCENES_KEPT]]
            # A drawing gives several quite different crops for little more than the cost of one.
            for _ in range(4):
                chosen = [scenes[index] for index in rng.integers(len(scenes), size=4)]
                if rng.random() < _WHOLE_SHARE:
                    largest = max(chosen[:2], key=lambda scene: areas(scene.boxes).max(initial=0))
                    yield _photograph(rng, largest, CROP)
                else:
                    yield _mosaic([_photograph(rng, scene, CROP // 2) for scene in chosen])

    def _simulated(self, rng: Random, surfaces: Sequence[Array]) -> Scene:
        def view(photos: Sequence[Array], turn_deg: float) -> Array:
            photo = photos[int(rng.integers(len(photos)))]
            return random_view(rng, photo, (_SIDE, _SIDE), log_uniform(rng, 0.8, 1.7), turn_deg).astype(
                np.float32
            )

        scene = Scene(view(surfaces, 180 if rng.random() < 0.4 else 2))
        sun_angle = rng.uniform(0, math.tau)
        if rng.random() < 0.15:  # the plate's edge
            beyond = (
                view(self.surroundings or surfaces, 10)
                if rng.random() < 0.5
                else tinted(rng, rng.uniform(3, 40))
            )
            distance = across(rng, (_SIDE, _SIDE), rng.integers(4) * math.pi / 2 + rng.normal(0, 0.08)) - 30
            scale(scene.canvas, 1 + rng.uniform(-0.5, 0.4) * ramp(distance, -rng.uniform(2, 12), 2))
            cover(scene.canvas, ramp(distance, 0, rng.uniform(1, 4)), beyond)
            on_plate = distance < 0
        else:
            on_plate = np.ones((_SIDE, _SIDE), bool)
        draw_clutter(rng, scene.canvas, int(log_uniform(rng, 8, 50)), sun_angle)
        if self.real and on_plate.all() and rng.random() < 0.12:
            for _ in range(rng.integers(1, 4)):
                self._paste_real(rng, scene)
        if rng.random() < 0.9:
            self._add_marks(rng, scene, int(log_uniform(rng, 12, 50)), sun_angle, on_plate)
        return scene

    def _real(self, rng: Random) -> Scene:
        picture = self.real[int(rng.integers(len(self.real)))]
        size = np.array(picture.image.shape[1::-1])
        centre = size * rng.uniform(0.2, 0.8, 2)
        if len(picture.boxes) and rng.random() < 0.7:
            centre = picture.boxes[rng.integers(len(picture.boxes))].reshape(2, 2).mean(0) + rng.normal(
                0, 50, 2
            )
        zooms = log_uniform(rng, *self.real_zooms) * rng.uniform(0.85, 1.18, 2)
        corner = np.clip(centre * zooms - _SIDE / 2, -_MARGIN, size * zooms - _SIDE + _MARGIN)
        to_scene = np.column_stack([np.diag(zooms), (zooms - 1) / 2 - corner])
        image = cv2.warpAffine(picture.image, to_scene, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE)
        scene = Scene(_recoloured(rng, image))
        for box, label in zip(
            picture.boxes * np.tile(zooms, 2) - np.tile(corner, 2), picture.classes, strict=True
        ):
            scene.add_real(box, label)
        if rng.random() < 0.3:
            self._add_marks(rng, scene, 3, rng.uniform(0, math.tau), np.ones((_SIDE, _SIDE), bool))
        return scene

    def _add_marks(self, rng: Random, scene: Scene, count: int, sun_angle: float, on_plate: Array) -> None:
        if self.numbers:
            known, (hole, dent) = len(scene.classes), self.numbers
            _strike(rng, scene, count, sun_angle, on_plate, with_dents=dent is not None)
            scene.classes[known:] = [hole if label == HOLE else dent or 0 for label in scene.classes[known:]]

    def _paste_real(self, rng: Random, scene: Scene) -> None:
        picture = self.real[int(rng.integers(len(self.real)))]
        if not len(picture.boxes):
            return
        chosen = int(rng.integers(len(picture.boxes)))
        left, top, right, bottom = picture.boxes[chosen].clip(0).astype(int)
        cut = picture.image[top:bottom, left:right]
        if min(cut.shape[:2]) < 16:
            return
        zoom = min(log_uniform(rng, 0.4, 1.4), 200 / max(cut.shape))
        cut = _recoloured(rng, cv2.resize(cut, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
        height, width = cut.shape[:2]
        x, y = int(rng.integers(_SIDE - width)), int(rng.integers(_SIDE - height))
        if min(height, width) < 16 or not scene.is_free(
            Spot(x + width / 2, y + height / 2, max(cut.shape), 0), 1
        ):
            return
        place = scene.canvas[y : y + height, x : x + width]
        inward = 1 - np.hypot(*np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)))
        # Its own paint gives way to the new surface's, and what stood out from it stays.
        paint = np.median(cut[inward < 0], axis=0)
        differs = ramp(abs(cut - paint).max(axis=2), 8, 50)[..., None]
        cover(place, ramp(inward, 0, 0.25), cut + (place - paint) * (1 - 0.7 * differs))
        scene.add_real(np.array([x, y, x + width, y + height], float), picture.classes[chosen])


def _middles_of_craters(boxes: Array, opening: Array) -> Array:
    """The opening in a crater looks like any small hole, so finding it there must cost nothing."""
    middles = []
    for box in boxes[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 18]:
        x0, y0, x1, y1 = (box / 2).astype(int)
        level = opening[y0:y1, x0:x1].mean()
        if 0 < level < 0.3 * OPEN or level > OPEN:
            middles.append(box + 0.33 * (np.roll(box, 2) - box))
    return np.reshape(middles, (-1, 4))


def _recoloured(rng: Random, image: Array) -> Array:
    mixed: Array = (image[..., rng.permutation(3)] if rng.random() < 0.6 else image).astype(
        np.float32, order="C"
    )
    grey = rng.uniform(-0.2, 0.8)
    return cv2.transform(mixed, (1 - grey) * np.eye(3) + grey / 3)


def _strike(
    rng: Random, scene: Scene, count: int, sun_angle: float, on_plate: Array, with_dents: bool
) -> None:
    behind, dent_share = behind_plate(rng), rng.choice([0.1, 0.35, 0.8])
    for index in range(count):
        is_large = index == 0 and rng.random() < 0.45
        is_dent = with_dents and rng.random() < (0.2 if is_large else dent_share)
        spot = Spot.random(
            rng, on_plate.shape, *((45, 215) if is_large else (6, 42) if is_dent else (5.5, 50))
        )
        if not (on_plate[int(spot.y), int(spot.x)] and scene.is_free(spot, 1.1)):
            continue
        if is_dent:
            scene.add(draw_dent(scene.canvas, spot, sun_angle, 0.13))
            continue
        behind = behind_plate(rng) if rng.random() < 0.15 else behind
        scene.add(first := draw_hole(scene.canvas, spot, sun_angle, behind))
        if rng.random() < 0.25 and (next_to := touching(rng, first, spot)):
            others = Scene(scene.canvas, boxes=scene.boxes[:-1])
            is_inside = min(next_to.x, next_to.y) >= 0 and max(next_to.x, next_to.y) < _SIDE
            if is_inside and on_plate[int(next_to.y), int(next_to.x)] and others.is_free(next_to, 1):
                scene.add(draw_hole(scene.canvas, next_to, sun_angle, behind, may_chip=False))


def touching(rng: Random, hole: Drawn, spot: Spot) -> Spot | None:
    """A place for a second hole that touches this one, or nearly."""
    rows, columns = np.nonzero(hole.opening > 0.5)
    if not len(rows):
        return None
    angle, size = rng.uniform(0, math.tau), max(spot.size * log_uniform(rng, 0.5, 1.3), 6)
    cos, sin = math.cos(angle), math.sin(angle)
    dx, dy = columns + hole.window[1].start + 0.5 - spot.x, rows + hole.window[0].start + 0.5 - spot.y
    distance = float((dx * cos + dy * sin).max()) + size / 2 * rng.uniform(0.85, 1.2) + 0.5
    return Spot(spot.x + distance * cos, spot.y + distance * sin, size, int(rng.integers(1 << 62)))


def _photograph(rng: Random, scene: Scene, side: int) -> Picture:
    corner = rng.integers(_SIDE - side + 1, size=2)
    if len(scene.boxes) and rng.random() < 0.6:
        mark = scene.boxes[rng.integers(len(scene.boxes))].reshape(2, 2).mean(axis=0)
        corner = (mark - side * rng.uniform(0.1, 0.9, 2)).clip(0, _SIDE - side).astype(int)
    x, y = corner.tolist()
    canvas, opening = scene.canvas[y : y + side, x : x + side], scene.opening[y : y + side, x : x + side]
    boxes = scene.boxes - (x, y, x, y)
    for _ in range(rng.integers(4)):
        canvas, opening = canvas[:, ::-1].swapaxes(0, 1), opening[:, ::-1].T
        boxes = boxes[:, [1, 2, 3, 0]] * (1, -1, 1, -1) + (0, side, 0, side)
    canvas, opening = canvas.copy(), opening.copy()
    scale(
        canvas, daylight(rng, (side, side), 500) * (log_uniform(rng, 0.4, 1.3) if rng.random() < 0.6 else 1)
    )
    mix = np.full((3, 3), 1 / 3) if rng.random() < 0.25 else np.diag(tinted(rng, 1, 0.05))
    canvas = cv2.transform(canvas, np.column_stack([mix, np.full(3, max(rng.uniform(-25, 20), 0))]))
    pixels = through_camera(rng, canvas, blur_px=1.3, noise=7)
    if mix[0, 1]:
        pixels = np.repeat(pixels[..., 1:2], 3, axis=2)
    # A photo is padded with black to fill its tiles.
    low = np.where(rng.random(2) < 0.1, rng.integers(side // 4, size=2), 0)
    high = side - np.where(rng.random(2) < 0.1, rng.integers(side // 4, size=2), 0)
    for picture in (pixels, opening):
        picture[: low[1]] = picture[high[1] :] = picture[:, : low[0]] = picture[:, high[0] :] = 0
    seen = boxes.clip(np.tile(low, 2), np.tile(high, 2))
    share, sides = (
        areas(seen) / np.maximum(areas(boxes), 1),
        (seen[:, 2:] - seen[:, :2]).min(axis=1, initial=side),
    )
    classes = np.array(scene.classes, int)
    sure = (sides >= 4) & ((share > 0.5) | ((share > 0.12) & (sides > 9) & (classes == 0)))
    half = cv2.resize(opening, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    levels = np.nan_to_num(half * OPEN + 0.5, nan=UNKNOWN).astype(np.uint8)
    return pixels, seen[sure], classes[sure], seen[~sure & (share > 0)], levels


def _mosaic(quarters: Sequence[Picture]) -> Picture:
    """Four small crops hold more marks and more kinds of surface than one large one."""
    pixels, boxes, classes, unsure, opening = zip(*quarters, strict=True)
    shifts = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])[:, None, [0, 1, 0, 1]] * CROP // 2

    def tiled(parts: Sequence[Array]) -> Array:
        return np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])])

    def shifted(parts: Sequence[Array]) -> Array:
        return np.vstack([part + shift for part, shift in zip(parts, shifts, strict=True)])

    return tiled(pixels), shifted(boxes), np.concatenate(classes), shifted(unsure), tiled(opening)
