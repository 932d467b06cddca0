from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SEABED_LEVEL: float
SAME_RANGE: float
GROUP_PINGS: int
BLOCKS_AHEAD: int

# The headers in csrc/imaging/sonar explain these.
class BottomPath:
    def follow(self, cells: NDArray[np.float32], first: int, /) -> list[float]: ...

class RangeGain:
    def learn(self, cells: NDArray[np.float32], bottoms: NDArray[np.float32], /) -> None: ...
    def next(self, cells: NDArray[np.float32], bottoms: NDArray[np.float32], /) -> NDArray[np.float32]: ...

def mend(ratios: NDArray[np.float32]) -> NDArray[np.float32]:
    """Remove stripes and fill holes in place, and return the factor of each ping and side."""

def rebin_pings(
    traces: Sequence[tuple[NDArray[np.float32], float, float]], width: int
) -> NDArray[np.float32]:
    """A row of cells for each trace: its samples, and where they start and end."""

def rebin_track(pings: NDArray[np.float32], edges: NDArray[np.float64], rows: int) -> NDArray[np.uint8]: ...
def level_samples(
    samples: NDArray[np.float32], start: float, end: float, gain: NDArray[np.float32]
) -> NDArray[np.uint8]: ...
def stitch_window(
    strips: Sequence[NDArray[np.uint8]],
    first_row: int,
    top: int,
    left: int,
    factor: int,
    side_rows: int,
    width: int,
) -> NDArray[np.uint8]: ...
