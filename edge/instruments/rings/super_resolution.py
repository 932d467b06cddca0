"""Enlarges pictures of ring targets with the paper's network."""

from __future__ import annotations

from itertools import product
from pathlib import Path

import cv2
import msgspec
import numpy as np

from edge.engine.model_folder import ModelFolder
from edge.errors import InputError, SettingError
from edge.records import Array
from edge.sources.pictures import MAX_PIXELS, as_grey8

_TILE = 384


class NetworkSettings(msgspec.Struct):
    scales: list[int]
    """One for each of the graph's outputs."""
    reach: int
    """How many pixels away the network still looks."""


class SuperResolution:
    """Stands in front of any detector: `SuperResolution(scale=2).upscale(image)`."""

    def __init__(
        self, scale: int = 2, model: str | Path | None = None, backend: str | None = None, threads: int = 1
    ) -> None:
        folder = ModelFolder.open("rings", model)
        self._settings = folder.settings(NetworkSettings)
        if scale not in self._settings.scales:
            raise SettingError(f"scale must be one of {self._settings.scales} for this model, not {scale!r}")
        self.scale = scale
        self.identity = folder.identity
        self._network = folder.network(backend, threads)

    def upscale(self, image: Array) -> Array:
        """Return the picture `scale` times as large, with its own type and channels."""
        height, width = as_grey8(image).shape
        if height * width * self.scale**2 > MAX_PIXELS:
            raise InputError(f"enlarged {self.scale} times, the image would pass {MAX_PIXELS:,} pixels")
        planes = np.atleast_3d(image).astype(np.float32)
        grey = planes[:, :, 0] if planes.shape[2] == 1 else cv2.cvtColor(planes[:, :, :3], cv2.COLOR_BGR2GRAY)
        white = 255 if image.dtype == np.uint8 else max(float(grey.max()), 1e-9)
        detail = self._detail(np.rint(grey * (255 / white)).clip(0, 255).astype(np.uint8))
        large: Array = np.atleast_3d(cv2.resize(planes, detail.shape[::-1], interpolation=cv2.INTER_CUBIC))
        large[:, :, :3] += white * detail[:, :, None]
        if image.dtype.kind == "f":
            large = large.clip(0, None)
        else:
            large = np.rint(large).clip(0, np.iinfo(image.dtype).max)
        return large.astype(image.dtype).reshape(detail.shape + image.shape[2:])

    __call__ = upscale

    def to_input(self, points: Array) -> Array:
        """Take pixel coordinates in the enlarged picture back to the picture that was given."""
        given: Array = (np.asarray(points) + 0.5) / self.scale - 0.5
        return given

    def _detail(self, grey: Array) -> Array:
        scale, reach = self.scale, self._settings.reach
        output = self._settings.scales.index(scale)
        detail = np.empty((grey.shape[0] * scale, grey.shape[1] * scale), np.float32)
        for top, left in product(*(range(0, side, _TILE) for side in grey.shape)):
            above, before = min(top, reach), min(left, reach)
            tile = grey[top - above : top + _TILE + reach, left - before : left + _TILE + reach]
            answer = self._network.run(np.ascontiguousarray(tile)[None, :, :, None])[output][0, 0]
            place = detail[top * scale : (top + _TILE) * scale, left * scale : (left + _TILE) * scale]
            place[:] = answer[above * scale :, before * scale :][: place.shape[0], : place.shape[1]]
        return detail
