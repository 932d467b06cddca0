"""Writes the demo's picture: `python -m edge_export.sphere.sample edge/samples/sphere.jpg`."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import typer

from edge.instruments.truth import Truth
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
    Truth(scene.spheres[:, :2].round(2).tolist(), tolerance_px=2).write_beside(path)


if __name__ == "__main__":
    typer.run(write_sample)
