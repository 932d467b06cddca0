"""Between a photo's pixels and those of a camera without distortion."""

from __future__ import annotations

import numpy as np

from edge.records import Array, Frame
from edge.vision.calibration import Camera


class Lens:
    """Without a calibration it changes nothing."""

    def __init__(self, camera: Camera | None, frame: Frame) -> None:
        height, width = frame.image.shape[:2]
        self._camera = camera and camera.as_shown(frame.orientation, width, height)
        self.focal_px = float(self._camera.matrix[0, 0]) if self._camera else None
        self.centre = self._camera.matrix[:2, 2] if self._camera else (np.array([width, height]) - 1) / 2

    def ideal(self, pixels: Array) -> Array:
        if self._camera is None:
            return pixels
        ideal: Array = self._camera.rays(pixels) * self.focal_px + self.centre
        return ideal.reshape(pixels.shape)

    def real(self, ideal: Array) -> Array:
        if self._camera is None:
            return ideal
        rays = (ideal.reshape(-1, 2) - self.centre) / self.focal_px
        return self._camera.project(np.column_stack([rays, np.ones(len(rays))])).reshape(ideal.shape)
