"""Writes the demo's photo and its truth: `python -m edge_export.plate.sample edge/samples/plate.jpg`."""

from __future__ import annotations

import json
from pathlib import Path

import cv2
import numpy as np
import typer

from edge_export.plate.scenes import Shot, simulate


def sample_shot() -> Shot:
    return simulate(np.random.default_rng(4), (1440, 960), holes=20, largest_px=60)


def write_sample(path: Path) -> None:
    shot = sample_shot()
    cv2.imwrite(str(path), shot.after, [cv2.IMWRITE_JPEG_QUALITY, 88])
    points = (shot.truth.boxes[:, :2] + shot.truth.boxes[:, 2:]) / 2 - 0.5
    truth = {"sample": path.name, "settings": {}, "tolerance_px": 6, "points": points.round(1).tolist()}
    path.with_suffix(".truth.json").write_text(json.dumps(truth) + "\n")


if __name__ == "__main__":
    typer.run(write_sample)
