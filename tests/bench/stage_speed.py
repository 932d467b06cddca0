"""What surrounds the networks, and stitching beside NumPy and OpenCV: python tests/bench/stage_speed.py"""

import tempfile
import timeit
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from plate_speed import draw
from sonar_speed import write_recording

from edge import Plate, _plate, _sonar
from edge.cli.timing import stage_times
from edge.instruments import instrument_class, sample_of
from edge.instruments.sonar.waterfall import COARSE, FINE, SIDE_ROWS, WINDOW_WIDTH
from edge.vision.boxes import Detections, suppress
from edge_export.sphere.backdrops import drawn_photos, photo_backdrop
from edge_export.sphere.scenes import render


def large_inputs(folder):
    write_recording(folder / "line.xtf", 50, 10_000)
    write_recording(folder / "wide.xtf", 150, 3_000)
    draw(folder)
    rng = np.random.default_rng(1)
    photos = drawn_photos(rng, 2)
    bay = render(
        rng, photo_backdrop(rng, photos, (1080, 1920)), photos, [90, 56, 32], [80, 50, 30], shake=0
    ).image
    cv2.imwrite(str(folder / "bay.png"), bay)
    yield from (("sonar", folder / name) for name in ("line.xtf", "wide.xtf"))
    yield from (
        ("plate", folder / "after.jpg"),
        ("impact", folder / "bay.png"),
        ("sphere", folder / "bay.png"),
    )


def around_the_networks(folder):
    samples = [(name, sample_of(name)) for name in ("sonar", "impact", "plate", "sphere")]
    for name, path in *samples, *large_inputs(folder):
        gauge = instrument_class(name)()
        _, prepare, network, measure, write = 1e3 * np.min(
            [stage_times(gauge, path) for _ in range(4)], axis=0
        )
        print(f"{name}, {path.name}: {prepare + measure + write:.1f} ms around {network:.1f} ms of network")


def compare(name, ours, theirs):
    turns = [[timeit.timeit(way, number=1) for way in (ours, *theirs)] for _ in range(20)]
    own, *others = 1e3 * np.min(turns, axis=0)
    print(f"{name}: {own:.3f} ms against {min(others):.3f} ms, {min(others) / own:.1f}x")


def sonar_windows():
    for factor in FINE.factor, COARSE.factor:
        rows, width = SIDE_ROWS * factor, WINDOW_WIDTH * factor
        strips = np.split(np.random.default_rng(0).integers(0, 256, (rows, 2, width), np.uint8), rows // 16)

        def ours(strips=strips, factor=factor):
            return _sonar.stitch_window(strips, 0, 0, 0, factor, SIDE_ROWS, WINDOW_WIDTH)

        def theirs(strips=strips):
            cells = np.concatenate([strip[:, side] for side in range(2) for strip in strips])
            is_fine = len(cells) == 2 * SIDE_ROWS
            return (
                cells
                if is_fine
                else cv2.resize(cells, (WINDOW_WIDTH, 2 * SIDE_ROWS), None, 0, 0, cv2.INTER_AREA)
            )

        assert cv2.norm(ours(), theirs(), cv2.NORM_INF) <= 1
        compare(f"a sonar window at 1:{factor}", ours, [theirs])


def plate_marks(photo):
    """The others only suppress, and leave seams and craters alone."""
    with mock.patch.object(_plate, "stitch", wraps=_plate.stitch) as stitch:
        list(Plate().run(photo))
    boxes, _, scores, shares, _ = given = stitch.call_args.args
    found, sized = (
        Detections(boxes, scores, shares.argmax(axis=1)),
        np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]),
    )
    others = [lambda: suppress(found, 0.35), lambda: cv2.dnn.NMSBoxes(sized, scores, 0, 0.35)]
    compare(f"a plate's {len(boxes)} proposals", lambda: _plate.stitch(*given), others)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        around_the_networks(Path(scratch))
        sonar_windows()
        plate_marks(Path(scratch, "after.jpg"))
