"""Gives a line's seabed in ground range, with where on Earth its two edges lie."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

from edge.instruments.sonar.blocks import CELL_M
from edge.instruments.sonar.history import History, Trace
from edge.instruments.sonar.navigation import Navigator
from edge.instruments.sonar.waterfall import SIDES, Rows
from edge.records import Array, Image, Swath

SwathCallback = Callable[[Swath], None]

_ROWS_A_SWATH = 16
_MOST_CELLS = 32_000  # OpenCV's limit


class Swaths:
    def __init__(self, on_swath: SwathCallback) -> None:
        self._on_swath = on_swath
        self.rows = Rows()

    def give(self, end_row: float, history: History, navigator: Navigator) -> None:
        """Up to `end_row`. Where there is no position or no altitude, there is no swath."""
        top = self.rows.first
        cells = self.rows.take(end_row)[:, :, :_MOST_CELLS]
        if not len(cells):
            return
        pings = [history.ping_at(top + row) for row in range(len(cells) + 1)]
        traces = [history[min(int(ping), history.end - 1)] for ping in pings]
        levels = _in_ground_range(cells, traces[:-1])

        def edges(row: int) -> Array | None:
            if math.isnan(altitude_m := traces[row].altitude_m):
                return None
            reach_m = cells.shape[2] * CELL_M
            places = [navigator.locate(pings[row] - 0.5, side, reach_m, altitude_m) for side in SIDES]
            return np.array([(place.lon, place.lat) for place in places if place]) if all(places) else None

        cuts = [(row, edges(row)) for row in (*range(0, len(cells), _ROWS_A_SWATH), len(cells))]
        for (first, before), (stop, after) in pairwise(cuts):
            if before is not None and after is not None:
                self._on_swath(Swath(levels[first:stop], np.array([before, after])))


def _in_ground_range(cells: Image, traces: list[Trace]) -> Image:
    rows, _, width = cells.shape
    heights_m = [0 if trace.ping.in_ground_range else trace.altitude_m for trace in traces]
    heights, reaches = (np.array([heights_m, [t.ping.slant_range_m for t in traces]], np.float32) / CELL_M)[
        ..., None
    ]
    slants = np.sqrt(np.square(np.arange(0.5, width, dtype=np.float32)) + np.square(heights))
    across = np.where(slants < reaches, slants - 0.5, -9).astype(np.float32)
    along = np.arange(rows, dtype=np.float32)[:, None].repeat(width, 1)
    port, starboard = (
        cv2.remap(np.maximum(cells[:, side], 1), across, along, cv2.INTER_NEAREST)
        * np.array([[len(trace.echoes(side)) > 0] for trace in traces])
        for side in range(2)
    )
    return np.hstack([port[:, ::-1], starboard]).astype(np.uint8)
