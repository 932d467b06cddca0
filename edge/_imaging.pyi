from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

CENTRE_REACH: float

def propose(
    logits: Sequence[NDArray[np.float32]],
    geometry: Sequence[NDArray[np.float32]],
    anchors: NDArray[np.float64],
    strides: Sequence[int],
    min_logit: float,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]:
    """Boxes, their logits and their cells, as csrc/imaging/cells.h has them. Maps are NCHW."""
