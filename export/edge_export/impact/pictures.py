"""Real labelled pictures, as the scenes take them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from edge.instruments.impact.views import Window
from edge.records import Array, Image
from edge.sources.pictures import as_bgr8
from edge_export.impact.loss import UNKNOWN
from edge_export.sets import Example

Kind = Literal["flame", "smoke"]

_LONGEST_SIDE = 640


@dataclass(frozen=True)
class Picture:
    image: Image
    mask: Array
    """Boolean."""
    kind: Kind

    @classmethod
    def views_of(cls, example: Example, kind: Kind | None = None) -> list[Picture]:
        """The whole picture and, if that has to be reduced, the plume's surroundings too."""
        image, mask = as_bgr8(example.picture()), example.mask()
        whole = cls(image, mask > 127, kind or _kind_of(example, image, mask))
        if max(mask.shape) <= _LONGEST_SIDE:
            return [whole]
        views = [Window(0, 0, *example.size), *([whole.surroundings(4)] if mask.any() else [])]
        return [
            cls(_reduced(image[view.pixels]), _reduced(mask[view.pixels]) > 127, whole.kind) for view in views
        ]

    def surroundings(self, room: float) -> Window:
        left, top, width, height = self._bounds
        return Window.around((left, top, left + width - 1, top + height - 1), self.mask.shape, room)

    @property
    def is_empty(self) -> bool:
        return not self._bounds[2]

    def below_plume(self) -> Image:
        _, top, _, height = self._bounds
        return self.image[top + height + 6 :]

    @cached_property
    def labels(self) -> Array:
        """Flame and smoke, as the loss takes them."""
        marked = self.mask.astype(np.uint8) * 255
        if self.kind == "smoke" or self.is_empty:
            return np.dstack([np.zeros_like(marked), marked])
        # A flame's smoke is not marked. It can be ruled out only below the fire, and on what is green.
        _, top, _, height = self._bounds
        blue, green, red = cv2.split(cv2.blur(self.image, (5, 5)).astype(np.int16))
        is_clear = (np.arange(len(marked)) > top + height)[:, None] | ((green > blue + 15) & (green > red))
        return np.dstack([marked, np.where(is_clear | self.mask, 0, UNKNOWN).astype(np.uint8)])

    @cached_property
    def _bounds(self) -> tuple[int, ...]:
        return tuple(cv2.boundingRect(self.mask.view(np.uint8)))


def _kind_of(example: Example, image: Image, mask: Image) -> Kind:
    """By its class names, or else by whether what is marked glows orange."""
    names = " ".join(example.labels).casefold()
    if re.search("smoke|dust", names):
        return "smoke"
    blue, _, red, _ = cv2.mean(image, mask)
    return "flame" if re.search("flame|fire|flash", names) or (red > 190 and red > blue + 50) else "smoke"


def _reduced(pixels: Array) -> Array:
    zoom = min(_LONGEST_SIDE / max(pixels.shape[:2]), 1)
    return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
