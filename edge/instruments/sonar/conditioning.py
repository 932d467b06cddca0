"""Range gain, stripes and holes: makes plain seabed read 1 at every range."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from edge.instruments.sonar.blocks import BLOCK_PINGS, CELL_M, Block, same_range
from edge.instruments.sonar.bottom import BottomTracker
from edge.records import Array, Ping

_BINS = 40
_BLOCKS_AHEAD = 4
_BLOCKS_BEHIND = 20  # long enough that a wreck and its shadow are outvoted
_STRIPE_PINGS = 7
_DEAD_PING_RATIO = 2.0
_HOLE_CELLS = 9


@dataclass
class CleanBlock:
    block: Block
    altitudes_m: Array
    gain: Array
    """What each of the block's cells was multiplied by, against the loss with range."""
    stripes: Array
    """What each ping and side was multiplied by besides. 0 if it was replaced."""
    ratios: Array
    """Echo over seabed, shaped like the block's cells."""


@dataclass
class _Profile:
    """A block's log amplitude by side: one level, and the shape from the first return outwards."""

    width: int
    level: Array
    shape: Array


class Conditioner:
    """Takes pings and gives them back cleaned, a few blocks later."""

    def __init__(self) -> None:
        self._tracker = BottomTracker()
        self._pings: list[Ping] = []
        self._count = 0
        self._curves: Array | None = None
        self._waiting: deque[tuple[Block, Array, Array]] = deque()
        self._profiles: deque[_Profile] = deque(maxlen=_BLOCKS_BEHIND + _BLOCKS_AHEAD + 1)

    def push(self, ping: Ping) -> list[CleanBlock]:
        if self._pings and not same_range(ping.slant_range_m, self._pings[0].slant_range_m):
            self._close_block()
        self._pings.append(ping)
        if len(self._pings) == BLOCK_PINGS:
            self._close_block()
        return [self._clean_next() for _ in range(len(self._waiting) - _BLOCKS_AHEAD)]

    def flush(self) -> list[CleanBlock]:
        if self._pings:
            self._close_block()
        return [self._clean_next() for _ in range(len(self._waiting))]

    def _close_block(self) -> None:
        block = Block.of(self._count, self._pings)
        self._count += len(self._pings)
        self._pings = []
        altitudes = self._tracker.altitudes(block)
        places = _places(block, altitudes)
        self._profiles.append(_profile(block, places))
        self._waiting.append((block, altitudes, places))

    def _clean_next(self) -> CleanBlock:
        here = len(self._profiles) - len(self._waiting)
        block, altitudes, places = self._waiting.popleft()
        alike = {i: p for i, p in enumerate(self._profiles) if same_range(p.width, block.width)}
        shape = _median(np.array([p.shape for p in alike.values()]))
        level = _median(np.array([p.level for i, p in alike.items() if abs(i - here) <= _BLOCKS_AHEAD]))
        curves = np.exp(-shape - level[:, None]).astype(np.float32)
        # The water column takes the gain of seabed a little way out, so that it stays dark.
        columns = np.where(places < 0, np.float32(_BINS / 4), places - np.float32(0.5))
        # Fade from the last block's curves, or the blocks would show as bands.
        both = np.stack([curves if self._curves is None or len(alike) == 1 else self._curves, curves], axis=1)
        self._curves = curves
        fade = np.linspace(0, 1, len(columns) + 1, dtype=np.float32)[1:, None].repeat(block.width, axis=1)
        gain = np.stack(
            [
                cv2.remap(side, columns, fade, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                for side in both
            ],
            axis=1,
        )
        ratios = block.cells * gain
        stripes = np.stack([remove_stripes(ratios[:, side]) for side in range(2)], axis=1)
        for side in range(2):
            fill_holes(ratios[:, side])
        return CleanBlock(block, altitudes, gain, stripes, ratios)


def remove_stripes(ratios: Array) -> Array:
    """Bring each ping to the along-track median of its neighbours, in place, and return its factor.

    A median of every pixel would erase an object that two pings saw, so only a ping's overall level is
    filtered, and only a ping far from that level has its pixels replaced.
    """
    levels = np.minimum(ratios, 2).mean(axis=1)
    reach = _STRIPE_PINGS // 2
    around = np.arange(len(levels))[:, None] + np.arange(-reach, reach + 1)
    around = abs(around)
    around = np.clip(np.minimum(around, 2 * (len(levels) - 1) - around), 0, None)
    correction: Array = (np.sort(levels[around], axis=1)[:, reach] + 1e-6) / (levels + 1e-6)
    dead = (correction > _DEAD_PING_RATIO) | (correction < 1 / _DEAD_PING_RATIO)
    correction[dead] = 1
    ratios *= correction[:, None]
    if dead.any():
        ratios[dead] = np.sort(ratios[around[dead]], axis=1)[:, reach]
    correction[dead] = 0
    return correction


def fill_holes(ratios: Array) -> None:
    """Fill lost samples with the across-track mean, in place. A shadow is dark in the next ping too."""
    empty = ratios == 0
    if len(ratios) < 2 or not empty.any():
        return
    padded = np.pad(empty, ((1, 1), (0, 0)), "reflect")
    holes = empty & ~padded[:-2] & ~padded[2:]
    if holes.any():
        sums = cv2.blur(ratios, (_HOLE_CELLS, 1))
        counts = cv2.blur((~empty).astype(np.float32), (_HOLE_CELLS, 1))
        ratios[holes] = sums[holes] / np.maximum(counts[holes], 1 / _HOLE_CELLS)


def _places(block: Block, altitudes: Array) -> Array:
    """Each cell's place among the bins, which crowd towards the first return; negative above it."""
    bottom = np.zeros((len(altitudes), 1), np.float32)
    if not block.pings[0].in_ground_range:
        bottom[:, 0] = np.minimum(np.nan_to_num(altitudes) / CELL_M, 0.9 * block.width)
    share = (np.arange(block.width, dtype=np.float32) + 0.5 - bottom) / (block.width - bottom)
    places: Array = np.copysign(np.sqrt(abs(share)), share) * np.float32(_BINS)
    return places


def _profile(block: Block, places: Array) -> _Profile:
    bins = (np.maximum(places, -1) + 1).astype(np.intp).ravel()
    logs = np.full((2, _BINS), np.nan)
    for side in range(2):
        cells = block.cells[:, side].ravel()
        sums = np.bincount(bins, cells, _BINS + 1)[1 : _BINS + 1]
        counts = np.bincount(bins, cells > 0, _BINS + 1)[1 : _BINS + 1]
        heard = np.flatnonzero(counts)
        if len(heard):
            logs[side] = np.interp(np.arange(_BINS), heard, np.log(sums[heard] / counts[heard]))
    # Shadows fall outwards, so the near half tells the level best.
    level = np.sort(logs[:, : _BINS // 2], axis=1)[:, _BINS // 4]
    return _Profile(block.width, level, logs - level[:, None])


def _median(rows: Array) -> Array:
    """Median over the first axis without the NaNs of silent blocks; 0 if all are silent."""
    middle = np.isfinite(rows).sum(axis=0, keepdims=True) // 2
    median: Array = np.nan_to_num(np.take_along_axis(np.sort(rows, axis=0), middle, axis=0)[0])
    return median
