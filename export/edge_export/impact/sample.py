"""Makes the demo's video and its truth: `python -m edge_export.impact.sample edge/samples/impact.mp4`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from edge_export.impact.films import Burst, Film, drawn_view

SIZE, FPS = (640, 360), 25


def film() -> Film:
    """A flash, then dust elsewhere. A lamp and a change of exposure come between them."""
    bursts = [Burst(10, (200, 262), 30, seed=3), Burst(34, (480, 300), 36, has_flash=False, seed=5)]
    view = drawn_view(np.random.default_rng(3), SIZE)
    return Film(view, 50, bursts, noise=1, gains={24: 0.85}, lamps={20: (70, 240)})


if __name__ == "__main__":
    path, shown = Path(sys.argv[1]), film()
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
    for image in shown:
        writer.write(image)
    writer.release()
    truth = {"sample": path.name, "settings": {}, "tolerance_px": 8, "points": list(shown.points.values())}
    path.with_suffix(".truth.json").write_text(json.dumps(truth) + "\n")
