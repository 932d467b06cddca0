"""An endless stream of training crops, as many without an object as with one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edge._sonar import SEABED_LEVEL
from edge.records import Array, Image
from edge.vision.boxes import areas
from edge_export import yolo
from edge_export.feeding import Sample
from edge_export.noise import Random, field, log_uniform
from edge_export.sonar.scenes import Scene, simulated_scenes

CROP = 192
_POOL_SCENES = 96
_HARD_SCENES, _HARD_SHARE = 600, 0.55
_CROPS_A_SURVEY = 70
_REAL_SHARE = 0.22
_SMALLEST_BOX = 4.5
_COARSE_BOX = 56
_LARGEST_BOX = 170


def cut(
    rng: Random, scene: Scene, rows: int, with_object: bool, is_real: bool = False, spots: Array | None = None
) -> Scene:
    """A `rows` x CROP piece, stretched as a wrong speed or another sonar would, maybe at one of `spots`."""
    spots = scene.boxes if spots is None else spots
    height, width = scene.levels.shape
    zoom = log_uniform(rng, 0.75, 1.35) if rng.random() < 0.85 else log_uniform(rng, 0.6, 2.5)
    zooms = np.array([zoom, zoom * log_uniform(rng, 0.75, 1.33) * rng.choice([-1, 1])])
    if is_real and rng.random() < 0.5:  # a picture does not say which way its range runs
        zooms[0] *= -1
    size = np.array([CROP, rows])
    for _ in range(4):
        if with_object and len(spots):
            box = spots[rng.integers(len(spots))]
            shift = rng.uniform(0, 1, 2) * size - (box[:2] + box[2:]) / 2 * zooms
        else:
            shift = size / 2 - rng.uniform(0.15, 0.85, 2) * (width, height) * zooms
        boxes, unsure = (_moved(these, zooms, shift) for these in (scene.boxes, scene.unsure))
        if with_object or not areas(np.clip(boxes, 0, np.tile(size, 2))).any():
            break
    matrix = np.array(
        [[zooms[0], 0, shift[0] + (zooms[0] - 1) / 2], [0, zooms[1], shift[1] + (zooms[1] - 1) / 2]]
    )
    levels = np.asarray(cv2.warpAffine(scene.levels, matrix, (CROP, rows)), np.uint8)

    frame = np.clip(_moved(np.array([[0, 0, width, height]]), zooms, shift)[0], 0, np.tile(size, 2))
    seen, unsure = (np.clip(these, np.tile(frame[:2], 2), np.tile(frame[2:], 2)) for these in (boxes, unsure))
    sides = seen[:, 2:] - seen[:, :2]
    clear = (
        (areas(seen) > 0.4 * areas(boxes)) & (sides.max(axis=1) > _SMALLEST_BOX) & (sides.min(axis=1) > 1.5)
    )
    clear &= (boxes[:, 2:] - boxes[:, :2]).max(axis=1) < _LARGEST_BOX
    unsure = np.vstack([unsure, seen[~clear]])
    return Scene(_retouch(rng, levels, is_real), seen[clear], unsure[areas(unsure) > 0], scene.classes[clear])


def _moved(boxes: Array, zooms: Array, shift: Array) -> Array:
    corners = boxes.reshape(-1, 2, 2) * zooms + shift
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def _retouch(rng: Random, levels: Image, is_real: bool) -> Image:
    """Vary what recorders and viewers vary: compression, gain, clipping and grain."""
    gamma = log_uniform(rng, 0.7, 1.4) if rng.random() < 0.75 else log_uniform(rng, 0.25, 1.9)
    curve = (
        SEABED_LEVEL
        * log_uniform(rng, 0.75, 1.3)
        * (np.arange(256, dtype=np.float32) / SEABED_LEVEL) ** gamma
    )
    if rng.random() < 0.2:
        curve = np.minimum(curve, curve[int(SEABED_LEVEL)] * rng.uniform(1.1, 2))
    shown: Array = cv2.LUT(levels, curve.astype(np.float32))
    if rng.random() < 0.4:
        slow = 1 + rng.uniform(0, 0.25) * field(rng, (6, 6), rng.uniform(2, 6))
        shown *= cv2.resize(slow, levels.shape[::-1], interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.35:
        cells = [int(side / log_uniform(rng, 1, 2.5)) for side in levels.shape]
        grain = 1 + rng.standard_normal(cells, np.float32) * (
            gamma * rng.uniform(0.02, 0.1 if is_real else 0.2)
        )
        shown *= cv2.resize(grain, levels.shape[::-1])
    return np.asarray(np.clip(shown + 0.5, 0, 255), np.uint8)


def _paste(rng: Random, piece: Scene, tile: Scene) -> None:
    """Multiply a real seabed's texture into a simulated crop."""
    levels = tile.levels.copy()
    for x0, y0, x1, y1 in np.clip(tile.boxes + np.array([-25, -6, 25, 6]), 0, None).astype(int).tolist():
        levels[y0:y1, x0:x1] = 0
    texture: Array = levels.astype(np.float32)
    local = cv2.blur(texture, (15, 15))
    texture = np.where(cv2.erode(levels, np.ones((15, 15))) > 0, texture / np.maximum(local, 1), 1)
    texture = cv2.copyMakeBorder(texture, CROP, CROP, CROP, CROP, cv2.BORDER_REFLECT)
    top, left = rng.integers(0, CROP, 2)
    rows, columns = piece.levels.shape
    piece.levels = np.minimum(piece.levels * texture[top : top + rows, left : left + columns], 255).astype(
        np.uint8
    )


