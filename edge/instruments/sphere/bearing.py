"""Where a sphere is, from its outline in a calibrated camera."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from edge.records import Array
from edge.vision.calibration import Camera

_ANGLES = np.arange(8) * math.pi / 4
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_NUDGE = 1e-4


@dataclass
class Cone:
    """The rays that graze a sphere. Its axis meets the centre, which the outline's middle need not."""

    axis: tuple[float, float, float]
    """A unit vector: x to the right, y down, z along the optical axis."""
    half_angle: float

    @classmethod
    def around(cls, camera: Camera, x: float, y: float, axes: Array) -> Cone:
        """Through the ellipse that `axes` makes of a unit circle at this pixel."""
        rays = np.column_stack([camera.rays((x, y) + _CIRCLE @ axes.T), np.ones(len(_CIRCLE))])
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        normal = np.linalg.lstsq(rays, np.ones(len(rays)), rcond=None)[0].tolist()
        secant = math.hypot(*normal)
        return cls((normal[0] / secant, normal[1] / secant, normal[2] / secant), math.acos(1 / secant))

    @property
    def azimuth_deg(self) -> float:
        return math.degrees(math.atan2(self.axis[0], self.axis[2]))

    @property
    def elevation_deg(self) -> float:
        return -math.degrees(math.asin(self.axis[1]))

    @property
    def off_axis_deg(self) -> float:
        return math.degrees(math.atan2(math.hypot(*self.axis[:2]), self.axis[2]))

    def range_m(self, diameter_mm: float) -> float:
        return diameter_mm / 2000 / math.sin(self.half_angle)


def outline_shape(camera: Camera, x: float, y: float) -> Array:
    """The matrix of determinant 1 that takes a circle to the outline of a sphere at this pixel."""
    u, v = camera.rays(np.array([x, y]))[0].tolist()
    length = math.hypot(u, v, 1)
    sideways = np.array([1, 0, -u]) / math.hypot(1, u)
    downward = np.array([-u * v, 1 + u * u, -v]) / (math.hypot(1, u) * length)
    pixels = camera.project((u, v, 1) + np.array([(0, 0, 0), sideways, downward]) * _NUDGE)
    slopes = (pixels[1:] - pixels[0]).T
    square = slopes @ slopes.T / abs(np.linalg.det(slopes))
    root: Array = (square + np.eye(2)) / math.sqrt(square.trace() + 2)
    return root
