"""Makes one contact of everything that overlapping windows and both scales saw of one object."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np

from edge._sonar import SEABED_LEVEL
from edge.instruments.sonar.detector import Sighting
from edge.records import Array, Image
from edge.vision.boxes import areas, intersections

_LONGEST_CELLS = 1500  # a pipeline is reported in lengths, or nothing after it would ever be final
_FINE_SCALE_CELLS = 56
_ALIKE_AREA = 0.3
_TRUSTED_SHARE = 0.5
_SWALLOWING_SHARE = 0.7
_DEBRIS_MARGIN = 0.08
_LONGEST_SHADOW_CELLS = 200
_SHADOW_LEVEL = 0.6 * SEABED_LEVEL


def merge(sightings: list[Sighting]) -> list[Sighting]:
    kept: list[Sighting] = []
    boxes = np.empty((len(sightings), 4))
    for small in sorted(sightings, key=lambda sighting: -float(areas(sighting.box))):
        for index in np.flatnonzero(intersections(small.box[None], boxes[: len(kept)])[0]).tolist():
            joined = _join(kept[index], small) if kept[index].side == small.side else None
            if joined is not None:
                kept[index] = joined
                break
        else:
            index, joined = len(kept), small
            kept.append(small)
        boxes[index] = _with_debris(joined)
    return kept


def without_shadow_ends(sightings: list[Sighting], levels: Image) -> list[Sighting]:
    """Read the wrong way round, the seabed beyond a shadow's end passes for what casts it.

    The boxes are in the picture's `levels`, and `side` is 1 for those that were read from left to right.
    """
    doubles = set()
    for left, right in product(*([s for s in sightings if s.side == side] for side in (1, 0))):
        top, bottom = int(max(left.box[1], right.box[1])), int(min(left.box[3], right.box[3]))
        between = levels[top:bottom, int(left.box[2]) : int(right.box[0]) + 1]
        is_shadow = between.size and between[len(between) // 2].mean() < _SHADOW_LEVEL
        if is_shadow and between.shape[1] <= _LONGEST_SHADOW_CELLS:
            doubles.add(id(min(left, right, key=lambda sighting: sighting.score)))
    return [sighting for sighting in sightings if id(sighting) not in doubles]


def _with_debris(sighting: Sighting) -> Array:
    margin = (sighting.box[2:] - sighting.box[:2]) * _DEBRIS_MARGIN
    return np.concatenate([sighting.box[:2] - margin, sighting.box[2:] + margin])


def _join(large: Sighting, small: Sighting) -> Sighting | None:
    best = large if large.score >= small.score else small
    area = float(areas(small.box))
    inside = float(intersections(small.box[None], _with_debris(large)[None])[0, 0]) / area
    if large.cut and small.cut and inside > 0.1:
        union = np.concatenate([np.minimum(large.box, small.box)[:2], np.maximum(large.box, small.box)[2:]])
        return replace(best, box=union) if union[3] - union[1] < _LONGEST_CELLS else None
    if inside < 0.5:
        return None
    if not large.cut and not small.cut:
        if small.factor < large.factor and (large.box[2:] - large.box[:2]).max() < _FINE_SCALE_CELLS:
            # The fine scale sees an object of this size whole, and outlines it better.
            return replace(small, score=best.score) if small.score > _TRUSTED_SHARE * large.score else large
        if area > _ALIKE_AREA * areas(large.box):
            return best
    if large.score < _SWALLOWING_SHARE * small.score:
        return None  # a doubtful large thing does not swallow a certain small one
    return large
