"""A retroreflector that is carried behind a post and out again, past a ball that lies still."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from edge.records import Image
from edge_export.noise import Random
from edge_export.photos import noisy
from edge_export.sphere.backdrops import distances_across, draw_band, photo_backdrop
from edge_export.sphere.balls import draw_ball
from edge_export.sphere.decoys import draw_decoy
from edge_export.sphere.room import Room
from edge_export.sphere.scenes import BALL, SMR, Scene, photograph
from edge_export.sphere.sprites import one_of, paint


def clip(
    rng: Random, photos: Sequence[Image], frames: int, radius: float = 20, with_ball: bool = True
) -> Iterator[Scene]:
    """Each scene lists the spheres that are wholly in view. The post is 3 radii wide, at x = 320."""
    desk = photo_backdrop(rng, photos, (480, 640))
    room = Room(rng, one_of(rng, photos), float(desk.mean()), radius)
    decoys = np.array([[x, 400, rng.uniform(0.7, 1.4) * radius] for x in (80, 200, 440, 560)])
    for circle in decoys:
        draw_decoy(rng, desk, room, circle)
    ball = np.array([500.0, 80, radius])
    draw_ball(rng, desk if with_ball else desk.copy(), room, ball, has_opening=False)
    # The same draws in every frame keep the reflector, the post and the camera as they are.
    seed = int(rng.integers(1 << 32))
    for share in np.linspace(0, 1, frames):
        same, canvas = np.random.default_rng(seed), desk.copy()
        reflector = np.array([80 + 480 * share, 240 + 50 * math.sin(5 * share), radius])
        draw_ball(same, canvas, room, reflector, has_opening=True)
        draw_band(
            same, canvas, distances_across(canvas.shape, np.array([320, 0]), 0), 1.5 * radius, paint(same)
        )
        shown = np.array([abs(reflector[0] - 320) > 2.5 * radius, with_ball])
        image = noisy(rng, photograph(same, canvas, 2 * radius), 1.5)
        yield Scene(image, np.array([reflector, ball])[shown], np.array([SMR, BALL])[shown], decoys)
