"""Cuts a line into pictures with its contacts boxed, at the scale at which the network reads pictures."""

from __future__ import annotations

from collections.abc import Callable

from edge.instruments.sonar.detector import Sighting
from edge.instruments.sonar.waterfall import PICTURE_PIXELS_A_CELL, SIDES, Rows, as_picture
from edge.records import Array, Image

SheetCallback = Callable[[str, Image, list[tuple[str, Array]]], None]
"""Takes a name, the picture, and each contact's label and two corners."""

_SHEET_ROWS = 640


class Sheets:
    def __init__(self, on_sheet: SheetCallback) -> None:
        self._on_sheet = on_sheet
        self._sightings: list[Sighting] = []
        self.rows = Rows()

    def add_final(self, sightings: list[Sighting], settled_row: float) -> None:
        """No contact to come reaches above `settled_row`."""
        self._sightings += sightings
        while (top := self.rows.first) + _SHEET_ROWS <= settled_row:
            if not len(sheet := self.rows.take(top + _SHEET_ROWS)):
                return
            for side, name in enumerate(SIDES):
                marks = [
                    (seen.label, (seen.box.reshape(2, 2) - (0, top)) * PICTURE_PIXELS_A_CELL)
                    for seen in self._sightings
                    if seen.side == side
                ]
                self._on_sheet(f"{name}{top // _SHEET_ROWS:04d}", as_picture(sheet[:, side]), marks)
            self._sightings = [seen for seen in self._sightings if seen.box[3] > self.rows.first]
