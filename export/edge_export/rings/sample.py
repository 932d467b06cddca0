"""Writes the demo's picture: `python -m edge_export.rings.sample edge/samples/rings.png`."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import typer

from edge.instruments.rings.families import named
from edge.instruments.truth import Truth
from edge_export.rings.targets import Target, photograph, pose

_ROWS = ((30, 1.6, 20), (75, 2.6, 40), (145, 5, 55), (260, 12, 30))
"""Each row's height in the picture, dot radius and tilt."""
_WIDTH, _HEIGHT, _COLUMNS = 480, 330, 4


def write_sample(path: Path) -> None:
    rng, family = np.random.default_rng(3), named("schneider12")
    codes = iter(list(family.codes().values())[::9])
    targets = [
        Target(family.layout, next(codes), pose(rng, (column + 0.5) * _WIDTH / _COLUMNS, y, radius, tilt_deg))
        for y, radius, tilt_deg in _ROWS
        for column in range(_COLUMNS)
    ]
    light = np.linspace(1, 0.45, _WIDTH)
    pixels = photograph(rng, targets, (_WIDTH, _HEIGHT), greys=(35, 220), blur=0.6, noise=2) * light
    cv2.imwrite(str(path), pixels.round().astype(np.uint8))
    points = [target.centre.round(3).tolist() for target in targets]
    Truth(points, tolerance_px=0.2).write_beside(path)


if __name__ == "__main__":
    typer.run(write_sample)
