"""How the sonar sits on its vehicle, and how to read its navigation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from edge.errors import SettingError

if TYPE_CHECKING:
    from pyproj import Transformer

_LIMITS = {
    "forward_m": (-1000, 1000),
    "starboard_m": (-1000, 1000),
    "yaw_deg": (-180, 180),
    "pitch_deg": (-60, 60),
    "layback_m": (0, 20_000),
    "declination_deg": (-180, 180),
    "clock_offset_s": (-30, 30),
    "fix_error_m": (0, 1000),
}


@dataclass(frozen=True, kw_only=True)
class Mounting:
    """Offsets and layback replace those in the recording; left as None, the recording's are used."""

    forward_m: float | None = None
    """The transducer's place ahead of the point whose position is logged."""
    starboard_m: float | None = None
    yaw_deg: float = 0.0
    """How far the sonar is turned to starboard of the logged heading."""
    pitch_deg: float = 0.0
    """How far the sonar's nose is raised above the logged pitch."""
    layback_m: float | None = None
    declination_deg: float = 0.0
    """Added to a magnetic heading to make it true: east is positive."""
    clock_offset_s: float = 0.0
    """A ping is placed by the navigation that was logged this much later."""
    fix_error_m: float = 2.0
    """The error of one fix, which recordings do not state."""
    crs: str | None = None
    """The coordinate system of positions that are logged in metres, such as "EPSG:32619"."""

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise SettingError(f"{name} must be from {low} to {high}, not {value}")
        if self.crs is not None:
            to_wgs84(self.crs)


@lru_cache(maxsize=4)
def to_wgs84(crs: str) -> Transformer:
    """From easting and northing to longitude and latitude."""
    import pyproj  # It takes 0.1 s, which most runs never need to spend.

    try:
        system = pyproj.CRS.from_user_input(crs)
        if system.is_projected or system.is_geographic:
            return pyproj.Transformer.from_crs(system, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError:
        pass
    raise SettingError(f"crs {crs!r} is not a known map coordinate system; give one such as EPSG:32619")
