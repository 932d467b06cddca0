import numpy as np
from numpy.typing import NDArray

def patches(
    soft: NDArray[np.uint8], threshold: int, least_area: int, gap: int
) -> list[tuple[tuple[int, int, int, int], int, float, int, tuple[float, float, float, float, float]]]:
    """The box, area, mean, peak and least rectangle of each: see csrc/imaging/impact/rectangles.h."""
