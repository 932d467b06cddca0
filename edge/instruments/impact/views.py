"""What the network is shown: a window of the picture, and how it has changed since an earlier frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from edge.instruments.impact.extents import grown, size_of
from edge.records import Array, Box, Finding, Image

SIDE = 256
NO_EARLIER_FRAME = 0
"""The level of the fourth channel in a still."""

# Steep near zero, where faint smoke lies. The darkest change stays well clear of NO_EARLIER_FRAME.
_CHANGE_LEVELS = np.rint(152 + 103 * np.arcsinh(np.arange(-128, 128) / 3) / np.arcsinh(128 / 3)).astype("u1")


class Settings(msgspec.Struct):
    """What a model's card holds besides its graph."""

    min_score: float
    min_flame_score: float = 0.0
    """In a still, where the sun is hard to tell from a flash. The user's least score replaces it."""

    def accepts(self, found: Finding) -> bool:
        """In a still."""
        return found.score >= max(self.min_score, self.min_flame_score if found.label == "flame" else 0)


class Window(NamedTuple):
    """Whole pixels of a picture."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def around(cls, box: Box, shape: tuple[int, ...], room: float = 2.2) -> Window:
        """A square `room` times as large as the box. It is moved, and then cut, to fit the picture."""
        x0, y0, x1, y1 = box
        side = max(round(size_of(box) * room), SIDE)
        width, height = min(side, shape[1]), min(side, shape[0])
        left = min(max(round((x0 + x1 + 1 - width) / 2), 0), shape[1] - width)
        top = min(max(round((y0 + y1 + 1 - height) / 2), 0), shape[0] - height)
        return cls(left, top, width, height)

    @classmethod
    def on(cls, box: Box, shape: tuple[int, ...]) -> Window:
        """The pixels of the box that lie in the picture, and at least one."""
        x0, y0, x1, y1 = (
            min(max(round(edge), 0), shape[1 - index % 2] - 1) for index, edge in enumerate(box)
        )
        return cls(x0, y0, x1 - x0 + 1, y1 - y0 + 1)

    @property
    def box(self) -> Box:
        return self.left, self.top, self.left + self.width - 1, self.top + self.height - 1

    @property
    def side(self) -> int:
        return max(self.width, self.height)

    @property
    def pixels(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.height, self.left : self.left + self.width]

    def inside(self, shape: tuple[int, ...], share: float) -> Box:
        """Its box, less this share at each edge that is not the picture's."""
        x0, y0, x1, y1 = self.box
        left, top, right, bottom = grown(self.box, -share * self.side)
        return (
            left if x0 else -1,
            top if y0 else -1,
            right if x1 < shape[1] - 1 else shape[1],
            bottom if y1 < shape[0] - 1 else shape[0],
        )

    def tiles(self, side: int) -> list[Window]:
        """Windows of at most this side that cover it, and overlap by an eighth or more."""
        width, height = min(side, self.width), min(side, self.height)
        lefts, tops = (
            np.linspace(0, spare, math.ceil(spare / (side * 7 / 8)) + 1).round().astype(int).tolist()
            for spare in (self.width - width, self.height - height)
        )
        return [Window(self.left + left, self.top + top, width, height) for top in tops for left in lefts]


def network_input(view: Image, earlier: Image | None) -> Image:
    """BGR, then the change in brightness that a change of exposure does not explain."""
    pixels: Array = cv2.cvtColor(view, cv2.COLOR_BGR2BGRA)
    if earlier is None:
        pixels[:, :, 3] = NO_EARLIER_FRAME
    else:
        now, before = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (view, earlier))
        change = cv2.addWeighted(now, 1, before, -exposure_ratio(now, before), 128)
        pixels[:, :, 3] = cv2.LUT(change, _CHANGE_LEVELS)
    return pixels


def exposure_ratio(now: Array, before: Array) -> float:
    """A median, so that the plume itself has no say."""
    step = max(len(now) // 20, 1)
    ratios = ((now[::step, ::step] + np.float32(1)) / (before[::step, ::step] + np.float32(1))).ravel()
    return float(np.partition(ratios, len(ratios) // 2)[len(ratios) // 2])


def as_view(pixels: Image) -> Image:
    """Stretch grey or BGR pixels to the network's square."""
    view: Array = pixels
    if max(pixels.shape[:2]) > 1.4 * SIDE:  # Halving is the only averaging that OpenCV does quickly.
        view = cv2.resize(view, (2 * SIDE, 2 * SIDE), interpolation=cv2.INTER_LINEAR)
    view = cv2.resize(view, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)
    return view if view.ndim == 3 else cv2.cvtColor(view, cv2.COLOR_GRAY2BGR)  # type: ignore[return-value]


def strongest(channels: Array) -> Array:
    if channels.ndim == 2:
        return channels
    blue, green, red = cv2.split(channels)
    return cv2.max(cv2.max(blue, green), red)
