"""Draws numbered findings on a picture, and cuts a snippet of each."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edge.drawing import Colour, frame, mark, write_label
from edge.records import Array, Box, Finding, Image
from edge.sinks.folder import PictureFiles
from edge.sources.pictures import as_bgr8
from edge.vision.tiles import cut_out

_LEAST_MARGIN_PX = 48
_SNIPPET_PX = 320
_CLOSE_UP_PX, _SHEET_COLUMNS, _SHEET_ROWS = 96, 20, 25
_LONGEST_JPEG_SIDE = 65_500


def save_overlay(files: PictureFiles, picture: Image, findings: Sequence[Finding]) -> None:
    """`picture` is 8-bit BGR, and is left as it is."""
    marked = picture.copy()
    for number, finding in enumerate(findings, 1):
        mark(marked, finding.box, number)
        files.save_snippet(number, snippet(picture, finding.box))
    save_marked(files, marked)


def save_marked(files: PictureFiles, marked: Image) -> None:
    files.save("overlay.jpg" if max(marked.shape) <= _LONGEST_JPEG_SIDE else "overlay.png", marked)


def save_sheets(files: PictureFiles, picture: Image, boxes: Sequence[Box], colours: Sequence[Colour]) -> None:
    """Numbered close-ups side by side, for findings that are too many for a snippet each."""
    side, a_sheet = _CLOSE_UP_PX, _SHEET_COLUMNS * _SHEET_ROWS
    for first in range(0, len(boxes), a_sheet):
        chosen = boxes[first : first + a_sheet]
        sheet = np.zeros(
            (math.ceil(len(chosen) / _SHEET_COLUMNS) * side, min(len(chosen), _SHEET_COLUMNS) * side, 3),
            np.uint8,
        )
        for index, box in enumerate(chosen):
            x0, y0, x1, y1 = box
            span = round(max(32, 2 * (x1 - x0), 2 * (y1 - y0)))
            left, top = round((x0 + x1 - span) / 2), round((y0 + y1 - span) / 2)
            crop = as_bgr8(cut_out(picture, (left, top, left + span, top + span)))
            close: Array = cv2.resize(
                crop, (side - 2,) * 2, interpolation=cv2.INTER_AREA if span > side else cv2.INTER_LINEAR
            )
            frame(
                close,
                moved(box, -left, -top, len(close) / span, len(close) / span),
                1,
                colours[first + index],
            )
            write_label(close, str(first + index + 1), 0, 0, 0.4, colours[first + index])
            row, column = divmod(index, _SHEET_COLUMNS)
            sheet[row * side :, column * side :][: len(close), : len(close)] = close
        files.save(f"marks-{first // a_sheet + 1}.jpg", sheet)


def surroundings(box: Box) -> tuple[int, int, int, int]:
    """The pixels that a snippet shows, as x0, y0, x1, y1 with the ends excluded. May pass the edges."""
    x0, y0, x1, y1 = box
    margin = max(_LEAST_MARGIN_PX, max(x1 - x0, y1 - y0) / 2)
    return math.floor(x0 - margin), math.floor(y0 - margin), math.ceil(x1 + margin), math.ceil(y1 + margin)


def snippet(picture: Image, box: Box) -> Image:
    """The box and its surroundings, enlarged if small."""
    left, top, right, bottom = surroundings(box)
    left, top = max(left, 0), max(top, 0)
    crop = picture[top:bottom, left:right]
    zoom = max(1, round(_SNIPPET_PX / max(crop.shape[:2])))
    enlarged: Array = cv2.resize(crop, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    frame(enlarged, moved(box, -left, -top, zoom, zoom), 1)
    return enlarged


def moved(box: Box, right: float, down: float, x_scale: float = 1.0, y_scale: float = 1.0) -> Box:
    """The box after its picture was shifted and then resized."""
    x0, x1 = ((x + right + 0.5) * x_scale - 0.5 for x in box[::2])
    y0, y1 = ((y + down + 0.5) * y_scale - 0.5 for y in box[1::2])
    return x0, y0, x1, y1
