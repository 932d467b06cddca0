from collections.abc import Sequence

from edge.records import Array, Image

def group(
    boxes: Array, logits: Array, gain: float, min_score: float
) -> list[tuple[float, float, float, list[float]]]:
    """x, y, radius and chances. csrc/imaging/sphere/groups.h has the contract."""

def fit_outline(
    image: Image, x: float, y: float, radius: float, shape: Sequence[float], max_stretch: float
) -> tuple[float, float, float, float]:
    """x, y, radius and support. csrc/imaging/sphere/outline.h has the contract."""
