"""Training samples: scenes as they are, four stitched into one, and close looks."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from edge.instruments.sphere.detector import CLOSE_DIAMETER, MAX_ZOOM, boxes_of
from edge.records import Array, Image
from edge_export import yolo
from edge_export.feeding import Sample
from edge_export.noise import Random, log_uniform
from edge_export.photos import blurred
from edge_export.sphere.scenes import Scene, clutter, training_scene
from edge_export.sphere.sprites import one_of

CROP = 128
ANCHORS = np.repeat([[[7.0], [11], [17]], [[25], [35], [48]], [[64], [84], [110]]], 2, axis=2)
_SMALLEST, _LARGEST = 5.5, 128
"""Smaller spheres are not taught, and larger ones are left to the reduced picture."""
_SCENE = 160
_LEAST, _RECENT, _RECENT_OWN = 32, 2000, 8

_Shape = tuple[int, int]
_Look = Callable[[Random, Scene, _Shape], Scene]


@dataclass
class Crops:
    photos: Sequence[Image]
    stitching: bool = True
    own: Sequence[Callable[[], Scene]] = ()
    """Each reads one of the user's labelled pictures, which then make up half of the samples."""
    teaches_rendered: bool = True
    """False if rendered spheres are of no class that the user names."""
    fresh: float = 0.15
    """Scenes rendered for each sample. A GPU, whose renderers have cores of their own, takes more."""

    def samples(self, rng: Random) -> Iterator[Sample]:
        for scene in self.scenes(rng):
            radius = scene.spheres[:, 2]
            taught = 2 * radius < _LARGEST
            sure = taught & (2 * radius > _SMALLEST) & (scene.classes >= 0)
            # Only cells near a sphere's centre answer for it, so only they need excusing.
            boxes = boxes_of(scene.spheres * np.where(sure[:, None], 1, (1, 1, 0.4)))
            yield (
                scene.image,
                yolo.encode(boxes[sure], scene.classes[sure], boxes[taught & ~sure], ANCHORS, CROP, CROP),
            )

    def scenes(self, rng: Random) -> Iterator[Scene]:
        rendered: deque[Scene] = deque(maxlen=_RECENT)
        read: deque[Scene] = deque(maxlen=_RECENT_OWN)
        while True:
            kind, is_own = rng.random(), bool(self.own) and rng.random() < 0.5
            if is_own and (not read or rng.random() < 0.2):
                read.append(one_of(rng, self.own)())
            if not is_own and (len(rendered) < _LEAST or rng.random() < self.fresh):
                rendered.append(training_scene(rng, self.photos, _SCENE))
                if not self.teaches_rendered:
                    rendered[-1].classes[:] = -1
            recent = read if is_own else rendered
            if kind < 0.3:
                yield self._sheet(rng, recent, close_look, 2)
            elif kind < 0.5:
                yield self._sheet(rng, recent, _small_look, 3)
            elif kind < 0.65 and self.stitching:
                yield stitched(rng, [one_of(rng, recent) for _ in range(4)])
            elif is_own:
                yield _view(rng, one_of(rng, read), (CROP, CROP), log_uniform(rng, 0.25, 1.2), on_sphere=0.4)
            elif kind > 0.88:
                yield clutter(rng, self.photos, CROP)
            else:
                yield _cut(rng, one_of(rng, rendered), (CROP, CROP), rng.uniform(0, _SCENE, 2))

    def _sheet(self, rng: Random, scenes: Sequence[Scene], look: _Look, across: int) -> Scene:
        """Stitching puts several looks into one sample, which then teaches several times as much."""
        edges = np.linspace(0, CROP, (across if self.stitching else 1) + 1).astype(int)
        edges[1:-1] += rng.integers(-4, 5, len(edges) - 2)
        return _joined(edges.tolist(), edges.tolist(), lambda shape: look(rng, one_of(rng, scenes), shape))


