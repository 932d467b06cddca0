"""Finds the plumes of a single picture coarsely, and measures each on a crop."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from edge.instruments.impact.extents import grown, holds, meet, size_of
from edge.instruments.impact.sight import Sight, Sighting
from edge.instruments.impact.views import Window
from edge.records import Box

Look = Callable[[Window], Sight]

_FINEST_TILE = 640
"""In it a plume of 20 pixels keeps the 8 that the network needs."""
_TILE_STEP = 4
_CLOSER = 0.6
"""A crop is worth a look of its own if it is this much smaller than the view."""
_MOST_CANDIDATES = 64


def search(look: Look, shape: tuple[int, ...]) -> list[Sighting]:
    """Every plume, whatever its score, largest first."""
    found: list[Sighting] = []
    tried: list[Box] = []
    candidates = sorted(_candidates(look, shape), key=lambda seen: -seen.plume.score)[:_MOST_CANDIDATES]
    for candidate in sorted(candidates, key=lambda seen: -seen.plume.area_px):
        box = candidate.plume.box
        if any(holds(known, box) for known in tried):
            continue
        fresh = [
            seen for seen in measured(look, candidate, shape) if not any(_is_same(seen, old) for old in found)
        ]
        found += fresh
        tried += [grown(seen.plume.box, 2) for seen in fresh]
    return sorted(found, key=lambda seen: -seen.plume.area_px)


def measured(look: Look, candidate: Sighting, shape: tuple[int, ...]) -> list[Sighting]:
    """What a crop shows in a candidate's place, at full resolution if the plume fits it so."""
    box, before = candidate.plume.box, candidate.sight.window
    window = Window.around(box, shape)
    if window.side > _CLOSER * before.side and holds(before.inside(shape, 0.02), box):
        return [candidate]
    closer = [seen for seen in look(window).plumes if meet(seen.plume.box, box)]
    if all(holds(window.inside(shape, 0.02), seen.plume.box) for seen in closer):
        return closer
    return [seen for seen in look(Window.around(window.box, shape)).plumes if meet(seen.plume.box, box)]


def _candidates(look: Look, shape: tuple[int, ...]) -> Iterator[Sighting]:
    whole = Window(0, 0, shape[1], shape[0])
    yield from look(whole).plumes
    side = _FINEST_TILE
    while side * 1.25 < whole.side:
        for tile in whole.tiles(side):
            # What is larger shows in a coarser view, and with its surroundings.
            yield from (seen for seen in look(tile).plumes if size_of(seen.plume.box) < side / 2)
        side *= _TILE_STEP


def _is_same(new: Sighting, old: Sighting) -> bool:
    """One look tells its own plumes apart."""
    if new.sight is old.sight:
        return False
    return meet(new.plume.box, old.extent) or meet(new.extent, old.plume.box)
