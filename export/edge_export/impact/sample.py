"""Makes the demo's video and its truth: `python -m edge_export.impact.sample edge/samples/impact.mp4`."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import typer

from edge.instruments.truth import Truth
from edge_export.impact.films import Burst, Film, drawn_view

SIZE, FPS = (640, 360), 25


def film() -> Film:
    """A flash, then dust elsewhere. A lamp and a change of exposure come between them."""
    bursts = [Burst(10, (200, 262), 30, seed=3), Burst(34, (480, 300), 36, has_flash=False, seed=5)]
    view = drawn_view(np.random.default_rng(3), SIZE)
    return Film(view, 50, bursts, noise=1, gains={24: 0.85}, lamps={20: (70, 240)})


def write_sample(path: Path) -> None:
    shown = film()
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
    for image in shown:
        writer.write(image)
    writer.release()
    Truth(list(shown.points.values()), tolerance_px=8).write_beside(path)


if __name__ == "__main__":
    typer.run(write_sample)
