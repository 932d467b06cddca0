"""Cuts a line into pictures with its contacts boxed, at the scale at which the network reads pictures."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from edge.instruments.sonar.detector import Sighting
from edge.instruments.sonar.waterfall import PICTURE_PIXELS_A_CELL, SIDES, as_picture
from edge.records import Array, Image

SheetCallback = Callable[[str, Image, list[tuple[str, Array]]], None]
"""Takes a name, the picture, and each contact's label and two corners."""

_SHEET_ROWS = 640


class Sheets:
    def __init__(self, on_sheet: SheetCallback) -> None:
        self._on_sheet = on_sheet
        self._strips: list[Image] = []
        self._sightings: list[Sighting] = []
        self._top = self._count = 0

    def add_rows(self, strip: Image) -> None:
        self._strips.append(strip)

    def add_final(self, sightings: list[Sighting], settled_row: float) -> None:
        """No contact to come reaches above `settled_row`."""
        self._sightings += sightings
        while self._strips and self._top + _SHEET_ROWS <= settled_row:
            width = max(strip.shape[2] for strip in self._strips)
            rows = np.concatenate(
                [np.pad(s, ((0, 0), (0, 0), (0, width - s.shape[2]))) for s in self._strips]
            )
            sheet, rest = rows[:_SHEET_ROWS], rows[_SHEET_ROWS:]
            for side, name in enumerate(SIDES if len(sheet) else ()):
                marks = [
                    (seen.label, (seen.box.reshape(2, 2) - (0, self._top)) * PICTURE_PIXELS_A_CELL)
                    for seen in self._sightings
                    if seen.side == side and seen.box[1] < self._top + len(sheet)
                ]
                self._on_sheet(f"{name}{self._count:04d}", as_picture(sheet[:, side]), marks)
            self._top, self._count = self._top + _SHEET_ROWS, self._count + 1
            self._strips = [rest] if len(rest) else []
            self._sightings = [seen for seen in self._sightings if seen.box[3] > self._top]
