"""The command's start, its cost beside the Python call, and its growth with ten times the input.

python tests/bench/command_speed.py
"""

import shutil
import sys
import tempfile
from pathlib import Path

from children import first_line_s, timed
from sonar_speed import write_recording

from edge.instruments import INSTRUMENTS, sample_of

ROUNDS = 3
PYTHON_CALL = """
import cv2, edge, sys
cv2.setNumThreads(1)
for _ in getattr(edge, sys.argv[1].capitalize())().run(sys.argv[2]): pass
"""
GROWING = {
    "sonar pings": "{}.xtf",
    "impact frames": "{}.mp4",
    "plate pixels": "pixels{}.jpg",
    "plate findings": "findings{}.jpg",
    "rings files": "rings{}",
    "sphere files": "sphere{}",
}


def write_film(path, times):
    import cv2

    from edge_export.impact.sample import FPS, SIZE, film

    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
    for frame in list(film()) * times:
        video.write(frame)
    video.release()


def write_inputs(folder):
    import cv2
    import numpy as np

    from edge_export.plate.scenes import close_up

    rng = np.random.default_rng(0)
    patch, crowded = (close_up(rng, (1280, 1024), holes, largest_px=30)[0] for holes in (20, 1000))
    for times in 1, 10:
        write_film(folder / f"{times}.mp4", times)
        write_recording(folder / f"{times}.xtf", 50, 5000 * times)
        cv2.imwrite(str(folder / f"pixels{times}.jpg"), np.tile(patch, (2, times, 1)))
        cv2.imwrite(
            str(folder / f"findings{times}.jpg"), np.hstack([crowded] * times + [patch] * (10 - times))
        )
        for name in "rings", "sphere":
            (folder / f"{name}{times}").mkdir()
            for index in range(40 * times):
                shutil.copy(sample_of(name), folder / f"{name}{times}/{index}{sample_of(name).suffix}")


def best(*calls):
    """They take turns."""
    return [
        min(runs) for runs in zip(*([timed(*call) for call in calls] for _ in range(ROUNDS)), strict=True)
    ]


def main():
    starts = {"--help": ["--help"]} | {name: [name, sample_of(name), "--json"] for name in INSTRUMENTS}
    for name, (seconds, peak) in zip(
        starts, best(*(["-m", "edge", *call] for call in starts.values())), strict=True
    ):
        first_s = min(first_line_s("-m", "edge", *starts[name]) for _ in range(ROUNDS))
        print(f"| {name} | first line {first_s:.2f} s | {seconds:.2f} s | {peak:.0f} MB |")
    with tempfile.TemporaryDirectory() as scratch:
        timed(__file__, scratch)
        for name, pattern in GROWING.items():
            instrument, (small, large) = name.split()[0], (Path(scratch, pattern.format(n)) for n in (1, 10))
            commands = (["-m", "edge", instrument, path, "--json"] for path in (small, large))
            once, tenfold, python = best(*commands, ["-c", PYTHON_CALL, instrument, large])
            cells = (f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in (once, tenfold, python))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1])) if sys.argv[1:] else main()
