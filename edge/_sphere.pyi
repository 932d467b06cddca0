from collections.abc import Sequence

from edge.records import Image

def fit_outline(
    image: Image, x: float, y: float, radius: float, shape: Sequence[float], max_stretch: float
) -> tuple[float, float, float, float]:
    """x, y, radius and support. csrc/imaging/sphere/outline.h has the contract."""
