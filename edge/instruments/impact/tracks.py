"""A plume through time. Boxes are in the pixels of the sequence's first frame."""

from __future__ import annotations

import math
from itertools import pairwise
from statistics import median

import cv2
import numpy as np

from edge.instruments.impact.extents import grown, meet, shifted, size_of, union
from edge.instruments.impact.ground import is_in_the_sky, is_shadow
from edge.instruments.impact.shots import Shot
from edge.instruments.impact.sight import Sighting
from edge.instruments.impact.views import Window
from edge.records import Box

_PATIENCE = 3
"""Frames for which a plume that is not yet an event may go unseen."""
_LEAST_GROWTH, _LEAST_KEPT = 1.25, 0.75
_SHADE_FRAMES = 4
_SIDE_PX, _SCORES_KEPT = 6, 8
_LEAST_AREA_PX, _LEAST_ISOLATION, _LEAST_FLICKER = 300, 2.1, 9
_GAINS = 1.1 ** np.arange(6)
_GONE = (12, 3.0)
_FIRE_OUT = (10, 1.0)
"""Both in frames and seconds."""


class Track:
    def __init__(self, shot: Shot, seen: Sighting, earlier: Shot, is_flash_in_smoke: bool) -> None:
        self.first, self.first_seen, self.earlier, self.is_flash_in_smoke = (
            shot,
            seen,
            earlier,
            is_flash_in_smoke,
        )
        self.origin = shot.at_home(seen.plume.box)
        self.extent = self._zone = shot.at_home(seen.extent)
        self.last, self.looked = shot, shot.number
        self.scores = [seen.plume.score]
        self._latest, self._isolation = seen, [seen.isolation()]
        self._areas, self._shaded = [seen.plume.area_px], -math.inf
        self.is_event = False
        self._fire: tuple[Box, Shot] | None = None
        self._note_fire(shot, seen)

    def covers(self, box: Box) -> bool:
        return meet(_with_margin(self._zone), box)

    def is_burning_at(self, box: Box, now: Shot) -> bool:
        if self._fire is None or self._fire[1].is_older(now, *_FIRE_OUT):
            return False
        return meet(_with_margin(self._fire[0]), box)

    def has_ended(self, now: Shot) -> bool:
        return (
            self.last.is_older(now, *_GONE) if self.is_event else now.number - self.last.number >= _PATIENCE
        )

    def is_proven(self, min_score: float) -> bool:
        """Flame must flicker, as lamps do not. Smoke must grow alone on the ground, as clouds do not."""
        if len(self.scores) < 2 or max(self.scores) < score_needed(self.first_seen, min_score):
            return False
        first, latest = self.first_seen.plume, self._latest.plume
        # A vehicle leaves the place where it was first seen, and seems to grow while it enters the view.
        is_at_side = first.box[0] < _SIDE_PX or first.box[2] > self.first.frame.image.shape[1] - _SIDE_PX
        if not meet(self.extent, self.origin) or (is_at_side and len(self.scores) < _SCORES_KEPT):
            return False
        growth, isolation = latest.area_px / first.area_px, median(self._isolation)
        if first.label == "flame":
            is_alive = max(growth, 1 / growth) >= _LEAST_GROWTH and self._flicker() > _LEAST_FLICKER
            return is_alive and isolation >= _LEAST_ISOLATION / 2
        if len(self.scores) < 3 or latest.area_px < _LEAST_AREA_PX:
            return False
        if is_shadow(self.extent, self.last, self.earlier):
            self._shaded = self.last.number
        return (
            growth >= _LEAST_GROWTH
            and self._grows_steadily()
            and isolation >= _LEAST_ISOLATION
            and self.last.number - self._shaded > _SHADE_FRAMES
            and not is_in_the_sky(self.extent, self.last, self.earlier)
        )

    def _grows_steadily(self) -> bool:
        """Haze, flare and the place that a vehicle has left come and go."""
        areas = self._areas
        return areas[-1] >= _LEAST_KEPT * max(areas) and all(
            after >= _LEAST_KEPT * before for before, after in pairwise(areas[-4:])
        )

    def _flicker(self) -> float:
        """The change where it began, in levels, that a change in its overall brightness does not explain."""
        first, last = (
            cv2.resize(
                image[Window.on(shifted(grown(self.origin, 2), shift), image.shape).pixels],
                (10, 10),
                interpolation=cv2.INTER_AREA,
            )
            for image, shift in ((shot.frame.image, shot.shift) for shot in (self.first, self.last))
        )
        brighter, dimmer = sorted((first, last), key=np.mean, reverse=True)
        return (
            min(cv2.norm(brighter, cv2.convertScaleAbs(dimmer, alpha=gain), cv2.NORM_L1) for gain in _GAINS)
            / first.size
        )

    def see(self, shot: Shot, seen: Sighting) -> None:
        extent = shot.at_home(seen.extent)
        if shot is self.last:
            self.extent, self.scores[-1] = union(self.extent, extent), max(self.scores[-1], seen.plume.score)
        else:
            self.extent, self.last, self.scores = (
                extent,
                shot,
                [*self.scores, seen.plume.score][-_SCORES_KEPT:],
            )
            # The zone shrinks slowly, since thin smoke comes and goes.
            x0, y0, x1, y1 = (old + 0.03 * (new - old) for old, new in zip(self._zone, extent, strict=True))
            self._zone = x0, y0, x1, y1
            self._latest = seen
            if not self.is_event:
                self._isolation = [*self._isolation[-2:], seen.isolation()]
                self._areas = [*self._areas[-_SCORES_KEPT:], seen.plume.area_px]
        self._zone = union(self._zone, union(extent, self.origin))
        self._note_fire(shot, seen)

    def absorb(self, other: Track) -> None:
        self._zone = union(self._zone, other._zone)
        if other._fire:
            self._fire = (union(self._fire[0], other._fire[0]), self.last) if self._fire else other._fire

    def _note_fire(self, shot: Shot, seen: Sighting) -> None:
        for flame in seen.look.flames:
            box = shot.at_home(flame)
            is_known = self._fire and not self._fire[1].is_older(shot, *_FIRE_OUT)
            if meet(flame, seen.extent):
                self._fire = union(box, self._fire[0]) if self._fire and is_known else box, shot


def score_needed(seen: Sighting, min_score: float) -> float:
    """Change from frame to frame raises the score of smoke, and can only lower that of flame."""
    return min_score + (1 - min_score) * (-1 / 3 if seen.plume.label == "flame" else 0.4)


def _with_margin(box: Box) -> Box:
    return grown(box, 12 + 0.15 * size_of(box))
