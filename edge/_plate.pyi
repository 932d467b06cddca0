from edge.records import Array

BLOCK_COLUMNS: int

def sheared_means(columns: Array, shear: float, margin: int) -> Array:
    """See csrc/imaging/plate/lines.h."""

def best_stretches(values: Array, starts: Array, rows: int, cost: int) -> Array:
    """A row for each row of `starts`, which count through all of `values`."""

def stitch(
    boxes: Array, cores: Array, scores: Array, shares: Array, crater_score: float
) -> tuple[Array, Array, Array]:
    """The marks' boxes, scores and class shares, best first. `cores` has the core of each proposal's tile."""

def overlapping(these: Array, those: Array) -> Array:
    """N x 2 indices of the boxes that overlap, in the order of `these`."""
