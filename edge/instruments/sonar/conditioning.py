"""Range gain, stripes and holes: makes plain seabed read 1 at every range."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from edge import _sonar
from edge.instruments.sonar.blocks import BLOCK_PINGS, CELL_M, Block, same_range, span_in_cells
from edge.instruments.sonar.bottom import BottomTracker
from edge.records import Array, Image, Ping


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

    def display_rows(self) -> list[tuple[Image, Image]]:
        """Each ping's port and starboard in grey levels, at the samples' own spacing."""
        gains = self.gain * np.where(self.stripes > 0, self.stripes, 1)[:, :, None]
        return [
            (
                _sonar.level_samples(ping.port, *span_in_cells(ping), gain[0]),
                _sonar.level_samples(ping.starboard, *span_in_cells(ping), gain[1]),
            )
            for ping, gain in zip(self.block.pings, gains, strict=True)
        ]


class Conditioner:
    """Takes pings and gives them back cleaned, a few blocks later."""

    def __init__(self) -> None:
        self._tracker = BottomTracker()
        self._pings: list[Ping] = []
        self._count = 0
        self._gain = _sonar.RangeGain()
        self._waiting: deque[tuple[Block, Array, Array]] = deque()

    def push(self, ping: Ping) -> list[CleanBlock]:
        if self._pings and not same_range(ping.slant_range_m, self._pings[0].slant_range_m):
            self._close_block()
        self._pings.append(ping)
        if len(self._pings) == BLOCK_PINGS:
            self._close_block()
        return [self._clean_next()] if len(self._waiting) > _sonar.BLOCKS_AHEAD else []

    def flush(self) -> list[CleanBlock]:
        if self._pings:
            self._close_block()
        return [self._clean_next() for _ in range(len(self._waiting))]

    def _close_block(self) -> None:
        block = Block.of(self._count, self._pings)
        self._count += len(self._pings)
        self._pings = []
        altitudes = self._tracker.altitudes(block)
        bottoms = (altitudes / CELL_M * (not block.pings[0].in_ground_range)).astype(np.float32)
        self._gain.learn(block.cells, bottoms)
        self._waiting.append((block, altitudes, bottoms))

    def _clean_next(self) -> CleanBlock:
        block, altitudes, bottoms = self._waiting.popleft()
        gain = self._gain.next(block.cells, bottoms)
        ratios = block.cells * gain
        return CleanBlock(block, altitudes, gain, _sonar.mend(ratios), ratios)
