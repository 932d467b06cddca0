"""How far a fixed camera's view has moved."""

from __future__ import annotations

import cv2
import numpy as np

from edge.instruments.impact.extents import Point
from edge.records import Array

_GRID = 8
_LEAST_LANDMARKS = 6
_LEAST_CORNER = 2e-4
_AGREEMENT = 0.4
"""In pixels of the thumbnail."""
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)


class Steadiness:
    """Follows landmarks from one home view for as long as most are found, so that errors do not add up."""

    def __init__(self, first: Array) -> None:
        self._settle(_relief(first), (0.0, 0.0))

    def measure(self, thumbnail: Array, last: Point) -> Point | None:
        """The shift since the first view, or None if nothing of the home view is found again."""
        relief = _relief(thumbnail)
        if len(self._landmarks) < _LEAST_LANDMARKS:  # Fog or night: nothing shows whether it has moved.
            self._settle(relief, last)
            return last
        guess = np.subtract(last, self._home_shift)
        shift, share = self._follow(relief, guess)
        if share < 0.5:
            leap = cv2.phaseCorrelate(self._home - np.float32(128), relief - np.float32(128))[0]
            shift, share = max((shift, share), self._follow(relief, np.array(leap)), key=lambda way: way[1])
        is_found = share * len(self._landmarks) >= _LEAST_LANDMARKS
        # Drifting clouds carry landmarks off, so the camera has moved only if hardly any stayed.
        has_moved = is_found and (share >= 0.6 or self._share_at_rest(relief, guess) < 0.1)
        x, y = (shift + self._home_shift).tolist() if has_moved else last
        moved = (x, y) if np.hypot(x, y) > 0.1 else (0.0, 0.0)
        if share < 0.5:
            self._settle(relief, moved)
        return moved if is_found else None

    def _settle(self, relief: Array, shift: Point) -> None:
        """Take the best corner of each cell of a grid, so that no bright cloud gets them all."""
        self._home, self._home_shift = relief, shift
        strength = cv2.cornerMinEigenVal(relief, 7)
        height, width = ((side - 8) // _GRID for side in relief.shape)
        corners = []
        for row, column in np.ndindex(_GRID, _GRID) if min(height, width) > 0 else ():
            left, top = 4 + column * width, 4 + row * height
            _, best, _, (x, y) = cv2.minMaxLoc(strength[top : top + height, left : left + width])
            corners += [(left + x, top + y)] * (best > _LEAST_CORNER)
        self._landmarks = np.array(corners, np.float32).reshape(-1, 2)

    def _follow(self, relief: Array, guess: Array) -> tuple[Array, float]:
        """The shift that most landmarks agree on, and their share."""
        moves = self._moves(relief, guess)
        if not len(moves):
            return guess, 0.0
        agree = abs(moves[:, None] - moves).max(2) < _AGREEMENT
        most = agree[agree.sum(1).argmax()]
        return np.median(moves[most], 0), float(most.sum() / len(self._landmarks))

    def _share_at_rest(self, relief: Array, guess: Array) -> float:
        return float(
            (abs(self._moves(relief, guess) - guess).max(1) < _AGREEMENT).sum() / len(self._landmarks)
        )

    def _moves(self, relief: Array, guess: Array) -> Array:
        start, flags = self._landmarks + guess.astype(np.float32), cv2.OPTFLOW_USE_INITIAL_FLOW
        ends, is_found, _ = cv2.calcOpticalFlowPyrLK(
            self._home, relief, self._landmarks, start, None, None, (11, 11), 1, _STOP, flags
        )
        moves: Array = (ends.reshape(-1, 2) - self._landmarks)[is_found.ravel() > 0]
        return moves


def _relief(thumbnail: Array) -> Array:
    """Brightness over that of its surroundings, which neither exposure nor a cloud's shadow changes."""
    grey = thumbnail if thumbnail.ndim == 2 else cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY)
    grey = cv2.convertScaleAbs(grey, alpha=0.9, beta=24)  # Keeps the noise of black from being magnified.
    return cv2.divide(grey, cv2.blur(grey, (15, 15)), scale=128)