def stitched(rng: Random, scenes: Sequence[Scene]) -> Scene:
    """The paper's augmentation: four pictures, each flipped, turned and scaled, padded with 0 and joined."""
    x, y = rng.integers(CROP // 3, CROP * 2 // 3, 2).tolist()
    left = iter(scenes)
    return _joined(
        [0, x, CROP],
        [0, y, CROP],
        lambda shape: _view(rng, next(left), shape, log_uniform(rng, 0.5, 1.3), 0.7),
    )


def _joined(columns: list[int], rows: list[int], part_of: Callable[[_Shape], Scene]) -> Scene:
    image, spheres, classes = np.empty((CROP, CROP, 3), np.uint8), [], []
    for (left, right), (top, bottom) in product(pairwise(columns), pairwise(rows)):
        part = part_of((bottom - top, right - left))
        image[top:bottom, left:right] = part.image
        spheres.append(part.spheres + np.array([left, top, 0]))
        classes.append(part.classes)
    return Scene(image, np.vstack(spheres), np.concatenate(classes), np.empty((0, 3)))


def close_look(rng: Random, scene: Scene, shape: _Shape) -> Scene:
    """At about the size at which the instrument looks again."""
    thing = _thing(rng, scene, 60)
    zoom = min(CLOSE_DIAMETER / (2 * thing[2]), MAX_ZOOM) * log_uniform(rng, 0.8, 1.2)
    return _warped(rng, scene, shape, zoom, thing[:2] + rng.uniform(-0.14, 0.14, 2) * min(shape) / zoom)


def _small_look(rng: Random, scene: Scene, shape: _Shape) -> Scene:
    return _cut(rng, scene, shape, _thing(rng, scene, 13)[:2] + rng.uniform(-0.2, 0.2, 2) * min(shape))


def _thing(rng: Random, scene: Scene, max_radius: float) -> Array:
    """A sphere, a decoy or a bit of background."""
    things = np.vstack([scene.spheres, scene.decoys, [*_anywhere(rng, scene), log_uniform(rng, 3, 12)]])
    fitting = things[things[:, 2] < max_radius]
    thing: Array = fitting[rng.integers(len(fitting))]
    return thing


def _anywhere(rng: Random, scene: Scene) -> Array:
    point: Array = rng.uniform(0.1, 0.9, 2) * scene.image.shape[1::-1]
    return point


def _view(rng: Random, scene: Scene, shape: _Shape, zoom: float, on_sphere: float) -> Scene:
    centre = _anywhere(rng, scene)
    if len(scene.spheres) and rng.random() < on_sphere:
        centre = rng.choice(scene.spheres)[:2] + rng.uniform(-0.3, 0.3, 2) * min(shape) / zoom
    return _warped(rng, scene, shape, zoom, centre)


def _warped(rng: Random, scene: Scene, shape: _Shape, zoom: float, centre: Array) -> Scene:
    angle = rng.uniform(0, 2 * math.pi) if rng.random() < 0.5 else rng.normal(0, 0.15)
    cos, sin, mirror = zoom * math.cos(angle), zoom * math.sin(angle), one_of(rng, (-1, 1))
    linear, size = np.array([[cos * mirror, -sin], [sin * mirror, cos]]), np.array(shape[::-1])
    if rng.random() < 0.25:  # A wide lens stretches what it sees aside.
        turn = rng.uniform(0, 2 * math.pi)
        cos, sin = rng.uniform(0, 0.1) * np.array([math.cos(turn), math.sin(turn)])
        linear = np.array([[1 + cos, sin], [sin, 1 - cos]]) @ linear
    shift = (size - 1) / 2 - linear @ centre
    source = blurred(scene.image, 0.3 / zoom) if zoom < 0.7 else scene.image
    image = cv2.warpAffine(source, np.column_stack([linear, shift]), shape[::-1])
    return _moved(scene, np.asarray(image, np.uint8), linear, shift, zoom)


def _cut(rng: Random, scene: Scene, shape: _Shape, centre: Array) -> Scene:
    """Flipped and recoloured, but with the camera's own pixels, which turning and scaling would smooth."""
    size, flips = np.array(shape[::-1]), rng.integers(2, size=2) * 2 - 1
    room = np.array(scene.image.shape[1::-1]) - size
    if room.min() < 0:
        return _warped(rng, scene, shape, 1, centre)
    corner = np.minimum(np.maximum(centre - size / 2, 0), room).astype(int)
    image = scene.image[corner[1] :, corner[0] :][: shape[0], : shape[1]][:: flips[1], :: flips[0]]
    gains = np.diag(np.exp(rng.normal(0, 0.04, 3) + rng.normal(0, 0.1)))
    shift = np.where(flips > 0, -corner, size - 1 + corner)
    return _moved(scene, np.asarray(cv2.transform(image, gains), np.uint8), np.diag(flips), shift, 1)


def _moved(scene: Scene, image: Image, linear: Array, shift: Array, zoom: float) -> Scene:
    """A sphere that the new edges cut through the middle gets the class -1, and is not taught."""
    centres, radii = scene.spheres[:, :2] @ linear.T + shift, scene.spheres[:, 2] * zoom
    inset = np.minimum(centres, np.array(image.shape[1::-1]) - 1 - centres).min(axis=1) / radii
    seen = inset > -0.6
    classes = np.where(inset > 0.2, scene.classes, -1)
    return Scene(image, np.column_stack([centres, radii])[seen], classes[seen], np.empty((0, 3)))
