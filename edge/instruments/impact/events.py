"""Finds the events of one sequence, and puts each into the record of its first frame."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from edge.instruments.impact.changes import Change, ChangeWatch
from edge.instruments.impact.extents import Point, holds, meet, shifted, size_of
from edge.instruments.impact.findings import Evidence, ImpactRecord
from edge.instruments.impact.shots import Shot
from edge.instruments.impact.sight import Sighting
from edge.instruments.impact.stills import measured
from edge.instruments.impact.tracks import Track, score_needed
from edge.instruments.impact.views import SIDE, Window
from edge.instruments.impact.zones import Zones
from edge.records import Frame
from edge.vision.quality import degrade

if TYPE_CHECKING:
    from edge.engine.network import Network

HELD_FRAMES = 10
"""Records come this many frames late, which is how far back an event's start can be traced."""
LEAD_IN_FRAMES = 3
_KEY_AGE = (4, 2.0)
"""The network compares a frame with one that is once or twice this old, in frames and seconds."""
_MOST_LOOKS = 8
_MOST_TRACKS = 16
_FOLLOW_EVERY = 3
_BUMP_PX = 2.0


class Events:
    def __init__(
        self, network: Network, min_score: float, zones: Zones, on_event: Callable[[Evidence], None] | None
    ) -> None:
        self._network, self._min_score, self._zones, self._on_event = network, min_score, zones, on_event
        self._watch: ChangeWatch | None = None
        self._held: deque[Shot] = deque()
        self._lead_in: deque[Frame] = deque(maxlen=LEAD_IN_FRAMES if on_event else 0)
        self._keys: deque[Shot] = deque(maxlen=2)
        self._shifts: deque[Point] = deque(maxlen=HELD_FRAMES + 1)
        self._tracks: list[Track] = []
        self._shots = self._events = 0

    def push(self, frame: Frame, record: ImpactRecord) -> list[ImpactRecord]:
        shot = Shot(msgspec.structs.replace(frame, image=frame.image.copy()), record, self._shots, (0.0, 0.0))
        self._shots += 1
        self._held.append(shot)
        if record.status != "unusable":
            self._examine(shot)
        return [self._release()] if len(self._held) > HELD_FRAMES else []

    def finish(self) -> list[ImpactRecord]:
        for track in self._tracks:
            if not track.is_event and track.first is self._held[-1] and track.scores[0] >= self._min_score:
                degrade(track.first.record, "something appeared in the last frame, too late to tell what")
                break
        return [self._release() for _ in range(len(self._held))]

    def _examine(self, shot: Shot) -> None:
        self._watch = self._watch or ChangeWatch(shot.frame.image, self._zones)
        changes = self._watch.changes(shot.frame.image)
        shot.shift = self._watch.shift_px
        self._shifts.append(shot.shift)
        if self._watch.is_lost:
            degrade(shot.record, "the view has changed so much that the camera's shift is unknown")
        else:
            shot.record.shift_px = round(shot.shift[0], 1) + 0.0, round(shot.shift[1], 1) + 0.0
        if not self._keys or self._keys[-1].is_older(shot, *_KEY_AGE):
            self._keys.append(shot)
        looked: list[Window] = []
        for track in sorted(self._tracks, key=lambda track: (track.is_event, track.looked)):
            if len(looked) < _MOST_LOOKS // 2 and shot.number - track.looked >= (
                _FOLLOW_EVERY if track.is_event else 1
            ):
                track.looked = shot.number
                self._look(shot, shot.window(track.extent, 1.8), track.earlier, changes, looked)
        for change in changes:
            if self._is_explained(shot, change, looked):
                self._watch.dismiss(change)
            elif len(looked) < _MOST_LOOKS:
                self._look(shot, shot.window(change.box), self._keys[0], changes, looked)
                self._watch.dismiss(change)
        for track in self._tracks:
            if not track.is_event and track.is_proven(self._min_score):
                self._confirm(track)
        self._tracks = [track for track in self._tracks if not track.has_ended(shot)]

    def _is_explained(self, shot: Shot, change: Change, looked: list[Window]) -> bool:
        if any(
            track.is_event
            and track.covers(change.box)
            and (not change.is_sudden or track.is_burning_at(change.box, shot))
            for track in self._tracks
        ):
            return True
        box, shape = shifted(change.box, shot.shift), shot.frame.image.shape
        widest = max(1.5 * SIDE, 8 * size_of(box))
        return any(window.side <= widest and holds(window.inside(shape, 0.05), box) for window in looked)

    def _look(
        self, shot: Shot, window: Window, earlier: Shot, changes: list[Change], looked: list[Window]
    ) -> None:
        looked.append(window)
        sight = shot.look(self._network, window, earlier)
        for flame in sight.flames:
            if self._is_new_flash(shot, flame, changes):
                self._begin(
                    Track(shot, flame, self._held[max(len(self._held) - 4, 0)], is_flash_in_smoke=True)
                )
        for seen in sight.plumes:
            owners = [track for track in self._tracks if track.covers(shot.at_home(seen.extent))]
            for track in owners:
                track.see(shot, seen)
            # Plumes that meet become one, unless a new one was clearly apart and has yet to be reported.
            merged = [track for track in owners if track.is_event or not self._began_clearly(track)]
            merged.sort(key=lambda track: not track.is_event)
            for younger in merged[1:]:
                merged[0].absorb(younger)
                self._tracks.remove(younger)
            if not owners:
                self._begin(Track(shot, seen, earlier, is_flash_in_smoke=False))

    def _began_clearly(self, track: Track) -> bool:
        return track.is_flash_in_smoke or track.scores[0] >= score_needed(track.first_seen, self._min_score)

    def _begin(self, track: Track) -> None:
        if len(self._tracks) < _MOST_TRACKS:
            self._tracks.append(track)
        elif not track.first.record.warnings:
            degrade(
                track.first.record, f"more than {_MOST_TRACKS} plumes are in view, so some are not followed"
            )

    def _is_new_flash(self, shot: Shot, flame: Sighting, changes: list[Change]) -> bool:
        """A second impact in the smoke of an earlier one."""
        box = shot.at_home(flame.extent)
        around = [track for track in self._tracks if track.covers(box)]
        return (
            flame.plume.score >= score_needed(flame, self._min_score)
            and any(change.is_sudden and meet(change.box, box) for change in changes)
            and any(track.is_event for track in around)
            and not any(track.is_burning_at(box, shot) for track in around)
        )

    def _confirm(self, track: Track) -> None:
        track.is_event = True
        shot, seen, is_clear_before = self._onset(track)
        look = partial(shot.look, self._network, earlier=track.earlier)
        if not track.is_flash_in_smoke:
            closer = measured(look, seen, shot.frame.image.shape)
            seen = max(closer, key=lambda part: part.plume.area_px, default=seen)
        plume = seen.plume
        if self._zones.allow(plume.x - shot.shift[0], plume.y - shot.shift[1]):
            plume.score, plume.onset_seen = max(track.scores), is_clear_before
            shot.onsets.append(seen)

    def _onset(self, track: Track) -> tuple[Shot, Sighting, bool]:
        """Go back through the held frames for as long as the plume shows."""
        shot, seen, box = track.first, track.first_seen, track.origin
        is_held = shot in self._held
        for older in reversed(self._held):
            if is_held and (older.number >= track.first.number or older.record.status == "unusable"):
                continue
            if older.number <= track.earlier.number and older.number:
                return shot, seen, True
            sight = older.look(self._network, older.window(box), track.earlier)
            near = [
                part
                for part in (sight.flames if track.is_flash_in_smoke else sight.plumes)
                if meet(older.at_home(part.extent), box)
            ]
            if not near and shot in self._held:
                return shot, seen, True
            if near:
                shot, seen = older, max(near, key=lambda part: part.plume.area_px)
        return (shot if shot in self._held else self._held[0]), seen, False

    def _release(self) -> ImpactRecord:
        shot = self._held[0]
        record = shot.record
        if self._is_bumped():
            right, down = shot.shift
            degrade(
                record,
                f"the camera has been bumped: the view lies {right:.0f} px right and {down:.0f} px down",
            )
        for seen in shot.onsets:
            self._events += 1
            plume = seen.plume
            plume.track_id, plume.time, plume.elapsed_s = self._events, record.time, record.elapsed_s
            record.findings.append(plume)
        if shot.onsets and self._on_event:
            mask = np.zeros(shot.frame.image.shape[:2], np.uint8)
            for seen in shot.onsets:
                seen.paint(mask)
            clip = [*self._lead_in, *(held.frame for held in self._held)]
            self._on_event(Evidence(record, shot.frame.image, mask, clip))
        self._lead_in.append(self._held.popleft().frame)
        return record

    def _is_bumped(self) -> bool:
        """The oldest held frame is displaced, and those after it stay so. Shake comes back."""
        if math.hypot(*self._held[0].shift) < _BUMP_PX:
            return False
        shifts = self._shifts
        usual = median(x for x, _ in shifts), median(y for _, y in shifts)
        return math.hypot(*usual) >= _BUMP_PX + 2 * median(math.dist(shift, usual) for shift in shifts)
