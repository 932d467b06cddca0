"""Writes the demo's picture: `python -m edge_export.sphere.sample edge/samples/sphere.jpg`."""

from __future__ import annotations

import json
from pathlib import Path

import cv2
import numpy as np
import typer

from edge_export.sphere.backdrops import drawn_photos, photo_backdrop
from edge_export.sphere.scenes import Scene, render


def sample_scene() -> Scene:
    rng = np.random.default_rng(0)
    photos = drawn_photos(rng, 2)
    return render(
        rng, photo_backdrop(rng, photos, (480, 640)), photos, [90, 56, 32], [80, 60, 50, 40, 30], shake=0
    )


def write_sample(path: Path) -> None:
    scene = sample_scene()
    path.write_bytes(cv2.imencode(".jpg", scene.image, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].data)
    truth = {
        "sample": path.name,
        "settings": {},
        "tolerance_px": 2,
        "points": scene.spheres[:, :2].round(2).tolist(),
    }
    path.with_suffix(".truth.json").write_text(json.dumps(truth) + "\n")


if __name__ == "__main__":
    typer.run(write_sample)
