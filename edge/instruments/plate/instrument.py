"""Counts and sizes the holes in a photo of a witness plate."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path

import cv2
import numpy as np

from edge.engine.model_folder import ModelFolder
from edge.errors import InputError, SettingError
from edge.instruments.camera import CameraInstrument
from edge.instruments.plate.border import WHOLE, Border, find_border, picture_corners, read_corners, shrunk
from edge.instruments.plate.detector import LABELS, Detector, Sight
from edge.instruments.plate.earlier import Earlier
from edge.instruments.plate.findings import SIZES, Mark, PlateRecord, Totals, is_hole
from edge.instruments.plate.lens import Lens
from edge.instruments.plate.openings import trace_openings
from edge.instruments.plate.registration import Overview
from edge.instruments.plate.scale import MAX_GRID_SIDE, Scale, round_cell
from edge.records import Array, Frame
from edge.sources.pictures import PICTURE_SUFFIXES, as_grey8, read_picture
from edge.vision import units
from edge.vision.boxes import Detections
from edge.vision.calibration import Camera
from edge.vision.quality import degrade

LARGE_BOX_PX2 = 1000
_OVERVIEW_PX = 1300
_CONTEXT_PX = 48
_SMALL_SHARE = 0.1
_BOWED_MM = 2.0

Photo = str | os.PathLike[str] | Array | Frame


class Plate(CameraInstrument[PlateRecord]):
    """Lengths and areas are text with a unit, such as "2x3.5m", or else numbers of millimetres.

    `before` is the earlier photo, or a folder of them named like the later ones. `corners` are four x, y
    pairs, or "whole". `split` is the area from which a hole is large, and `grid` the side of a counting cell.
    """

    name = "plate"
    record_type = PlateRecord

    def __init__(
        self,
        model: str | Path | None = None,
        backend: str | None = None,
        threads: int = 1,
        *,
        min_score: float | None = None,
        before: Photo | None = None,
        corners: str | Sequence[Sequence[float]] | Array | None = None,
        size: str | tuple[float, float] | None = None,
        camera: str | os.PathLike[str] | Camera | None = None,
        split: str | float | None = None,
        grid: str | float | None = None,
    ) -> None:
        if size is None and not (split is None and grid is None):
            raise SettingError("a split in square millimetres and a grid need the plate's size")
        self._size_mm = None if size is None else _size_mm(size)
        self._split_mm2 = None if split is None else _amount(split, units.area_mm2, "split")
        self._cell_mm = None if grid is None else _amount(grid, units.length_mm, "grid")
        if self._size_mm and self._cell_mm and max(self._size_mm) > MAX_GRID_SIDE * self._cell_mm:
            raise SettingError(f"the grid would have more than {MAX_GRID_SIDE} cells a side")
        self._is_whole = isinstance(corners, str) and corners.strip().lower() == WHOLE
        self._corners = None if corners is None or self._is_whole else read_corners(corners)
        self._camera = camera if camera is None or isinstance(camera, Camera) else Camera.read(camera)
        folder = ModelFolder.open(self.name, model)
        super().__init__(folder.identity)
        self._detector = Detector(folder, backend, threads, min_score)
        is_folder = isinstance(before, str | os.PathLike) and Path(before).is_dir()
        self._before_folder = Path(str(before)) if is_folder else None
        self._earlier = None if before is None or is_folder else self._remember(before)

    def measure(
        self, image: Array | Frame, source: str | None = None, before: Photo | None = None
    ) -> PlateRecord:
        """Measure one photo: grey, or BGR as OpenCV gives it. `before` stands in for the instrument's own."""
        frame, record = self._begin_still(image, source)
        self._measure(frame, record, None if before is None else self._remember(before))
        return record

    def _measure(self, frame: Frame, record: PlateRecord, earlier: Earlier | None = None) -> None:
        try:
            self._fill(
                frame, record, earlier or self._earlier or self._namesake(frame.source or record.source)
            )
        except InputError as error:
            raise InputError(f"{record.source or 'the photo'}: {error}") from error

    def _fill(self, frame: Frame, record: PlateRecord, earlier: Earlier | None) -> None:
        lens = Lens(self._camera, frame)
        overview = self._overview(frame, lens, self._corners, self._size_mm)
        scale = self._judge_border(frame, overview.border, lens, record)
        sight, found = self._look(frame, overview.border)
        found = found[found.scores >= (self._detector.min_new_score if earlier else self._detector.min_score)]
        found = found[np.lexsort((found.boxes[:, 0], found.boxes[:, 1] + found.boxes[:, 3]))]
        if earlier:
            existing, error_px = earlier.compare(frame.image, overview, found.boxes)
            record.before, record.registration_error_px = earlier.name, round(error_px, 2)
            kept = (found.scores >= self._detector.min_score) | np.array(
                [was is False for was in existing], bool
            )
            found, existing = found[kept], list(compress(existing, kept))
        marks = self._marks(frame.image, sight, found)
        if earlier:
            for mark, was_there in zip(marks, existing, strict=True):
                mark.existing = was_there
            if unknown := existing.count(None):
                degrade(record, f"the earlier photo does not show the place of {unknown} of the marks")
        if scale:
            scale.place(marks)
        holes = [mark for mark in marks if is_hole(mark.label)]
        for hole in holes:
            if hole.label == LABELS[0]:
                hole.label = SIZES[self._is_large(hole)]
        if scale:
            record.size_mm = scale.size_mm
            record.grid = scale.grid(holes, self._cell_mm or round_cell(scale.size_mm), earlier is not None)
        record.findings, record.totals = marks, _totals(marks, self._is_large, earlier is not None)

    def _overview(
        self, frame: Frame, lens: Lens, corners: Array | None, size_mm: tuple[float, float] | None
    ) -> Overview:
        small, factor = shrunk(frame.image, _OVERVIEW_PX)
        if corners is not None:
            border = Border.through(corners, lens)
            size = np.array(frame.image.shape[1::-1])
            if (abs(corners / size - 0.5) > 0.75).any():
                raise InputError(f"the corners lie far outside the picture, which is {size[0]}x{size[1]}")
            return Overview(as_grey8(small), factor, border)
        fits = size_mm and (lambda corners: Scale(corners, size_mm, lens).fits)
        found = None if self._is_whole else find_border(frame.image, small, factor, lens, fits)
        return Overview(as_grey8(small), factor, found)

    def _judge_border(
        self, frame: Frame, border: Border | None, lens: Lens, record: PlateRecord
    ) -> Scale | None:
        """Put the outline into the record, with any doubt about it, and return the scale if it gives one."""
        height, width = frame.image.shape[:2]
        if border:
            record.corners = [(x, y) for x, y in lens.real(border.corners).round(1).tolist()]
            share = cv2.contourArea(border.path.astype(np.float32)) / width / height
            if share < _SMALL_SHARE and self._corners is None:
                record.warnings.append(
                    f"only an outline of {share:.0%} of the picture was taken for the plate"
                )
        if self._size_mm is None:
            return None
        if border and not border.is_cut:
            scale = Scale(border.corners, self._size_mm, lens)
            bow_mm = border.bow_px * max(self._size_mm) / np.ptp(border.corners, axis=0).max()
            if bow_mm > _BOWED_MM:
                cause = "the plate is bent" if self._camera else "give the camera's calibration"
                degrade(record, f"an edge bows by {bow_mm:.0f} mm, and places may be off as much: {cause}")
            if scale.fits:
                return scale
            if self._corners is not None:
                degrade(record, "the corners do not have the shape of a plate of this size")
                return scale
            problem = "the outline found does not have the shape of a plate of this size"
        elif self._is_whole or (not border and _is_cropped_to(self._size_mm, width, height)):
            if not self._is_whole:
                record.warnings.append(
                    "the picture has the plate's shape, so its edges are taken for the plate's"
                )
            return Scale(lens.ideal(picture_corners(frame.image)), self._size_mm, lens)
        else:
            problem = "the plate's four corners are not in sight"
        if self._split_mm2:
            raise InputError(f"{problem}, so holes cannot be split by square millimetres: give the corners")
        degrade(record, f"{problem}, so there are no millimetres: give the corners")
        return None

    def _look(self, frame: Frame, border: Border | None) -> tuple[Sight, Detections]:
        height, width = frame.image.shape[:2]
        sight = self._detector.look(
            frame.image, border.region(width, height, _CONTEXT_PX) if border else (0, 0, width, height)
        )
        boxes = sight.marks.boxes
        return sight, sight.marks[
            border.holds((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5)
        ] if border else sight.marks

    def _marks(self, image: Array, sight: Sight, found: Detections) -> list[Mark]:
        marks = []
        for box, score, label in zip(
            found.boxes - 0.5, found.scores.tolist(), found.classes.tolist(), strict=True
        ):
            x0, y0, x1, y1 = box.round(1).tolist()
            x, y = round((x0 + x1) / 2, 2), round((y0 + y1) / 2, 2)
            marks.append(
                Mark(
                    x=x, y=y, box=(x0, y0, x1, y1), score=round(score, 3), label=self._detector.labels[label]
                )
            )
        holes = [index for index, mark in enumerate(marks) if is_hole(mark.label)]
        for index, opening in zip(holes, trace_openings(image, sight, found.boxes[holes]), strict=True):
            if opening:
                hole = marks[index]
                hole.x, hole.y, hole.area_px = (
                    round(opening.x, 2),
                    round(opening.y, 2),
                    round(opening.area_px, 1),
                )
                hole.outline = [(x, y) for x, y in opening.outline.round(1).tolist()]
        return marks

    def _is_large(self, hole: Mark) -> bool:
        if self._split_mm2:
            ellipse_mm2 = np.pi / 4 * (hole.length_mm or 0) * (hole.width_mm or 0)
            return (hole.area_mm2 or ellipse_mm2) >= self._split_mm2
        x0, y0, x1, y1 = hole.box
        return (x1 - x0) * (y1 - y0) >= LARGE_BOX_PX2

    def _remember(self, photo: Photo) -> Earlier:
        picture = read_picture(photo) if isinstance(photo, str | os.PathLike) else photo
        frame, record = self._begin_still(picture, None)
        if record.status == "unusable":
            raise InputError(f"{record.source or 'the earlier photo'}: {record.warnings[0]}")
        # Registration takes up the lens's distortion, so this photo may be from any camera.
        overview = self._overview(frame, Lens(None, frame), None, None)
        if self._corners is not None:
            overview.border = None  # The outline that can be found need not be the one that was given.
        return Earlier(record.source, as_grey8(frame.image), overview, self._look(frame, overview.border)[1])

    def _namesake(self, source: str | None) -> Earlier | None:
        if self._before_folder is None:
            return None
        stem = Path(source or "").stem.casefold()
        paths = [
            path
            for path in self._before_folder.iterdir()
            if path.stem.casefold() == stem and path.suffix.lower() in PICTURE_SUFFIXES
        ]
        if len(paths) != 1:
            raise InputError(
                f"{self._before_folder} must hold one earlier photo of that name, not {len(paths)}"
            )
        return self._remember(paths[0])


def _amount(value: str | float, read: Callable[[str], float], name: str) -> float:
    if isinstance(value, str):
        return read(value)
    if not 0 < value < np.inf:
        raise SettingError(f"the {name} must be more than zero, not {value}")
    return float(value)


def _size_mm(size: str | tuple[float, float]) -> tuple[float, float]:
    if isinstance(size, str):
        return units.size_mm(size)
    if np.shape(size) != (2,):
        raise SettingError(f"the size must be two lengths, not {size!r}")
    return _amount(size[0], units.length_mm, "size"), _amount(size[1], units.length_mm, "size")


def _is_cropped_to(size_mm: tuple[float, float], width: int, height: int) -> bool:
    return abs(max(size_mm) / min(size_mm) * min(width, height) / max(width, height) - 1) < 0.005


def _totals(marks: Sequence[Mark], is_large: Callable[[Mark], bool], has_before: bool) -> Totals:
    def count(chosen: Sequence[Mark]) -> tuple[int, int, int, int]:
        holes = [mark for mark in chosen if is_hole(mark.label)]
        large = sum(map(is_large, holes))
        return (
            len(holes),
            len(holes) - large,
            large,
            sum(mark.label.casefold() == LABELS[1] for mark in chosen),
        )

    totals = Totals()
    totals.holes, totals.small, totals.large, totals.dents = count(marks)
    totals.others = len(marks) - totals.holes - totals.dents
    if has_before:
        new = [mark for mark in marks if mark.existing is False]
        totals.new_holes, totals.new_small, totals.new_large, totals.new_dents = count(new)
    return totals
