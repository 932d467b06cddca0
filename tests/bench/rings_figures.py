"""Scores and times `edge.Rings` on the public photos and on rendered targets.

python tests/bench/rings_figures.py ../shared/data [--only photos|rendered|covered|stereo|speed]
"""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np

from edge import Rings, StereoRings
from edge.instruments.rings.families import named
from edge_export.rings.scoring import count, rings_for
from edge_export.rings.targets import grid_shot
from edge_export.rings.truth import Shot, TruthFile

FIRST_SCORED_PAIR = "0017"


def show(name, counted):
    print(
        f"{name}: {len(counted.errors_px)} of {counted.targets} decoded ({counted.decoded:.1%}), "
        f"{len(counted.wrong)} wrong, {len(counted.false)} unlisted, centres {counted.centre_px:.4f} px off"
    )


def scored_shots(data):
    truth = TruthFile.read(data / "rings/cern_stereo14")
    return list(truth.shots([name for name in truth.targets if name[4:8] >= FIRST_SCORED_PAIR]))


def photos(data):
    shots = scored_shots(data)
    for reduction in (1, 3, 4, 6, 8):
        for upscale in ("network", "none")[: 1 + (reduction > 4)]:
            rings = Rings("schneider14", upscale=upscale)
            show(f"reduced {reduction}, {upscale}", count(rings, (shot.reduced(reduction) for shot in shots)))
    for name in ("photomodeler8", "screen12", "stickers8", "metashape12"):
        truth = TruthFile.read(data / "rings" / name)
        show(name, count(rings_for(truth.ring), truth.shots()))
    rooms = [Shot(cv2.imread(str(path), 0), []) for path in sorted(data.glob("backgrounds/indoor/*.jpg"))]
    for family in ("schneider12", "schneider14", "metashape12", "raw8"):
        print(f"{len(rooms)} backgrounds, {family}: {len(count(Rings(family), rooms).false)} targets")


def rendered(_):
    rng, rings, family = np.random.default_rng(2027), Rings(), named("schneider12")
    for name, greys in {
        "greys 115 and 210": [(210, 115), (115, 210)],
        "contrasts 115 and 210": [(185, 70), (22, 232)],
    }.items():
        for tilt_deg in (0, 60):
            shots = (grid_shot(rng, family, 8, tilt_deg, pair, across=10) for pair in greys)
            show(f"48 px across, {name}, tilt {tilt_deg}", count(rings, shots))


def covered(_):
    """A disc of about the dot's size lies on each ring. Shade 0 is the ground's grey, and 1 the ink's."""
    rng, family = np.random.default_rng(2027), named("schneider12")
    shots = [grid_shot(rng, family, radius, 20) for radius in (4, 7, 12)]

    def cover(shot, shade):
        discs = np.zeros(shot.pixels.shape, np.float32)
        for spot in shot.targets:
            centre = complex(spot.x, spot.y) + 2.9 * spot.r * np.exp(1j * rng.uniform(0, 2 * np.pi))
            cv2.circle(
                discs, (round(centre.real), round(centre.imag)), round(spot.r * rng.uniform(0.8, 1.5)), 1, -1
            )
        discs, grey = cv2.GaussianBlur(discs, (0, 0), 0.7), rng.normal(50 + 140 * shade, 2.5, discs.shape)
        return Shot((shot.pixels + discs * (grey - shot.pixels)).astype(np.uint8), shot.targets)

    for shade in (0, 0.15, 0.3, 0.5, 0.7, 1):
        these = [cover(shot, shade) for shot in shots]
        for name in ("schneider12", "raw12"):
            show(f"covered with shade {shade}, {name}", count(Rings(name), these))


def stereo(data):
    folder = data / "rings/cern_stereo14"
    panel = {int(name): point for name, point in json.loads((folder / "panel.json").read_text()).items()}
    rig, errors = StereoRings(folder / "stereo.json", Rings("schneider14")), {}
    for left in sorted(folder.glob("043_*.png")):
        distances = rig.measure(left, folder / left.name.replace("043_", "671_")).distances
        true = [np.linalg.norm(np.subtract(panel[d.ids[0]], panel[d.ids[1]])) for d in distances]
        errors[left.stem[4:]] = np.subtract([d.distance for d in distances], true)
    for name, first in (("all pairs", ""), ("scored pairs", FIRST_SCORED_PAIR)):
        these = np.concatenate([error for pair, error in errors.items() if pair >= first])
        print(f"{name}: {len(these)} distances, {np.sqrt(np.mean(these**2)):.4f} mm RMS")


def speed(data):
    aruco = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    rivals, shots = (aruco.detectMarkers, Rings("schneider14").measure), scored_shots(data)
    seconds = np.zeros((3, len(shots), 2))
    for turn, index, which in np.ndindex(seconds.shape):
        start = time.perf_counter()
        rivals[which](shots[index].pixels)
        seconds[turn, index, which] = time.perf_counter() - start
    theirs, ours = seconds.min(axis=0).mean(axis=0) * 1000
    print(f"a photo: ArUco {theirs:.1f} ms, rings {ours:.1f} ms, {ours / theirs:.2f} times")


def main():
    parts = {part.__name__: part for part in (photos, rendered, covered, stereo, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name in arguments.only:
        parts[name](arguments.data / "targets")


if __name__ == "__main__":
    main()
