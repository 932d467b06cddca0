"""Where the simulator put things in an instrument's sample."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

_SUFFIX = ".truth.json"


class Truth(msgspec.Struct):
    points: list[tuple[float, float]]
    tolerance_px: float
    leeway: float = 0.2
    """The share of the points that may be missed. As many findings, or two, may be extra."""

    @classmethod
    def of(cls, sample: Path) -> Truth:
        return msgspec.json.decode(sample.with_suffix(_SUFFIX).read_bytes(), type=cls)

    def write_beside(self, sample: Path) -> None:
        sample.with_suffix(_SUFFIX).write_bytes(msgspec.json.encode(self) + b"\n")

    def judge(self, seen: Sequence[tuple[float, float]]) -> tuple[bool, str]:
        offsets = np.reshape(self.points, (-1, 1, 2)) - np.reshape(seen, (1, -1, 2))
        found = min(int((np.linalg.norm(offsets, axis=2) <= self.tolerance_px).any(axis=1).sum()), len(seen))
        known, extra = len(self.points), len(seen) - found
        passed = known - found <= self.leeway * known and extra <= max(2, self.leeway * known)
        return passed, f"{found} of {known} found within {self.tolerance_px:g} px, and {extra} more"
