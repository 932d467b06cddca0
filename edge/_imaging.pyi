from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SEABED_LEVEL: float
CENTRE_REACH: float

def propose(
    logits: Sequence[NDArray[np.float32]],
    geometry: Sequence[NDArray[np.float32]],
    anchors: NDArray[np.float64],
    strides: Sequence[int],
    min_logit: float,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]:
    """Boxes, their logits and their cells, as csrc/imaging/cells.h has them. Maps are NCHW."""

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
