"""Follows spheres from frame to frame, and knows one again after it was hidden."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import count
from typing import Protocol

from edge.instruments.sphere.detector import Sighting, distinct
from edge.records import Image

SEARCH_EVERY = 8
"""While every sphere is where it was expected, the whole picture is searched only once in so many frames."""
REMEMBERED = 900
"""Frames for which a hidden sphere keeps its number."""

_MISSED = 60
"""Frames for which a hidden sphere is searched for in every one."""
_COASTING = 30
"""Frames for which it is expected to keep its speed."""
_REACH = 0.05
"""How far a sphere may stray in a frame, in diagonals of the picture."""
_SIZE_RATIO = 1.5


class Looks(Protocol):
    min_score: float

    def search(self, image: Image) -> list[Sighting]: ...

    def look_near(self, image: Image, place: Sighting) -> list[Sighting]: ...


@dataclass
class _Track:
    number: int
    last: Sighting
    frame: int
    usual_score: float
    speed: tuple[float, float] = (0.0, 0.0)
    """In pixels a frame."""
    sightings: int = 1

    def expected(self, frame: int) -> Sighting:
        gap = min(frame - self.frame, _COASTING)
        return replace(self.last, x=self.last.x + gap * self.speed[0], y=self.last.y + gap * self.speed[1])

    def misfit(self, seen: Sighting, frame: int, diagonal: float) -> float:
        """Infinite if this cannot be the same sphere."""
        gap = frame - self.frame
        resized = abs(math.log(seen.radius / self.last.radius)) / math.log(_SIZE_RATIO)
        # A hidden sphere may have gone on, or stopped.
        strayed = min(seen.apart(self.expected(frame)), seen.apart(self.last) + self.last.radius)
        if resized > min(1 + gap / _COASTING, 2) or strayed > 2 * self.last.radius + gap * _REACH * diagonal:
            return math.inf
        relabelled = seen.chances.argmax() != self.last.chances.argmax()
        return math.log1p(strayed / self.last.radius) + resized + 0.3 * bool(relabelled) + 0.2 * math.log(gap)

    def move(self, seen: Sighting, frame: int) -> None:
        gap, share = frame - self.frame, 1 if self.sightings == 1 else 0.6
        x, y = self.speed
        x, y = x + share * ((seen.x - self.last.x) / gap - x), y + share * ((seen.y - self.last.y) / gap - y)
        self.speed, self.last, self.frame = (x, y), seen, frame
        self.usual_score += 0.2 * (seen.score - self.usual_score)
        self.sightings += 1


class Tracker:
    def __init__(self, detector: Looks) -> None:
        self._detector = detector
        self._tracks: list[_Track] = []
        self._numbers = count(1)
        self._frame = self._searched = 0

    def follow(self, image: Image, dropped: int = 0) -> list[tuple[int, Sighting]]:
        """The spheres in the next frame, in the order of their numbers."""
        previous, self._frame = self._frame, self._frame + 1 + dropped
        # What showed in only one frame was most likely nothing, and must not hold a number for long.
        self._tracks = [
            track
            for track in self._tracks
            if self._frame - track.frame <= (REMEMBERED if track.sightings > 1 else SEARCH_EVERY)
        ]
        near = {track.number: self._near(image, track) for track in self._tracks if track.frame == previous}
        found = distinct([seen for seen in near.values() if seen])
        # A doubtful finding comes and goes, and is not worth a search in every frame.
        sure = (1 + self._detector.min_score) / 2
        is_missed = any(
            not any(seen is near.get(track.number) for seen in found)
            for track in self._tracks
            if track.usual_score >= sure and previous - track.frame < (_MISSED if track.sightings > 1 else 1)
        )
        if is_missed or not found or self._frame - self._searched >= SEARCH_EVERY:
            found, self._searched = distinct(found + self._detector.search(image)), self._frame
        return sorted(self._number(found, math.hypot(*image.shape[:2])), key=lambda pair: pair[0])

    def _near(self, image: Image, track: _Track) -> Sighting | None:
        place = track.expected(self._frame)
        for _ in range(2):
            alike = [
                seen
                for seen in self._detector.look_near(image, place)
                if seen.score >= self._detector.min_score
                and 1 / _SIZE_RATIO < seen.radius / place.radius < _SIZE_RATIO
            ]
            if not alike:
                return None
            before, place = place, min(alike, key=place.apart)
            if place.apart(before) < place.radius:  # Otherwise the look's edge may have cut it.
                break
        return place

    def _number(self, found: list[Sighting], diagonal: float) -> list[tuple[int, Sighting]]:
        pairs = sorted(
            (track.misfit(seen, self._frame, diagonal), which, index)
            for which, track in enumerate(self._tracks)
            for index, seen in enumerate(found)
        )
        numbers: dict[int, int] = {}
        for misfit, which, index in pairs:
            track = self._tracks[which]
            if misfit < math.inf and index not in numbers and track.frame != self._frame:
                track.move(found[index], self._frame)
                numbers[index] = track.number
        for index, seen in enumerate(found):
            if index not in numbers:
                numbers[index] = next(self._numbers)
                self._tracks.append(_Track(numbers[index], seen, self._frame, seen.score))
        return [(number, found[index]) for index, number in numbers.items()]
