"""Time and peak memory of `edge plate` on a simulated 6240x4160 JPEG: python tests/bench/plate_speed.py DIR

The photos are drawn into DIR on the first run. Each figure is the median of three runs.
"""

import statistics
import sys
from pathlib import Path

from children import timed


def draw(folder):
    import cv2
    import numpy as np

    from edge_export.plate.scenes import simulate

    shot = simulate(np.random.default_rng([7_000_001, 0]))
    for name in ("before", "after"):
        cv2.imwrite(str(folder / f"{name}.jpg"), getattr(shot, name), [cv2.IMWRITE_JPEG_QUALITY, 90])
    shot.camera.write(folder / "camera.yml")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "camera.yml").exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        timed(__file__, folder, "draw")
    calls = ["", "--corners whole", "--before before.jpg --size 2x3.5m --camera camera.yml"]
    command = "-m", "edge", "plate", "after.jpg", "--json"
    runs = [[timed(*command, *call.split(), cwd=folder) for call in calls] for _ in range(3)]
    for call, results in zip(calls, zip(*runs, strict=True), strict=True):
        seconds, megabytes = map(statistics.median, zip(*results, strict=True))
        print(f"| {call or 'none'} | {seconds:.2f} s | {megabytes:.0f} MB |")


if __name__ == "__main__":
    (draw if sys.argv[2:] else main)(Path(sys.argv[1]))
