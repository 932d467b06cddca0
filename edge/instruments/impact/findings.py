"""What the impact instrument reports."""

from __future__ import annotations

from dataclasses import dataclass

from edge.records import Finding, Frame, Image, Record


class Plume(Finding, kw_only=True):
    """`x` and `y` are the middle of the bottom edge of `box`. `label` is "flame" or "smoke"."""

    area_px: int
    rectangle_x: float
    """The centre of the minimum-area rectangle."""
    rectangle_y: float
    rectangle_width_px: float
    rectangle_height_px: float
    rectangle_angle_deg: float
    """Clockwise, from -45 to 45."""
    track_id: int | None = None
    """Counts a sequence's events from 1."""
    time: str | None = None
    elapsed_s: float | None = None
    onset_seen: bool | None = None
    """Whether the frame before was seen to be clear. If not, the event may be older."""


class ImpactRecord(Record[Plume], kw_only=True):
    shift_px: tuple[float, float] | None = None
    """How far right and down the view has moved since the sequence began."""


@dataclass(frozen=True)
class Evidence:
    """What lies behind the events that begin in one frame."""

    record: Record
    image: Image
    mask: Image
    clip: list[Frame]
    """From a few frames before it to the last one in hand."""
