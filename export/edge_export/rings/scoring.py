"""Counts the targets that the instrument decodes, gets wrong and makes up."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edge.instruments.rings.families import LAYOUTS
from edge.instruments.rings.instrument import Rings
from edge.records import Array
from edge_export.rings.truth import Ring, Shot, Spot


def rings_for(ring: Ring, **options: Any) -> Rings:
    family = ring.name if ring.name in LAYOUTS else f"raw{ring.bits}"
    return Rings(family, radii=(ring.ring_inner, ring.ring_outer), **options)


@dataclass
class Count:
    targets: int = 0
    pictures: int = 0
    errors_px: list[float] = field(default_factory=list)
    """Of each decoded target's centre, in the full picture's pixels."""
    missed: list[tuple[str, Spot]] = field(default_factory=list)
    wrong: list[tuple[str, Spot]] = field(default_factory=list)
    """At a target, an ignored one too, but with another code."""
    false: list[tuple[str, Spot]] = field(default_factory=list)

    @property
    def decoded(self) -> float:
        return len(self.errors_px) / self.targets if self.targets else math.nan

    @property
    def centre_px(self) -> float:
        return float(np.mean(self.errors_px)) if self.errors_px else math.nan

    def add(self, shot: Shot, found: Iterable[Spot]) -> None:
        spots, unfound = [*shot.targets, *shot.ignored], set(range(len(shot.targets)))
        centres = np.reshape([(spot.x, spot.y) for spot in spots], (-1, 2))
        for seen in found:
            distances = np.linalg.norm(centres - (seen.x, seen.y), axis=1)
            nearest = int(distances.argmin()) if spots else None
            if nearest is None or distances[nearest] > spots[nearest].r:
                self.false.append((shot.name, seen))
            elif spots[nearest].code not in (None, seen.code):
                self.wrong.append((shot.name, seen))
            elif nearest in unfound:
                unfound.remove(nearest)
                self.errors_px.append(float(distances[nearest]))
        self.missed += [(shot.name, spots[index]) for index in sorted(unfound)]
        self.targets += len(shot.targets)
        self.pictures += 1


def read_spots(rings: Rings, shot: Shot, enlarge: Callable[[Array], Array] | None = None) -> list[Spot]:
    """In the full picture's pixels. `enlarge` stands in front of the instrument."""
    pixels = enlarge(shot.pixels) if enlarge else shot.pixels
    across, down = (shot.reduction * len(shot.pixels) / len(pixels)).tolist()
    return [
        Spot(
            (found.x + 0.5) * across - 0.5,
            (found.y + 0.5) * down - 0.5,
            found.ellipse_major_px * across,
            found.code,
        )
        for found in rings.measure(pixels).findings
    ]


def count(rings: Rings, shots: Iterable[Shot], enlarge: Callable[[Array], Array] | None = None) -> Count:
    counted = Count()
    for shot in shots:
        counted.add(shot, read_spots(rings, shot, enlarge))
    return counted
