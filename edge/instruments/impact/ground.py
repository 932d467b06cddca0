"""Tells clouds and their shadows from smoke by time: the ground's fine texture stays where it is."""

from __future__ import annotations

import cv2
import numpy as np

from edge.instruments.impact.extents import shifted
from edge.instruments.impact.shots import Shot
from edge.instruments.impact.views import Window
from edge.records import Array, Box

_ROWS = 240
_CAPTION_ROWS, _ROWS_BELOW_FOOT = 12, 8
_LEAST_TEXTURE = 1.5
_LEAST_FIRM_CELLS = 40
_SHADOW_FLATNESS, _SHADOW_LIKENESS = 1.2, 0.6


def is_in_the_sky(home_box: Box, now: Shot, earlier: Shot) -> bool:
    """There is firm ground in the box's columns, but only well below it."""
    shape = now.frame.image.shape
    x0, _, x1, foot = np.add(home_box, now.shift * 2).tolist()
    middle, reach = (x0 + x1) / 2, 0.05 * max(shape[:2])
    strip = Window.on((middle - reach, 0, middle + reach, shape[0]), shape)
    size = max(round(strip.width * _ROWS / strip.height), 1), _ROWS
    new, old = (
        _texture(view, size) for view in (now.frame.image[strip.pixels], earlier.aligned(strip, now.shift))
    )
    shared, unshared = (cv2.blur(square, (7, 7)) for square in (new * old, (new - old) ** 2))
    firm_cells = np.count_nonzero((shared > _LEAST_TEXTURE) & (shared > 2 * unshared), axis=1)
    row = max(round(foot * _ROWS / strip.height) + _ROWS_BELOW_FOOT, _CAPTION_ROWS)
    return bool(firm_cells[_CAPTION_ROWS:row].sum() < _LEAST_FIRM_CELLS < firm_cells[row:].sum())


def is_shadow(home_box: Box, now: Shot, earlier: Shot) -> bool:
    """It lies flat, and the ground's texture still shows: darker as it comes, or clearer as it goes."""
    window = Window.on(shifted(home_box, now.shift), now.frame.image.shape)
    if window.width < _SHADOW_FLATNESS * window.height:
        return False
    views = now.frame.image[window.pixels], earlier.aligned(window, now.shift)
    width = min(window.width, _ROWS)
    new, old = (_texture(view, (width, max(window.height * width // window.width, 1))) for view in views)
    is_lit_anew = views[0].mean() < views[1].mean() or new.std() > old.std()
    return bool(
        is_lit_anew and (new * old).sum() > _SHADOW_LIKENESS * np.linalg.norm(new) * np.linalg.norm(old)
    )


def _texture(view: Array, size: tuple[int, int]) -> Array:
    grey = view if view.ndim == 2 else cv2.cvtColor(view, cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    fine: Array = small - cv2.blur(small, (5, 5))
    return fine