@dataclass
class Crops:
    """From the simulator, with a share from real pictures."""

    real: list[Scene]
    with_objects: bool = True
    critic: Callable[[Scene], Array] | None = None
    """Gives the hard spots of a scene, which are then shown more often and for longer."""

    def windows(self, rng: Random) -> Iterator[Scene]:
        pools = {full: deque[Scene](maxlen=_POOL_SCENES) for full in (self.with_objects, False)}
        real, hard = self.real, deque[tuple[Scene, Array]](maxlen=_HARD_SCENES)
        views = [view for scene in real for view in (scene, scene.shrunk(4))]
        hard_real = [(view, spots) for view in views if self.critic and len(spots := self.critic(view))]

        def piece(rows: int, with_object: bool) -> Scene:
            if real and rng.random() < (_REAL_SHARE if with_object else _REAL_SHARE / 4):
                if hard_real and rng.random() < _HARD_SHARE:
                    scene, spots = hard_real[rng.integers(len(hard_real))]
                    return cut(rng, scene, rows, True, is_real=True, spots=spots)
                scene = real[rng.integers(len(real))]
                return cut(
                    rng, scene.shrunk(4) if rng.random() < 0.1 else scene, rows, with_object, is_real=True
                )
            if rng.random() < _HARD_SHARE * min(len(hard) / _POOL_SCENES, 1):
                scene, spots = hard[rng.integers(len(hard))]
                return cut(rng, scene, rows, True, spots=spots)
            pool = pools[with_object]
            crop = cut(rng, pool[rng.integers(len(pool))], rows, with_object)
            if real and rng.random() < 0.15:
                _paste(rng, crop, real[rng.integers(len(real))])
            return crop

        while True:
            for full, scenes in pools.items():
                for scene in simulated_scenes(rng, full):
                    scenes.append(scene)
                    if self.critic and len(spots := self.critic(scene)):
                        hard.append((scene, spots))
            for index in range(2 * _CROPS_A_SURVEY):
                with_object = self.with_objects and index % 2 == 0
                if rng.random() < 0.7:
                    yield piece(CROP, with_object)
                    continue
                seam = int(rng.integers(48, CROP - 48))  # as between port and starboard
                top, bottom = piece(seam, with_object), piece(CROP - seam, with_object)
                down = np.array([0, seam, 0, seam])
                yield Scene(
                    np.vstack([top.levels, bottom.levels]),
                    np.vstack([top.boxes, bottom.boxes + down]),
                    np.vstack([top.unsure, bottom.unsure + down]),
                    np.concatenate([top.classes, bottom.classes]),
                )


def own_crops(scenes: list[Scene], simulated: Crops, rng: Random) -> Iterator[Scene]:
    """Mostly from a user's pictures, at the scales at which the instrument will see their objects."""
    full, others = [scene for scene in scenes if len(scene.boxes)] or scenes, simulated.windows(rng)
    while True:
        for pool in (full, full, scenes):
            scene = pool[rng.integers(len(pool))]
            longest = (scene.boxes[:, 2:] - scene.boxes[:, :2]).max(initial=0)
            if rng.random() < np.interp(
                longest, (_COARSE_BOX / 2, _COARSE_BOX, _LARGEST_BOX), (0.1, 0.4, 0.8)
            ):
                scene = scene.shrunk(min(rng.uniform(2.5, 5), *scene.levels.shape))
            yield cut(rng, scene, CROP, pool is full, is_real=True)
        yield next(others)


def samples(crops: Callable[[Random], Iterator[Scene]], anchors: Array, rng: Random) -> Iterator[Sample]:
    for crop in crops(rng):
        yield crop.levels[:, :, None], yolo.encode(crop.boxes, crop.classes, crop.unsure, anchors, CROP, CROP)
