"""What `edge rings` reports."""

from __future__ import annotations

import math

import msgspec

from edge._rings import Reading
from edge.records import Finding, Record


class RingTarget(Finding, kw_only=True):
    """`x` and `y` are the projected centre, which perspective moves off the ellipse's own."""

    code: int | None
    id: int | None
    """Both are None for a plain dot."""
    margin: float | None
    """Of the least clear sector: 1 if it is pure ink or ground, 0 if it lies halfway."""
    sigma_px: float
    """The standard error of the centre along one axis, from the fit's residuals."""
    ellipse_x: float
    ellipse_y: float
    ellipse_major_px: float
    ellipse_minor_px: float
    """The dot's half-axes."""
    ellipse_angle_deg: float
    """Of the major axis, clockwise from +x as seen."""

    @classmethod
    def of(cls, reading: Reading, number: int | None, radii: float) -> RingTarget:
        """The box reaches `radii` from the centre."""
        x, y, major, minor, angle = reading.outline
        cos, sin = radii * math.cos(angle), radii * math.sin(angle)
        across, down = math.hypot(major * cos, minor * sin), math.hypot(major * sin, minor * cos)
        is_dot = number is None
        return cls(
            x=round(reading.centre[0], 4),
            y=round(reading.centre[1], 4),
            box=(round(x - across, 2), round(y - down, 2), round(x + across, 2), round(y + down, 2)),
            score=round(1 - reading.residual if is_dot else reading.margin, 3),
            label="dot" if is_dot else "target",
            code=None if is_dot else reading.code,
            id=number,
            margin=None if is_dot else round(reading.margin, 3),
            sigma_px=round(reading.sigma, 5),
            ellipse_x=round(x, 4),
            ellipse_y=round(y, 4),
            ellipse_major_px=round(major, 3),
            ellipse_minor_px=round(minor, 3),
            ellipse_angle_deg=round(math.degrees(angle), 2),
        )


class StereoTarget(RingTarget, kw_only=True):
    """A target that both cameras saw. The inherited fields are the left picture's."""

    x_right: float
    y_right: float
    xyz: tuple[float, float, float]
    """In the left camera's frame and the calibration's units."""
    reprojection_px: float
    """Root mean square over the two pictures."""

    @property
    def place(self) -> str:
        return " ".join(f"{value:11.4f}" for value in self.xyz)


class Distance(msgspec.Struct):
    ids: tuple[int, int]
    distance: float


class PooledDistance(Distance):
    """`distance` is the mean of the `count` pairs that the 3-sigma rule kept."""

    deviation: float | None
    count: int
    rejected: int


class StereoRecord(Record[StereoTarget], kw_only=True):
    source_right: str | None = None
    units: str | None = None
    distances: list[Distance] = msgspec.field(default_factory=list)
    pooled: list[PooledDistance] | None = None
    """Over all pairs of a command, in the last one's record."""
