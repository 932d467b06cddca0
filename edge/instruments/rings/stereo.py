"""Turns the targets of a calibrated pair of pictures into points and distances."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from edge.errors import InputError
from edge.instruments.rings.findings import Distance, PooledDistance, RingTarget, StereoRecord, StereoTarget
from edge.instruments.rings.instrument import Rings
from edge.records import Array, Frame, Record
from edge.sources.frames import as_frame
from edge.sources.pictures import read_picture
from edge.vision.calibration import SensorView, StereoRig
from edge.vision.quality import degrade

Picture = str | os.PathLike[str] | Array | Frame

MOST_IDS = 300
"""Distances between all of more ids than this would swamp a record."""
_WORST_PX, _POOR_PX = 2.0, 0.5


class Sighting(NamedTuple):
    """One picture's coded targets, and their centres on the sensor."""

    record: Record
    targets: list[RingTarget]
    centres: Array
    size: tuple[int, int]

    @classmethod
    def of(cls, rings: Rings, picture: Picture) -> Sighting:
        frame = read_picture(picture) if isinstance(picture, str | os.PathLike) else as_frame(picture, 0)
        record = rings.measure(frame)
        targets = [found for found in record.findings if found.id is not None]
        view = SensorView(frame.orientation, frame.image.shape[1], frame.image.shape[0])
        centres = np.reshape([(target.x, target.y) for target in targets], (-1, 2))
        return cls(record, targets, view.to_sensor(centres), view.size)


class StereoRings:
    """`between` names the ids whose distances are wanted. By default, all."""

    def __init__(
        self,
        calibration: str | os.PathLike[str] | StereoRig,
        rings: Rings | None = None,
        between: Iterable[int] | None = None,
    ) -> None:
        self.rig = calibration if isinstance(calibration, StereoRig) else StereoRig.read(calibration)
        self._rings = rings or Rings()
        self._between = None if between is None else set(between)

    def measure(self, left: Picture, right: Picture) -> StereoRecord:
        """Measure two files or arrays. The findings are the targets that both show."""
        seen = Sighting.of(self._rings, left), Sighting.of(self._rings, right)
        record = StereoRecord(**msgspec.structs.asdict(seen[0].record), source_right=seen[1].record.source)
        record.units, record.warnings = self.rig.units, []
        for side, sighting, camera in zip(
            ("left", "right"), seen, (self.rig.left, self.rig.right), strict=True
        ):
            try:
                camera.check_size(*sighting.size)
            except InputError as error:
                raise InputError(f"{sighting.record.source or side}: {error}") from error
            record.warnings += [f"{side}: {warning}" for warning in sighting.record.warnings]
        record.status = max((s.record.status for s in seen), key=("ok", "degraded", "unusable").index)
        points = self._match(*seen, record)
        record.findings = list(points)
        record.distances = self._distances(points, record)
        return record

    def _match(self, left: Sighting, right: Sighting, record: StereoRecord) -> list[StereoTarget]:
        by_id = defaultdict(list)
        for j, target in enumerate(right.targets):
            by_id[target.id].append(j)
        candidates = [(i, j) for i, target in enumerate(left.targets) for j in by_id[target.id]]
        if not candidates:
            if left.targets or right.targets:
                degrade(record, "no target is in both pictures")
            return []
        lefts, rights = np.transpose(candidates)
        points, errors = triangulate(self.rig, left.centres[lefts], right.centres[rights])
        swapped = triangulate(self.rig, right.centres[rights], left.centres[lefts])[1]
        ids = np.array([left.targets[i].id for i in lefts])
        typical, typical_swapped = (
            float(np.median([these[ids == number].min() for number in set(ids)]))
            for these in (errors, swapped)
        )
        pair = f"{record.source or 'left'} and {record.source_right or 'right'}"
        if typical > _POOR_PX and typical_swapped < min(typical / 3, _WORST_PX):
            raise InputError(f"{pair} are swapped: they fit the calibration only the other way round")
        if typical > _WORST_PX:
            raise InputError(
                f"{pair} do not fit the calibration: they are not of one moment, or the rig has changed"
            )
        if typical > _POOR_PX:
            degrade(record, f"the pair fits the calibration poorly: the median error is {typical:.2f} px")

        # Where a code occurs twice, only the geometry can tell which is which.
        fitting = np.flatnonzero(errors <= _WORST_PX)
        uses = np.bincount(lefts[fitting]), np.bincount(rights[fitting])
        sure = [k for k in fitting if uses[0][lefts[k]] == uses[1][rights[k]] == 1]
        if lost := sorted(set(ids.tolist()) - set(ids[sure].tolist())):
            degrade(record, f"ids left out because no single point fits both pictures: {str(lost)[1:-1]}")
        return [
            StereoTarget(
                **msgspec.structs.asdict(left.targets[lefts[k]]),
                x_right=right.targets[rights[k]].x,
                y_right=right.targets[rights[k]].y,
                xyz=tuple(points[k].round(7).tolist()),
                reprojection_px=round(float(errors[k]), 4),
            )
            for k in sure
        ]

    def _distances(self, points: Sequence[StereoTarget], record: Record) -> list[Distance]:
        counts = Counter(point.id for point in points)
        places = {
            point.id: point.xyz
            for point in points
            if point.id is not None and counts[point.id] == 1 and point.id in (self._between or counts)
        }
        if len(places) > MOST_IDS:
            record.warnings.append(f"no distances between more than {MOST_IDS} ids: name some with --between")
            return []
        if missing := sorted((self._between or set()) - places.keys()):
            record.warnings.append(
                f"ids asked for but not measured: {len(missing)}, the first being {missing[0]}"
            )
        xyz = np.reshape(list(places.values()), (-1, 3))
        first, second = np.triu_indices(len(xyz), 1)
        lengths = np.linalg.norm(xyz[first] - xyz[second], axis=1).round(7).tolist()
        return list(map(Distance, combinations(places, 2), lengths))


