"""The sonar's altitude, from the first return and from the log."""

from __future__ import annotations

import math

import numpy as np

from edge._sonar import GROUP_PINGS, BottomPath
from edge.instruments.sonar.blocks import CELL_M, Block
from edge.records import Array

_BLANK_CELLS = 3  # the transmit pulse
_AGREE_M = 0.2
_HOLD_PINGS = 64


class BottomTracker:
    def __init__(self) -> None:
        self._path = BottomPath()
        self._held_m = math.nan
        self._held_at = 0

    def altitudes(self, block: Block) -> Array:
        """Return metres for each ping, NaN where neither the echoes nor the log tell."""
        logged = np.array([ping.altitude_m or math.nan for ping in block.pings])
        logged[~(logged > 0)] = math.nan
        if block.pings[0].in_ground_range:
            return logged
        heard = self._from_echoes(block)
        # Where the two agree, the altimeter is the finer instrument.
        altitudes = np.where(np.isnan(heard) | (abs(heard - logged) <= _AGREE_M), logged, heard)
        for index, altitude in enumerate(altitudes.tolist()):
            ping = block.first_ping + index
            if not math.isnan(altitude):
                self._held_m, self._held_at = altitude, ping
            elif ping - self._held_at <= _HOLD_PINGS:
                altitudes[index] = self._held_m
        return altitudes

    def _from_echoes(self, block: Block) -> Array:
        first = math.ceil(block.pings[0].start_range_m / CELL_M) + _BLANK_CELLS
        cells = self._path.follow(block.cells, first)
        groups = (np.arange(len(block.pings)) + 0.5) / GROUP_PINGS - 0.5
        heard: Array = np.interp(groups, range(len(cells)), cells) * CELL_M
        return heard
