"""A density map and a histogram, as pictures."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edge.records import Array, Image
from edge.vision.units import round_step

_PLOT_PX = 900
_MARGIN_PX = 60
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_INK, _RULE, _FILL = (30, 30, 30), (205, 205, 205), (150, 80, 20)
_MOST_TICKS = 12


def density_map(counts: Array, extent: tuple[float, float], cell: float, title: str) -> Image:
    """`counts` is [row][column], over an area of this width and height."""
    zoom = _PLOT_PX / max(extent)
    canvas = _page(round(extent[0] * zoom), round(extent[1] * zoom), title)
    x, y = (
        np.minimum(np.arange(cells + 1) * cell, side)
        for cells, side in zip(counts.shape[::-1], extent, strict=True)
    )
    xs, ys = ((edges * zoom + _MARGIN_PX).round().astype(int).tolist() for edges in (x, y))
    shares = counts / max(counts.max(), 1)
    for (row, column), share in np.ndenumerate(shares):
        corners = (xs[column], ys[row]), (xs[column + 1], ys[row + 1])
        cv2.rectangle(canvas, *corners, [255 + (level - 255) * share for level in _FILL], cv2.FILLED)
        cv2.rectangle(canvas, *corners, _RULE)
        if min(np.subtract(*corners[::-1])) >= 24:
            across, down = np.mean(corners, axis=0)
            _write(canvas, str(counts[row, column]), across, down, (255,) * 3 if share > 0.55 else _INK)
    step = math.ceil(max(counts.shape) / _MOST_TICKS)
    for value, place in zip(x[::step], xs[::step], strict=True):
        _write(canvas, f"{value:g}", place, ys[-1] + 16)
    for value, place in zip(y[::step], ys[::step], strict=True):
        _write(canvas, f"{value:g}", _MARGIN_PX / 2, place)
    return canvas


def histogram(values: Sequence[float], title: str) -> Image:
    """From 0, in bins of a round width."""
    height, highest = _PLOT_PX // 2, max(values, default=1)
    canvas = _page(_PLOT_PX, height, title)
    width = round_step(highest / 30)
    counts = np.bincount((np.array(values) // width).astype(int), minlength=int(highest // width) + 1)
    xs, base = (
        np.linspace(_MARGIN_PX, _MARGIN_PX + _PLOT_PX, len(counts) + 1).astype(int),
        _MARGIN_PX + height,
    )
    for count, left, right in zip(counts.tolist(), xs, xs[1:], strict=False):
        if count:
            top = base - round(count / counts.max() * (height - 20))
            cv2.rectangle(canvas, (left + 1, top), (right - 1, base), _FILL, cv2.FILLED)
            _write(canvas, str(count), (left + right) / 2, top - 10)
    cv2.line(canvas, (xs[0], base), (xs[-1], base), _INK)
    for index in range(0, len(xs), math.ceil(len(counts) / 16)):
        _write(canvas, f"{index * width:g}", xs[index], base + 16)
    return canvas


def _page(width: int, height: int, title: str) -> Image:
    canvas = np.full((height + 2 * _MARGIN_PX, max(width, 400) + 2 * _MARGIN_PX, 3), 255, np.uint8)
    cv2.putText(canvas, title, (_MARGIN_PX, _MARGIN_PX - 24), _FONT, 0.65, _INK, 1, cv2.LINE_AA)
    return canvas


def _write(canvas: Image, text: str, x: float, y: float, colour: Sequence[int] = _INK) -> None:
    """Centred."""
    (width, height), _ = cv2.getTextSize(text, _FONT, 0.45, 1)
    cv2.putText(
        canvas, text, (round(x - width / 2), round(y + height / 2)), _FONT, 0.45, colour, 1, cv2.LINE_AA
    )
