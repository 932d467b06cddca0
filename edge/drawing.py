"""Frames and numbers boxes on a picture."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

Colour = tuple[int, int, int]
Canvas = NDArray[np.uint8]

MARK_BGR = (255, 255, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_CLEARANCE_PX = 4
_NUMBER_HEIGHT_PX = 26


def mark(
    canvas: Canvas, box: Sequence[float], number: int, colour: Colour = MARK_BGR, size: float | None = None
) -> None:
    """Frame the box, clear of what it holds, and number it above or, at the top edge, below."""
    size = size or max(1.0, canvas.shape[1] / 1400)
    left, top, bottom = frame(canvas, box, round(size + 0.4), colour)
    room = round(_NUMBER_HEIGHT_PX * size)
    write_label(canvas, str(number), left, top - 3 if top >= room else bottom + room, 0.6 * size, colour)


def write_label(canvas: Canvas, text: str, x: int, y: int, scale: float, colour: Colour) -> None:
    """Write on a dark ground from the lower left corner, moved as needed to stay on the canvas."""
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    x, y = max(min(x, canvas.shape[1] - width - 6), 0), min(max(y, height + 6), len(canvas))
    cv2.rectangle(canvas, (x, y - height - 6), (x + width + 6, y), (0, 0, 0), cv2.FILLED)
    cv2.putText(canvas, text, (x + 3, y - 3), _FONT, scale, colour, 1, cv2.LINE_AA)


def frame(
    canvas: Canvas, box: Sequence[float], thickness: int, colour: Colour = MARK_BGR
) -> tuple[int, int, int]:
    left, top = (math.floor(edge) - _CLEARANCE_PX for edge in box[:2])
    right, bottom = (math.ceil(edge) + _CLEARANCE_PX for edge in box[2:])
    cv2.rectangle(canvas, (left, top), (right, bottom), colour, thickness)
    return left, top, bottom
