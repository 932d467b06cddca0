"""Short steps on WGS 84, as metres north + 1j * east. Loading pyproj takes as long as measuring 500 pings."""

import cmath
import math

_EQUATOR_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669438


def _radii_m(latitude: float) -> tuple[float, float]:
    """Of the surface's curvature northwards and eastwards."""
    flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    east = _EQUATOR_M / math.sqrt(flattening)
    return east * (1 - _ECCENTRICITY_SQUARED) / flattening, east


def displacement(lat: float, lon: float, to_lat: float, to_lon: float) -> complex:
    """Exact enough between one fix and the next."""
    latitude = math.radians(lat + to_lat) / 2
    north_m, east_m = _radii_m(latitude)
    turn = math.radians((to_lon - lon + 180) % 360 - 180)
    return complex(math.radians(to_lat - lat) * north_m, turn * math.cos(latitude) * east_m)


def moved(lat: float, lon: float, by: complex) -> tuple[float, float]:
    """Tilts the vertical, which also works at a pole. It is within 3 cm of the geodesic at 5 km."""
    latitude = math.radians(lat)
    north_m, east_m = _radii_m(latitude)
    in_meridian = cmath.rect(1, latitude) * complex(1, by.real / north_m)
    in_equator = complex(in_meridian.real, by.imag / east_m)
    lon += math.degrees(cmath.phase(in_equator))
    return math.degrees(math.atan2(in_meridian.imag, abs(in_equator))), (lon + 180) % 360 - 180
