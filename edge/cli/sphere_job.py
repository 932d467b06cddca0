"""What `edge sphere` shows of each finding."""

from __future__ import annotations

from collections.abc import Sequence

from edge.cli.camera_job import CameraJob
from edge.cli.terminal import Column
from edge.instruments.sphere.instrument import Sphere, SphereFinding
from edge.sources.frames import Source

_PLACE = (
    Column("label", "label", 5),
    Column("score", "score", 5, ".2f"),
    Column("x", "x", 8, ".2f"),
    Column("y", "y", 8, ".2f"),
    Column("radius px", "radius_px", 9, ".2f"),
    Column("rim seen", "rim_seen", 8, ".2f"),
)
_BEARING = (Column("right deg", "azimuth_deg", 9, ".3f"), Column("up deg", "elevation_deg", 8, ".3f"))
_RANGE = (Column("range m", "range_m", 8, ".3f"),)


class SphereJob(CameraJob):
    def __init__(self, sphere: Sphere, has_bearing: bool, has_range: bool) -> None:
        columns = (*_PLACE, *(_BEARING if has_bearing else ()), *(_RANGE if has_range else ()))
        super().__init__(sphere, SphereFinding, "sphere", columns)

    def columns(self, path: Source) -> Sequence[Column]:
        columns = super().columns(path)
        return (*columns, Column("track", "track_id", 5)) if path.is_sequence else columns
