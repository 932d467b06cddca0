from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SEABED_LEVEL: float

def rebin_ping(
    samples: NDArray[np.float32], start: float, end: float, cells: NDArray[np.float32]
) -> None: ...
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
