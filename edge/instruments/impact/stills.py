"""Finds the plumes of a single picture coarsely, and measures each on a crop."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from edge.instruments.impact.extents import grown, holds, meet, size_of
from edge.instruments.impact.sight import Sight, Sighting
from edge.instruments.impact.views import SIDE, Window
from edge.records import Box

Viewer = Callable[[Window], Sight]

_FINEST_TILE = 640
"""In it a plume of 20 pixels keeps the 8 that the network needs."""
_TILE_STEP = 4
_CLOSER = 0.6
"""A crop is worth a look of its own if it is this much smaller than the view."""
_MOST_CANDIDATES, _MOST_HINTS = 64, 12


def search(look: Viewer, shape: tuple[int, ...], min_score: float) -> list[Sighting]:
    """Every plume, whatever its score, largest first. One that scores too low hides no better one."""
    candidates, hints, glints = [], [], []
    for index, sight in enumerate(map(look, _views(shape))):
        # What is large in a tile shows in a coarser view too, and with its surroundings.
        candidates += [
            seen for seen in sight.plumes if not index or size_of(seen.plume.box) < sight.window.side / 2
        ]
        hints += sight.hints() if _CLOSER * sight.window.side >= SIDE else []
        glints += sight.glints() if index else []
    found: list[Sighting] = []
    tried: list[Box] = []
    for candidate in (
        _best(candidates, _MOST_CANDIDATES) + _best(hints, _MOST_HINTS) + _best(glints, _MOST_HINTS)
    ):
        if any(holds(known, candidate.plume.box) for known in tried):
            continue
        closer = measured(look, candidate, shape)
        for seen in closer:
            rivals = (old for old in found if old.plume.score >= min_score or seen.plume.score < min_score)
            if not any(_is_same(seen, old) for old in rivals):
                found.append(seen)
        tried += [grown(seen.plume.box, 2) for seen in closer if seen.plume.score >= min_score]
    return sorted(found, key=lambda seen: -seen.plume.area_px)


def measured(look: Viewer, candidate: Sighting, shape: tuple[int, ...]) -> list[Sighting]:
    """What a crop shows in a candidate's place, at full resolution if the plume fits it so."""
    box, before = candidate.plume.box, candidate.look.window
    window = Window.around(box, shape)
    is_near_enough = window.side > _CLOSER * before.side and holds(before.inside(shape, 0.02), box)
    if is_near_enough and not candidate.is_hint:
        return [candidate]
    closer = [seen for seen in look(window).plumes if meet(seen.plume.box, box)]
    if all(holds(window.inside(shape, 0.02), seen.plume.box) for seen in closer):
        return closer
    return [seen for seen in look(Window.around(window.box, shape)).plumes if meet(seen.plume.box, box)]


def _views(shape: tuple[int, ...]) -> Iterator[Window]:
    whole = Window(0, 0, shape[1], shape[0])
    yield whole
    side = _FINEST_TILE
    while side * 1.25 < whole.side:
        yield from whole.tiles(side)
        side *= _TILE_STEP


def _best(sightings: list[Sighting], most: int) -> list[Sighting]:
    """Those that score best, largest first."""
    return sorted(
        sorted(sightings, key=lambda seen: -seen.plume.score)[:most], key=lambda seen: -seen.plume.area_px
    )


def _is_same(new: Sighting, old: Sighting) -> bool:
    """One look tells its own plumes apart."""
    if new.look is old.look:
        return False
    return meet(new.plume.box, old.extent) or meet(new.extent, old.plume.box)
