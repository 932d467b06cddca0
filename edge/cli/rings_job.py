"""How `edge rings` measures and shows a picture or a stereo pair."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import msgspec

from edge.cli.camera_job import CameraJob
from edge.cli.terminal import Column, counted
from edge.drawing import MARK_BGR, write_label
from edge.errors import SettingError
from edge.instruments.rings.findings import Distance, PooledDistance, RingTarget, StereoRecord, StereoTarget
from edge.instruments.rings.instrument import Rings
from edge.instruments.rings.stereo import DistancePool, StereoRings
from edge.records import Finding, Frame, Record
from edge.sinks.folder import DISTANCES, POINTS, PictureFiles
from edge.sources.frames import Reading, Source
from edge.sources.paths import expand_paths
from edge.sources.pictures import PICTURE_SUFFIXES, as_bgr8, read_picture

_ID = Column("id", "id", 6)
_PICTURE_COLUMNS = (
    _ID,
    Column("code", "code", 6),
    Column("x", "x", 9, ".3f"),
    Column("y", "y", 9, ".3f"),
    Column("sigma px", "sigma_px", 8, ".4f"),
    Column("radius px", "ellipse_major_px", 9, ".1f"),
    Column("margin", "margin", 6, ".2f"),
)
_STEREO_COLUMNS = (_ID, Column("x y z", "place", 35), Column("error px", "reprojection_px", 8, ".3f"))
_POINT_HEADING = ("image", "id", "x", "y")
_DISTANCE_HEADING = ("id_1", "id_2", "distance", "deviation", "count", "rejected")
_SUBPIXEL_BITS = 4


def _save_overlay(pictures: PictureFiles, ending: str, frame: Frame, targets: Iterable[Any]) -> None:
    canvas = as_bgr8(frame.image).copy()
    size, fine = max(1.0, canvas.shape[1] / 2000), 1 << _SUBPIXEL_BITS
    for target in targets:
        radius = target.ellipse_major_px + 2
        centre = round(target.x * fine), round(target.y * fine)
        cv2.circle(canvas, centre, round(radius * fine), MARK_BGR, round(size), cv2.LINE_AA, _SUBPIXEL_BITS)
        if target.id is not None:
            above = target.y - (target.box[3] - target.box[1]) / 2 - 2
            write_label(canvas, str(target.id), round(target.x), round(above), 0.55 * size, MARK_BGR)
    pictures.save(ending, canvas)


class RingsJob(CameraJob):
    def __init__(self, rings: Rings) -> None:
        super().__init__(rings, RingTarget, "target", _PICTURE_COLUMNS)

    def measure(
        self, path: Source, source: str, pictures: PictureFiles | None, on_progress: Callable[[float], None]
    ) -> Generator[Record, None, None]:
        for record in super().measure(path, source, pictures, on_progress):
            if pictures:
                image = f"{source}#{record.frame}" if path.is_sequence else source
                targets = (found for found in record.findings if isinstance(found, RingTarget))
                pictures.add_rows(POINTS, _POINT_HEADING, ((image, t.id, t.x, t.y) for t in targets), "utf-8")
            yield record

    def save_still(self, pictures: PictureFiles, frame: Frame, record: Record) -> None:
        _save_overlay(pictures, "overlay.jpg", frame, record.findings)

    def summary(self, record: Record) -> str:
        dots = sum(finding.label == "dot" for finding in record.findings)
        return counted(len(record.findings) - dots, "target") + (f", {counted(dots, 'dot')}" if dots else "")


def find_pairs(inputs: Sequence[Path]) -> list[tuple[Path, Path]]:
    """Two folders pair their pictures in the order of their names."""
    if len(inputs) % 2:
        raise SettingError(f"stereo inputs come as LEFT RIGHT, but there are {len(inputs)}")
    pairs: list[tuple[Path, Path]] = []
    for named in zip(inputs[::2], inputs[1::2], strict=True):
        left, right = (list(expand_paths([p], PICTURE_SUFFIXES)) if p.is_dir() else [p] for p in named)
        if len(left) != len(right):
            raise SettingError(
                f"{named[0]} has {counted(len(left), 'picture')}, but {named[1]} has {len(right)}"
            )
        pairs += zip(left, right, strict=True)
    return pairs


def pair_sources(inputs: Sequence[Path]) -> list[Source]:
    def read(pair: Sequence[Path], _: object) -> list[Frame]:
        return [read_picture(path) for path in pair]

    return [
        Source(str(pair[0]), pair[0], False, partial(read, pair), Reading()) for pair in find_pairs(inputs)
    ]


class StereoJob:
    suffixes: Sequence[str] = PICTURE_SUFFIXES
    finding_type: type[Finding] = StereoTarget
    noun = "point"

    def __init__(
        self,
        rings: Rings,
        calibration: Path,
        between: list[int] | None,
        inputs: Sequence[Path],
    ) -> None:
        self._stereo = StereoRings(calibration, rings, between)
        self._shows_all = between is not None
        self._pairs = self._to_come = len(find_pairs(inputs))
        self._pool = DistancePool()

    def columns(self, path: Source) -> Sequence[Column]:
        return _STEREO_COLUMNS

    def measure(
        self, path: Source, source: str, pictures: PictureFiles | None, on_progress: Callable[[float], None]
    ) -> Generator[Record, None, None]:
        self._to_come -= 1
        try:
            left, right = path.frames()
            record = self._stereo.measure(left, right)
            self._pool.add(record)
            if pictures:
                self._save(pictures, left, right, record)
        finally:
            # The earlier pairs are pooled even if the last one fails.
            pooled = [] if self._to_come else self._pool.pooled()
            if pictures and pooled:
                rows = ((*d.ids, d.distance, d.deviation, d.count, d.rejected) for d in pooled)
                pictures.add_rows(DISTANCES, _DISTANCE_HEADING, rows, "utf-8")
        if self._pairs > 1 and not self._to_come:
            record.pooled = pooled
        yield record

    def _save(self, pictures: PictureFiles, left: Frame, right: Frame, record: StereoRecord) -> None:
        lefts = record.findings
        rights = [msgspec.structs.replace(point, x=point.x_right, y=point.y_right) for point in lefts]
        for ending, frame, source, targets in (
            ("overlay.jpg", left, record.source, lefts),
            ("overlay-right.jpg", right, record.source_right, rights),
        ):
            _save_overlay(pictures, ending, frame, targets)
            pictures.add_rows(POINTS, _POINT_HEADING, ((source, t.id, t.x, t.y) for t in targets), "utf-8")

    def summary(self, record: Record) -> str:
        assert isinstance(record, StereoRecord)
        lines = [counted(len(record.findings), self.noun)]
        distances = record.distances if self._pairs == 1 else record.pooled
        if distances:
            units = record.units or "the calibration's units"
            lines.append(
                f"distances in {units}" + (f", pooled over {self._pairs} pairs" if record.pooled else "")
            )
            lines += map(_distance_line, distances if self._shows_all else _successive(distances))
            lines.append(f"--json and --out hold all {len(distances)}")
        return "\n".join(lines)


def _successive(distances: Sequence[Distance]) -> list[Distance]:
    neighbours = set(pairwise(sorted({number for distance in distances for number in distance.ids})))
    return [distance for distance in distances if distance.ids in neighbours]


def _distance_line(distance: Distance) -> str:
    line = f"{distance.ids[0]:6d} to {distance.ids[1]:<6d}{distance.distance:#12.7g}"
    if isinstance(distance, PooledDistance):
        deviation = "-" if distance.deviation is None else f"{distance.deviation:.2g}"
        line += f"  sd {deviation:<8} {distance.count} kept, {distance.rejected} rejected"
    return line
