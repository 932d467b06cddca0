"""Enlarges the patches in which a small target may lie unread.

The enlargement only suggests a target's shape and code. The picture's own pixels must then bear them out, and
they alone give the centre, so detail that the network made up cannot become a result.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import cv2

from edge._rings import Reading, Survey
from edge.instruments.rings.families import Layout
from edge.records import Array

Enlarge = Callable[[Array], Array]

_LARGEST_MINOR_PX = 4
_NEAR_PX = 6
_REWARD = 4


def look_again(
    survey: Survey, grey: Array, doubts: Iterable[Reading], layout: Layout, enlarge: Enlarge, patience: float
) -> list[Reading]:
    """Go through `doubts` until `patience` patches have been in vain. Each target found buys a few more."""
    found: list[Reading] = []
    visited = set()
    for doubt in doubts:
        x, y, major, minor, _ = doubt.outline
        place = (x // _NEAR_PX, y // _NEAR_PX)
        if minor > _LARGEST_MINOR_PX or place in visited or survey.is_claimed(doubt):
            continue
        if patience <= 0:
            break
        visited.add(place)
        # The blob may be a segment, with its dot to one side. Few sizes keep the network's plans few.
        side = 16 * max(2, math.ceil((layout.outer * major * 1.25 + 4) / 8))
        left, top = (
            max(min(round(centre) - side // 2, size - side), 0)
            for centre, size in ((x, grey.shape[1]), (y, grey.shape[0]))
        )
        patch = grey[top : top + side, left : left + side]
        # Faint and 16-bit patches get the contrast that the network knows best.
        large = enlarge(cv2.normalize(patch, None, 35, 220, cv2.NORM_MINMAX, cv2.CV_8U))  # type: ignore[call-overload]
        scale = len(large) // len(patch)
        confirmed = (survey.confirm(seen, scale, left, top) for seen in Survey(large, layout).read())
        new = [reading for reading in confirmed if reading]
        patience += _REWARD * len(new) - 1
        found += new
    return found
