"""Writes the demo's photo: `python -m edge_export.plate.sample edge/samples/plate.jpg`."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import typer

from edge_export.plate.scenes import Shot, simulate


def sample_shot() -> Shot:
    return simulate(np.random.default_rng(4), (1440, 960), holes=20, largest_px=60)


def write_sample(path: Path) -> None:
    cv2.imwrite(str(path), sample_shot().after, [cv2.IMWRITE_JPEG_QUALITY, 80])


if __name__ == "__main__":
    typer.run(write_sample)
