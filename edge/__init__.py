"""EdgeGauge turns pictures and sonar echoes into measurements."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge.engine.network import Network as Network
    from edge.errors import EdgeError as EdgeError
    from edge.instruments.impact.instrument import Impact as Impact
    from edge.instruments.plate.instrument import Plate as Plate
    from edge.instruments.rings.instrument import Rings as Rings
    from edge.instruments.rings.stereo import DistancePool as DistancePool
    from edge.instruments.rings.stereo import StereoRings as StereoRings
    from edge.instruments.rings.super_resolution import SuperResolution as SuperResolution
    from edge.instruments.sonar.instrument import Sonar as Sonar
    from edge.instruments.sphere.instrument import Sphere as Sphere
    from edge.records import Contact as Contact
    from edge.records import Finding as Finding
    from edge.records import Ping as Ping
    from edge.records import Record as Record

# Imported on first use, so that `edge --help` does not wait for NumPy.
_HOMES = {
    "Contact": "records",
    "DistancePool": "instruments.rings.stereo",
    "EdgeError": "errors",
    "Finding": "records",
    "Impact": "instruments.impact.instrument",
    "Network": "engine.network",
    "Ping": "records",
    "Plate": "instruments.plate.instrument",
    "Record": "records",
    "Rings": "instruments.rings.instrument",
    "Sonar": "instruments.sonar.instrument",
    "Sphere": "instruments.sphere.instrument",
    "StereoRings": "instruments.rings.stereo",
    "SuperResolution": "instruments.rings.super_resolution",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    return getattr(importlib.import_module(f"edge.{_HOMES[name]}"), name)
