"""Writes the demo's photo and its truth: `python -m edge_export.plate.sample edge/samples/plate.jpg`."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import typer

from edge.instruments.truth import Truth
from edge_export.plate.scenes import Shot, simulate


def sample_shot() -> Shot:
    return simulate(np.random.default_rng(4), (1440, 960), holes=20, largest_px=60)


def write_sample(path: Path) -> None:
    shot = sample_shot()
    cv2.imwrite(str(path), shot.after, [cv2.IMWRITE_JPEG_QUALITY, 88])
    points = (shot.truth.boxes[:, :2] + shot.truth.boxes[:, 2:]) / 2 - 0.5
    Truth(points.round(1).tolist(), tolerance_px=6).write_beside(path)


if __name__ == "__main__":
    typer.run(write_sample)
