import math

import cv2
import numpy as np
import pytest

from edge.instruments.sphere.bearing import Cone, outline_shape
from edge.vision.calibration import Camera

MATRIX = np.array([[600, 0, 325.0], [0, 620, 236], [0, 0, 1]])


def outline(camera, centre, radius):
    """The middle and the mean radius of a sphere's outline, from its projected horizon."""
    first, second = np.linalg.svd(centre[None])[2][1:]
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)[:, None]
    sin = radius / np.linalg.norm(centre)
    horizon = centre * (1 - sin**2) + radius * math.sqrt(1 - sin**2) * (
        first * np.cos(angles) + second * np.sin(angles)
    )
    middle, sides, _ = cv2.fitEllipse(camera.project(horizon).astype(np.float32))
    return *middle, math.sqrt(sides[0] * sides[1]) / 2


@pytest.mark.parametrize("barrel", [0, -0.2])
@pytest.mark.parametrize("centre", [(0, 0, 2), (0.12, -0.08, 0.3), (-1.2, 0.9, 3)])
def test_the_outline_gives_the_place(centre, barrel):
    camera = Camera(MATRIX, np.array([barrel, 0, 0.001, 0, 0]), (640, 480))
    x, y, radius = outline(camera, np.array(centre, float), 0.01905)
    cone = Cone.around(camera, x, y, outline_shape(camera, x, y) * radius)
    right, down, ahead = centre
    assert cone.range_m(38.1) == pytest.approx(math.hypot(*centre), rel=1e-3)
    assert cone.azimuth_deg == pytest.approx(math.degrees(math.atan2(right, ahead)), abs=0.02)
    assert cone.elevation_deg == pytest.approx(
        math.degrees(math.atan2(-down, math.hypot(right, ahead))), abs=0.02
    )
    assert cone.off_axis_deg == pytest.approx(
        math.degrees(math.atan2(math.hypot(right, down), ahead)), abs=0.02
    )
