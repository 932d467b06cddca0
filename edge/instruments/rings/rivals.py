"""Notices targets of another family than the one asked for, and withholds the ids that may be theirs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from edge._rings import Reading, Survey
from edge.instruments.rings.families import LAYOUTS, Family, Layout, named

_PROBES = 6
_ROUGH_END = 0.03
"""In sectors. The arcs of a target that is read with the right count end closer to their places."""
_DECISIVE_PX, _RESOLVED_PX = 1.5, 2.5
_BLURS_RADII_PX = 4
"""Below this minor radius, spread ink can pass for another maker's ring."""


class Ruling(NamedTuple):
    accepted: list[Reading]
    warning: str | None = None
    is_wrong_family: bool = False


def rule(survey: Survey, clear: Sequence[Reading], doubts: Sequence[Reading], family: Family) -> Ruling:
    listed = [reading for reading in clear if family.id_of(reading.code) is not None]
    # A full ring may be any washer, and says nothing of a family.
    clear = [reading for reading in clear if reading.code != family.layout.full_ring]
    unlisted = [reading for reading in clear if family.id_of(reading.code) is None]
    rough = [reading for reading in listed if reading.end_error > _ROUGH_END]
    if len(listed) < _PROBES or len(unlisted) + len(rough) > 0.15 * len(listed):
        probes = [*unlisted[:_PROBES], *rough[:_PROBES], *doubts[:_PROBES]]
        if rival := _rival_layout(survey, probes, family.layout):
            layout, codes = rival
            # In a mixed scene ours stay, unless they are too small to be told from the others.
            least_px = _RESOLVED_PX if len(codes) > 1 else 0
            kept = [r for r in listed if r.outline[3] >= least_px and _beats(r, survey.reread(r, layout))]
            return _overruled(kept, _best_name(layout, codes), family)
    sectors, inner, outer = family.layout
    small = [reading for reading in listed if reading.outline[3] < _BLURS_RADII_PX][: 2 * _PROBES]
    for twin in {layout for layout in LAYOUTS.values() if layout.sectors == sectors} - {family.layout}:
        if _fits_better_on_the_whole(survey, small, twin):
            return _overruled([], _best_name(twin, [reading.code for reading in small]), family)
    if len(clear) > 2 and (half := Layout(sectors // 2, inner, outer)) in LAYOUTS.values():
        bits = [f"{reading.code:0{sectors}b}" for reading in clear]
        if all(ring[::2] == ring[1::2] for ring in bits):
            return _overruled([], f"raw{half.sectors}", family)
    if not unlisted:
        return Ruling(listed)
    if family.name in LAYOUTS and len(unlisted) > max(1, len(clear) / 5):
        return _overruled([], _best_name(family.layout, [reading.code for reading in clear]), family)
    return Ruling(listed, f"rings left out because their code is not in {family.name}: {len(unlisted)}")


def _overruled(kept: list[Reading], rival: str, family: Family) -> Ruling:
    warning = f"some targets fit {rival} better than {family.name}, so ids that may be theirs are withheld"
    return Ruling(kept, f"{warning} (--family picks another)", is_wrong_family=True)


def _beats(reading: Reading, other: Reading) -> bool:
    return reading.is_clear and (not other.is_clear or reading.residual < 0.9 * other.residual)


def _fits_better_on_the_whole(survey: Survey, readings: Sequence[Reading], layout: Layout) -> bool:
    """Noise hides in one small target what several show together."""
    others = (survey.reread(reading, layout) for reading in readings)
    gains = [
        math.log((r.residual + 1e-3) / (o.residual + 1e-3))
        for r, o in zip(readings, others, strict=True)
        if o.is_clear
    ]
    return 2 * len(gains) > len(readings) and sum(gains) > 0.1 * math.sqrt(len(gains))


def _rival_layout(survey: Survey, probes: Sequence[Reading], own: Layout) -> tuple[Layout, list[int]] | None:
    """The layout that reads most of the probes better than ours does, and the codes that it reads."""
    votes: dict[Layout, list[Reading]] = defaultdict(list)
    layouts = sorted(set(LAYOUTS.values()) - {own})
    for probe in probes:
        best, chosen = probe, own
        for layout in layouts:
            other = survey.reread(probe, layout)
            if _beats(other, best) and other.code != layout.full_ring:
                best, chosen = other, layout
        if chosen != own:
            votes[chosen].append(best)
    # Among so many layouts, one may suit a very small target by chance.
    sound = (
        (layout, [reading.code for reading in readings])
        for layout, readings in votes.items()
        if len(readings) > 2 or any(reading.outline[3] > _DECISIVE_PX for reading in readings)
    )
    return max(sound, key=lambda vote: len(vote[1]), default=None)


def _best_name(layout: Layout, codes: Sequence[int]) -> str:
    """The first family of this layout that has all the codes. Makers come before the raw families."""
    names = (name for name in LAYOUTS if LAYOUTS[name] == layout)
    fitting = (name for name in names if all(named(name).id_of(code) is not None for code in codes))
    return next(fitting, f"raw{layout.sectors} with radii {layout.inner:g} to {layout.outer:g}")
