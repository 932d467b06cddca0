"""Follows the first return from the seabed."""

from __future__ import annotations

import math

import numpy as np

from edge.instruments.sonar.blocks import CELL_M, Block, same_range
from edge.records import Array

_GROUP_PINGS = 4
_BLANK_CELLS = 3  # the transmit pulse
_EDGE_CELLS = 5
_SEABED_CELLS = 30
_MOVE_COST = 0.12  # for each cell that the bottom moves between groups
_JUMP_COST = 10.0
_CLEAR_SCORE = 0.3  # a step of 1.3 dB, which is all that a log-compressed recording may show
_AGREE_M = 0.2
_HOLD_PINGS = 64


class BottomTracker:
    """Finds the best continuous path through a score for "dark before, bright after"."""

    def __init__(self) -> None:
        self._totals: Array | None = None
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
        count = len(block.pings)
        first = math.ceil(block.pings[0].start_range_m / CELL_M) + _BLANK_CELLS
        sides = block.cells[:, block.cells.any(axis=(0, 2)), first:]
        if sides.shape[1] == 0 or sides.shape[2] < 4 * _EDGE_CELLS:
            return np.full(count, math.nan)
        starts = np.arange(0, count, _GROUP_PINGS)
        groups = np.stack([sides[start : start + _GROUP_PINGS].mean(axis=0) for start in starts])
        scores = _bottom_scores(groups)
        path = self._best_path(scores)
        along = scores[np.arange(len(path)), path]
        clear = np.minimum(along, np.sort(along)[(len(along) - 1) // 2]) > _CLEAR_SCORE
        metres = np.where(clear, (path + first) * CELL_M, math.nan)
        heard: Array = np.interp(np.arange(count), starts + (_GROUP_PINGS - 1) / 2, metres)
        return heard

    def _best_path(self, scores: Array) -> Array:
        width = scores.shape[1]
        ramp = np.arange(width) * _MOVE_COST
        totals = np.zeros(width)
        if self._totals is not None and same_range(len(self._totals), width):
            totals = np.interp(np.arange(width), np.arange(len(self._totals)), self._totals)
        history = []
        for row in scores:
            rising = np.maximum.accumulate(totals + ramp) - ramp
            falling = np.maximum.accumulate((totals - ramp)[::-1])[::-1] + ramp
            totals = np.maximum(np.maximum(rising, falling), -_JUMP_COST) + row
            totals -= totals.max()
            history.append(totals)
        self._totals = totals
        path = [int(totals.argmax())]
        for totals in history[-2::-1]:
            path.append(int((totals - np.minimum(abs(ramp - ramp[path[-1]]), _JUMP_COST)).argmax()))
        return np.array(path[::-1])


def _bottom_scores(groups: Array) -> Array:
    """Score each cell of [group][side][cell] as the first of the seabed."""
    width = groups.shape[2]
    floor = 0.02 * groups.mean(axis=2, keepdims=True) + 1e-20
    sums = np.zeros((*groups.shape[:2], width + 1), np.float32)
    np.cumsum(np.log(groups + floor), axis=2, out=sums[:, :, 1:])
    cell = np.arange(width)

    def mean_between(near: Array, far: Array) -> Array:
        near, far = np.maximum(near, 0), np.minimum(far, width)
        mean: Array = (sums.take(far, 2) - sums.take(near, 2)) / np.maximum(far - near, 1).astype(np.float32)
        return mean

    # Ringing and the surface give a sharp edge but nothing behind it; a shadow's end has seabed before it.
    sharp = mean_between(cell, cell + _EDGE_CELLS) - mean_between(cell - _EDGE_CELLS, cell)
    lasting = mean_between(cell, cell + _SEABED_CELLS) - mean_between(cell * 0, cell)
    sides = np.minimum(sharp, lasting) + 0.5 * (sharp + np.minimum(lasting, 1.0))
    # The seabed shows on both sides at once; a wreck or a shoal in the water column does not.
    scores: Array = (sides.min(axis=1) + sides.mean(axis=1)) / 2
    scores[:, :2] = scores[:, -_EDGE_CELLS:] = 0
    return scores
