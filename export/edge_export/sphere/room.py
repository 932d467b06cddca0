"""The room that polished things mirror: walls from a photo, a ceiling, lamps, the camera and its flash."""

from __future__ import annotations

import math

import cv2
import numpy as np

from edge.records import Array, Image
from edge_export.noise import Random, log_uniform
from edge_export.photos import random_view
from edge_export.sphere.sprites import Grid, direction, grid_for, mixed, paint, tinted

_PANORAMA = (96, 192)
_SHIFT = 4


def to_light(photo: Image) -> Array:
    return cv2.multiply(photo, photo, scale=1 / 255**2, dtype=cv2.CV_32F)


class Room:
    """Held as the picture of a mirror ball, so that a surface's normal is its place in that picture."""

    def __init__(self, rng: Random, photo: Image, desk_level: float, radius_px: float) -> None:
        roll = rng.normal(-math.pi / 2, 0.3) if rng.random() < 0.6 else rng.uniform(0, 2 * math.pi)
        self.up = direction(rng.uniform(0, 1.35), roll)
        """The desk's normal."""
        self.light = self.up + rng.normal(0, 0.35, 3)
        self.light /= np.linalg.norm(self.light)
        self.flash = log_uniform(rng, 4, 60) if rng.random() < 0.25 else 0.0
        # A camera exposes for the desk, so the room looks bright over a dark one.
        self.level = min(log_uniform(rng, 0.07, 0.55) * (desk_level + 0.03) ** -0.35, 1.1)
        self._grid = grid_for(min(max(radius_px, 25), 80))
        self._ball = self._walls(rng, photo)
        self._add_observer(rng)
        self._add_lamps(rng)

    def mirrored(self, grid: Grid, roughness: float = 0.0) -> Array:
        """What a sphere on this grid mirrors."""
        ball = self._ball
        if roughness * self._grid.unit > 0.5:
            width = 2 * round(roughness * self._grid.unit * 1.2) + 1
            ball = cv2.blur(cv2.blur(ball, (width, width)), (width, width))
        if grid is self._grid:
            return ball
        zoom = self._grid.unit / grid.unit
        if zoom > 1.4:
            ball = cv2.GaussianBlur(ball, (0, 0), 0.4 * zoom)
        return self._at(ball, grid.x, grid.y)

    def seen_in(self, normal_x: Array, normal_y: Array, roughness: float) -> Array:
        """What a surface with these normals mirrors."""
        return self._at(self.mirrored(self._grid, roughness), normal_x, normal_y)

    def _at(self, ball: Array, x: Array, y: Array) -> Array:
        middle, unit = (len(ball) - 1) / 2, self._grid.unit
        return cv2.remap(
            ball, x * unit + middle, y * unit + middle, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )

    def _walls(self, rng: Random, photo: Image) -> Array:
        grid = self._grid
        panorama = to_light(random_view(rng, photo, _PANORAMA, rng.uniform(0.15, 0.4), 10))
        panorama *= self.level * rng.uniform(0.5, 1.2) / (float(np.mean(cv2.mean(panorama)[:3])) + 0.02)
        across = np.cross(self.up, rng.normal(size=3))
        across /= np.linalg.norm(across)
        height, east, north = (
            2 * grid.z * grid.along(axis) - float(axis[2])
            for axis in (self.up, across, np.cross(self.up, across))
        )
        columns = cv2.phase(east, north) * ((_PANORAMA[1] - 1) / (2 * math.pi))
        rows = (0.7 - 0.7 * height) * _PANORAMA[0]
        walls = cv2.remap(panorama, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        plain = np.clip((height - rng.uniform(-0.3, 0.8)) * rng.uniform(2, 12), rng.uniform(0, 0.7), 1)
        glow = np.exp((grid.along(self.light) - 1) * rng.uniform(0, 5)) * self.level * rng.uniform(0.5, 1.6)
        return mixed(walls, tinted(glow, paint(rng, 0.8, 1, 0.03)), plain * rng.uniform(0.5, 1))

    def _add_observer(self, rng: Random) -> None:
        """Whoever or whatever holds the camera stands in the middle of every reflection."""
        if rng.random() < 0.25:
            return
        towards = direction(rng.uniform(0, 0.9), rng.uniform(0, 2 * math.pi))
        for _ in range(rng.integers(1, 5)):
            skin = np.array([0.4, 0.55, 1]) * rng.uniform(0.2, 1.2)
            colour = (skin if rng.random() < 0.35 else paint(rng, 0.01, 0.4, 0.2)) * self.level
            outline = self._outline(rng, towards, rng.uniform(0.1, 0.6, 2), int(rng.choice([4, 10])))
            self._ball = mixed(self._ball, tinted(np.ones_like(outline), colour), outline)
            towards = towards + rng.normal(0, 0.35, 3) - 0.2 * self.up

    def _add_lamps(self, rng: Random) -> None:
        lamps: Array = np.zeros_like(self._grid.x)
        count = int(log_uniform(rng, 1.5, 10))
        length = log_uniform(rng, 0.05, 0.4)
        width = min(length, log_uniform(rng, 0.03, 0.2))
        power, corners = log_uniform(rng, 0.05, 0.7) / (length * width), int(rng.choice([4, 4, 10]))
        for index in range(count):
            towards = self.light + rng.normal(0, 0.15 if index == 0 else 0.65, 3)
            far = 1 if index < 2 else rng.uniform(0.4, 1)
            lamps += self._outline(rng, towards, np.array([length, width]) * far, corners) * power
        if rng.random() < 0.25:
            window = self.up * 0.4 + direction(rng.uniform(0.3, 2), rng.uniform(0, 2 * math.pi))
            lamps += self._outline(rng, window, rng.uniform(0.2, 0.6, 2), 4) * rng.uniform(0.7, 4)
        if self.flash:
            size = rng.uniform(0.06, 0.2)
            lamps += self._outline(rng, np.array([0, 0, 1.0]), np.full(2, size), 10) * self.flash
        # No polish is perfect, and no lens: each lamp has a halo.
        halo = cv2.GaussianBlur(lamps, (0, 0), self._grid.unit * rng.uniform(0.04, 0.16))
        self._ball += tinted(lamps + halo * log_uniform(rng, 0.02, 0.5), paint(rng, 0.9, 1, 0.02))

    def _outline(self, rng: Random, towards: Array, sides: Array, corners: int) -> Array:
        """Where on the ball a flat shape in that direction appears."""
        x, y, z = (towards / np.linalg.norm(towards)).tolist()
        flat, turn = math.hypot(x, y) + 1e-6, rng.uniform(0, math.pi)
        first, second = np.array([-y, x + 1e-6, 0]) / flat, np.array([-z * x, -z * y - 1e-6, flat**2]) / flat
        angles = (np.arange(corners) + 0.5) * (2 * math.pi / corners)
        shape = (sides[0] * np.cos(angles) + 1j * sides[1] * np.sin(angles)) * np.exp(1j * turn)
        rays = np.array([x, y, z]) + np.outer(shape.real, first) + np.outer(shape.imag, second)
        normals = rays / np.linalg.norm(rays, axis=1, keepdims=True) + (0, 0, 1)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        mask = np.zeros(self._grid.x.shape, np.uint8)
        if z > -0.6:
            points = (normals[:, :2] * self._grid.unit + (len(mask) - 1) / 2) * 2**_SHIFT
            cv2.fillPoly(mask, [points.astype(np.int32)], 255, cv2.LINE_8, _SHIFT)
        return cv2.GaussianBlur(mask.astype(np.float32) / 255, (3, 3), 0.5)
