"""What the plate instrument reports."""

from __future__ import annotations

import msgspec

from edge.records import Finding, Record

Point = tuple[float, float]

SIZES = ("small", "large")


def is_hole(label: str) -> bool:
    """A user's model may name its classes otherwise."""
    return label in SIZES or "hole" in label.casefold()


class Mark(Finding, kw_only=True):
    """A hole, `small` or `large`, or a `dent`. A hole's centre and sizes are those of its opening."""

    existing: bool | None = None
    """It was in the earlier photo. None without one, or where that photo does not show its place."""
    area_px: float | None = None
    x_mm: float | None = None
    """From the plate's top-left corner, to the right."""
    y_mm: float | None = None
    """Downwards."""
    length_mm: float | None = None
    width_mm: float | None = None
    area_mm2: float | None = None
    outline: list[Point] | None = None


class Totals(msgspec.Struct, kw_only=True):
    holes: int = 0
    small: int = 0
    large: int = 0
    dents: int = 0
    others: int = 0
    """Of a class that a user's model adds."""
    new_holes: int | None = None
    new_small: int | None = None
    new_large: int | None = None
    new_dents: int | None = None


class Grid(msgspec.Struct, kw_only=True):
    """Counts by row and column from the top-left corner. The last cells may be narrower."""

    cell_mm: float
    holes: list[list[int]]
    new_holes: list[list[int]] | None = None


class PlateRecord(Record[Mark], kw_only=True):
    totals: Totals = msgspec.field(default_factory=Totals)
    corners: list[Point] | None = None
    """Clockwise from the top left. None if the whole picture was taken for plate."""
    size_mm: tuple[float, float] | None = None
    """Width and height, as the plate lies in the picture."""
    grid: Grid | None = None
    before: str | None = None
    registration_error_px: float | None = None
