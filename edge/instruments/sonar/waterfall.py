"""The waterfall in metres both ways, and the overlapping windows that the network reads."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from edge import _sonar
from edge.records import Array, Image

WINDOW_WIDTH = 608
SIDE_ROWS = 208
PICTURE_PIXELS_A_CELL = 2
SIDES: tuple[Literal["port", "starboard"], ...] = ("port", "starboard")
_PICTURE_SEABED = 40
_WIDTH_STEP = 32


@dataclass(frozen=True)
class Scale:
    factor: int
    """Cells a pixel."""
    overlap: int
    """In pixels. An object up to this size is whole in some window."""
    smallest: int
    """In pixels. Anything smaller is left to a finer scale."""

    @property
    def stride(self) -> int:
        """Cells from one window's top to the next."""
        return (SIDE_ROWS - self.overlap) * self.factor


FINE = Scale(factor=1, overlap=48, smallest=0)
COARSE = Scale(factor=4, overlap=80, smallest=9)


@dataclass
class Window:
    pixels: Image
    """Port above starboard, range growing to the right."""
    scale: Scale
    top: int
    left: int
    open_edges: tuple[bool, bool, bool, bool]
    """Whether another window lies beyond the left, top, right and bottom edge."""


class Waterfall:
    """Takes rows of grey levels, gives each window once it is full, and forgets the rest."""

    def __init__(self) -> None:
        self.rows = 0
        self._strips: list[Image] = []
        self._first_row = 0
        self._tops = {FINE: 0, COARSE: 0}

    @property
    def settled_rows(self) -> int:
        """No window to come holds a row before this one."""
        return min(self._tops.values())

    @property
    def fine_windows(self) -> int:
        """How many have been given along track."""
        return self._tops[FINE] // FINE.stride

    def append(self, strip: Image) -> list[Window]:
        """Add [row][port, starboard][cell]."""
        self._strips.append(strip)
        self.rows += len(strip)
        windows: list[Window] = []
        for scale in self._tops:
            while self._tops[scale] + SIDE_ROWS * scale.factor < self.rows:
                windows += self._across(scale, more_below=True)
        while self._first_row + len(self._strips[0]) < self.settled_rows:
            self._first_row += len(self._strips.pop(0))
        return windows

    def finish(self) -> list[Window]:
        if not self.rows:
            return []
        return [window for scale in self._tops for window in self._across(scale, more_below=False)]

    def _across(self, scale: Scale, more_below: bool) -> Iterator[Window]:
        top = self._tops[scale]
        self._tops[scale] += scale.stride
        reach = math.ceil(self._widest(top, top + SIDE_ROWS * scale.factor) / scale.factor)
        for left in range(0, max(reach - scale.overlap, 1), WINDOW_WIDTH - scale.overlap):
            # Columns beyond the sonar's range are not worth running.
            width = min(WINDOW_WIDTH, math.ceil((reach - left) / _WIDTH_STEP) * _WIDTH_STEP)
            pixels = _sonar.stitch_window(
                self._strips, self._first_row, top, left * scale.factor, scale.factor, SIDE_ROWS, width
            )
            edges = (left > 0, top > 0, left + width < reach, more_below)
            yield Window(pixels, scale, top, left * scale.factor, edges)

    def _widest(self, top: int, bottom: int) -> int:
        widest, row = 1, self._first_row
        for strip in self._strips:
            if row < bottom and row + len(strip) > top:
                widest = max(widest, strip.shape[2])
            row += len(strip)
        return widest


class Rows:
    """Holds rows of [port, starboard][cell] until they are taken."""

    def __init__(self) -> None:
        self.first = 0
        self._strips: list[Image] = []

    def append(self, strip: Image) -> None:
        self._strips.append(strip)

    def take(self, end_row: float) -> Image:
        taken: list[Image] = []
        while self._strips and (wanted := end_row - self.first) > 0:
            strip = self._strips.pop(0)
            if len(strip) > wanted:
                self._strips.insert(0, strip[int(wanted) :])
                strip = strip[: int(wanted)]
            taken.append(strip)
            self.first += len(strip)
        width = max((strip.shape[2] for strip in taken), default=1)
        padded = [np.pad(strip, ((0, 0), (0, 0), (0, width - strip.shape[2]))) for strip in taken]
        return np.concatenate([np.zeros((0, 2, width), np.uint8), *padded])


class TrackResampler:
    """Turns pings, however far apart, into rows one cell apart."""

    def __init__(self) -> None:
        self._pings: Array = np.zeros((0, 2, 1), np.float32)
        self._edges: Array = np.zeros(1)

    def push(self, ratios: Array, steps_in_cells: Array) -> Image:
        width = ratios.shape[2]
        carried = np.zeros((len(self._pings), 2, width), np.float32)
        carried[:, :, : self._pings.shape[2]] = self._pings[:, :, :width]
        pings = np.concatenate([carried, ratios])
        edges = np.concatenate([self._edges, self._edges[-1] + np.cumsum(steps_in_cells)])
        rows = int(edges[-1])
        unfinished = int(np.searchsorted(edges, rows, "right")) - 1
        self._pings, self._edges = pings[unfinished:], edges[unfinished:] - rows
        return _sonar.rebin_track(pings, edges, rows)


def picture_levels(grey: Image) -> Image:
    """Bring a waterfall picture to the size and grey levels of a recording's cells."""
    height, width = (math.ceil(side / PICTURE_PIXELS_A_CELL) for side in grey.shape)
    small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    counts = cv2.calcHist([small], [0], None, [256], [0, 256]).ravel().astype(np.float64)
    # Black margins, the water column and shadows are not seabed.
    counts[: int(0.3 * (counts @ np.arange(256)) / small.size) + 1] = 0
    seabed = max(int(np.searchsorted(np.cumsum(counts), counts.sum() / 2)), 1)
    levels = np.minimum(_sonar.SEABED_LEVEL * np.sqrt(np.arange(256) / seabed) + 0.5, 255)
    return np.asarray(cv2.LUT(small, levels.astype(np.uint8)), np.uint8)


def as_picture(levels: Image) -> Image:
    """The picture that `picture_levels` turns into these cells."""
    echoes = _PICTURE_SEABED * np.square(levels / _sonar.SEABED_LEVEL)
    grey: Image = np.minimum(echoes + 0.5, 255).astype(np.uint8)
    return grey.repeat(PICTURE_PIXELS_A_CELL, 0).repeat(PICTURE_PIXELS_A_CELL, 1)