def triangulate(rig: StereoRig, left: Array, right: Array) -> tuple[Array, Array]:
    """Points in the left camera's frame, and their errors in pixels: infinite if behind a camera."""
    baseline = np.linalg.norm(rig.translation)
    second = np.column_stack([rig.rotation, rig.translation / baseline])
    found = cv2.triangulatePoints(np.eye(3, 4), second, rig.left.rays(left).T, rig.right.rays(right).T)
    points = (found[:3] * baseline / np.where(found[3] == 0, -1e-12, found[3])).T
    beyond = points @ rig.rotation.T + rig.translation
    misses = np.hstack([rig.left.project(points) - left, rig.right.project(beyond) - right])
    in_front = (points[:, 2] > 0) & (beyond[:, 2] > 0)
    return points, np.where(in_front, np.sqrt((misses**2).sum(axis=1) / 2), np.inf)


class DistancePool:
    """Gathers the distances of repeated pairs."""

    def __init__(self, records: Iterable[StereoRecord] = ()) -> None:
        self._lengths: dict[tuple[int, int], list[float]] = defaultdict(list)
        for record in records:
            self.add(record)

    def add(self, record: StereoRecord) -> None:
        for measured in record.distances:
            self._lengths[measured.ids].append(measured.distance)

    def pooled(self) -> list[PooledDistance]:
        """Each distance's mean, once all values over three standard deviations from it have been dropped."""
        return [_pooled(ids, np.array(lengths)) for ids, lengths in sorted(self._lengths.items())]


def _pooled(ids: tuple[int, int], lengths: Array) -> PooledDistance:
    kept = lengths
    while len(kept) > 1 and (outlying := np.abs(kept - kept.mean()) > 3 * kept.std(ddof=1)).any():
        kept = kept[~outlying]
    deviation = round(float(kept.std(ddof=1)), 7) if len(kept) > 1 else None
    return PooledDistance(ids, round(float(kept.mean()), 7), deviation, len(kept), len(lengths) - len(kept))
