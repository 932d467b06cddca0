"""Times the sphere instrument on one thread: stills, tracking, large pictures and the command.

python tests/bench/sphere_speed.py [--model DIR]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from children import timed

from edge import Sphere
from edge_export.sphere.backdrops import drawn_photos
from edge_export.sphere.clips import clip
from edge_export.sphere.scores import scenes

ROUNDS = 3
CLIP_FRAMES = 100


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command_seconds(frames, model):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "frames.raw")
        path.write_bytes(np.array(frames).data)
        command = ["-m", "edge", "sphere", path, "--raw", "640x480:bgr", "--json"]
        return min(timed(*command, *(["--model", model] if model else []))[0] for _ in range(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    model = parser.parse_args().model
    cv2.setNumThreads(1)
    photos = drawn_photos(np.random.default_rng(0))
    stills = [scene.image for scene in scenes(photos, 1, 40)]
    one, two = (
        [scene.image for scene in clip(np.random.default_rng(2), photos, CLIP_FRAMES, with_ball=with_ball)]
        for with_ball in (False, True)
    )
    # To and fro on one side of the post, where the reflector is never hidden.
    in_view = [*range(36), *range(34, 0, -1)] * 3
    large = np.vstack([np.hstack(stills[row : row + 6]) for row in range(0, 36, 6)])
    sphere = Sphere(model)

    def measure(pictures):
        return [sphere.measure(picture) for picture in pictures]

    def follow(frames):
        return list(sphere.run_frames(frames))

    cases = {
        "stills with one sphere": (measure, one[:36]),
        "stills with 1 to 7 spheres among decoys": (measure, stills),
        "tracking one sphere": (follow, [one[index] for index in in_view]),
        "tracking two": (follow, [two[index] for index in in_view]),
        "tracking one that hides for a while": (follow, one),
        "a 3840x2880 still": (measure, [large]),
    }
    for name, (work, pictures) in cases.items():
        assert any(record.findings for record in work(pictures)), f"{name}: nothing was found"
    rounds = [[seconds(partial(*case)) / len(case[1]) for case in cases.values()] for _ in range(ROUNDS)]
    for name, each in zip(cases, np.median(rounds, axis=0), strict=True):
        print(f"{name}: {each * 1000:.2f} ms, {1 / each:.0f} a second")
    start = command_seconds(one[:1], model)
    frames = cases["tracking one sphere"][1] * 3
    rate = len(frames) / (command_seconds(frames, model) - start)
    print(f"the command: {start:.2f} s for one frame, then {rate:.0f} a second")


if __name__ == "__main__":
    main()
