"""What `edge plate` shows and writes."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import msgspec
import numpy as np

from edge import drawing
from edge.cli.camera_job import CameraJob
from edge.cli.terminal import Column, counted
from edge.instruments.plate.detector import LABELS
from edge.instruments.plate.findings import SIZES, Mark, PlateRecord, Totals, is_hole
from edge.instruments.plate.instrument import Plate
from edge.instruments.plate.scale import count_cells, round_cell
from edge.records import Frame, Image, Record
from edge.sinks import charts, labels, overlay
from edge.sinks.folder import TOTALS, PictureFiles
from edge.sinks.tables import append_rows
from edge.sources.pictures import as_8_bits, as_bgr8

_PIXELS = (Column("x", "x", 7, ".1f"), Column("y", "y", 7, ".1f"), Column("area px", "area_px", 8, ".0f"))
_MILLIMETRES = (
    Column("x mm", "x_mm", 7, ".1f"),
    Column("y mm", "y_mm", 7, ".1f"),
    Column("length mm", "length_mm", 9, ".1f"),
    Column("area mm2", "area_mm2", 8, ".1f"),
)
_OLD_BGR, _DENT_BGR, _BORDER_BGR = (80, 230, 80), (0, 200, 255), (60, 60, 255)


class PlateJob(CameraJob):
    instrument: Plate

    def __init__(self, plate: Plate, has_size: bool, has_before: bool) -> None:
        columns = [Column("kind", "label", 5), *_PIXELS, *_MILLIMETRES * has_size]
        columns += [Column("existing", "existing", 8)] * has_before + [Column("score", "score", 5, ".2f")]
        super().__init__(plate, Mark, "mark", columns)

    def summary(self, record: Record) -> str:
        assert isinstance(record, PlateRecord)
        totals = record.totals
        holes = f"{counted(totals.holes, 'hole')} ({totals.small} small, {totals.large} large"
        dents = counted(totals.dents, "dent")
        if totals.new_holes is None:
            text = f"{holes}), {dents}"
        else:
            text = f"{holes}; {totals.new_holes} new), {dents} ({totals.new_dents} new)"
        text += f", {counted(totals.others, 'other mark')}" * bool(totals.others)
        return f"{text} {'within the outline' if record.corners else 'in the whole picture'}"

    def still(self, pictures: PictureFiles, frame: Frame, source: str) -> Record:
        record = self.instrument.measure(frame, source)
        marks = record.findings
        photo = as_8_bits(frame.image, frame.bits or 8)
        row = [record.source, record.status, *msgspec.structs.astuple(record.totals), record.before]
        pictures.add_rows(TOTALS, ["source", "status", *Totals.__struct_fields__, "before"], [row])
        taught = (labels.Mark.of(mark) for mark in marks)
        pictures.label(
            photo, [mark._replace(label=LABELS[0]) if mark.label in SIZES else mark for mark in taught]
        )
        colours = [_colour(mark) for mark in marks]
        overlay.save_sheets(pictures, photo, [mark.box for mark in marks], colours)
        overlay.save_marked(pictures, _marked(photo, record, marks, colours))
        _save_charts(pictures, record, marks, photo)
        return record


def _colour(mark: Mark) -> drawing.Colour:
    return _OLD_BGR if mark.existing else drawing.MARK_BGR if is_hole(mark.label) else _DENT_BGR


def _marked(
    photo: Image, record: PlateRecord, marks: Sequence[Mark], colours: Sequence[drawing.Colour]
) -> Image:
    canvas = photo.copy() if photo.ndim == 3 else as_bgr8(photo)
    size = max(1.0, canvas.shape[1] / 1400)
    if record.corners:
        cv2.polylines(canvas, [np.round(record.corners).astype(np.int32)], True, _BORDER_BGR, round(size))
    for number, (mark, colour) in enumerate(zip(marks, colours, strict=True), 1):
        if mark.outline:
            cv2.polylines(
                canvas, [np.round(np.multiply(mark.outline, 16)).astype(np.int32)], True, colour, shift=4
            )
        # Numbers stay small, so that they hide few neighbours.
        drawing.mark(canvas, mark.box, number, colour, min(size, 1.2) * 0.8)
    key = [
        ("hole", drawing.MARK_BGR),
        ("dent", _DENT_BGR),
        *[("existing", _OLD_BGR)] * (record.totals.new_holes is not None),
    ]
    for line, (word, colour) in enumerate(key, 1):
        drawing.write_label(canvas, word, 0, round(18 * size * line), 0.45 * size, colour)
    return canvas


def _save_charts(pictures: PictureFiles, record: PlateRecord, marks: Sequence[Mark], photo: Image) -> None:
    """Of the new holes where they are known, and else of all."""
    only_new = record.totals.new_holes is not None
    holes = [mark for mark in marks if is_hole(mark.label) and not (only_new and mark.existing is not False)]
    noun = "New holes" if only_new else "Holes"
    if record.grid and record.size_mm:
        extent, cell, unit = record.size_mm, record.grid.cell_mm, "mm"
        counts, areas = record.grid.new_holes or record.grid.holes, [hole.area_mm2 for hole in holes]
        heading = [
            f"{noun.lower()}: y mm \\ x mm",
            *(f"{cell * column:g}" for column in range(len(counts[0]))),
        ]
        rows = [[f"{cell * index:g}", *row] for index, row in enumerate(counts)]
        append_rows(pictures.folder / f"{pictures.stem}.grid.csv", [heading, *rows])
    else:
        extent, unit = (photo.shape[1], photo.shape[0]), "px"
        cell, areas = round_cell(extent), [hole.area_px for hole in holes]
        counts = count_cells([(hole.x, hole.y) for hole in holes], extent, cell)
    pictures.save(
        "density.png",
        charts.density_map(np.array(counts), extent, cell, f"{noun} in cells of {cell:g} {unit}"),
    )
    diameters = [2 * (area / np.pi) ** 0.5 for area in areas if area]
    title = f"{noun} by the diameter of a circle of their area, in {unit}"
    pictures.save("sizes.png", charts.histogram(diameters, title))
