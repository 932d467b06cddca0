import numpy as np
import pytest

from edge import _plate
from edge.vision.boxes import intersections
from edge.vision.tiles import tiles

EVERYWHERE = (-1e6, -1e6, 1e6, 1e6)


def stitch(boxes, cores=None, scores=None):
    cores = [EVERYWHERE] * len(boxes) if cores is None else cores
    scores = [0.9] * len(boxes) if scores is None else scores
    return _plate.stitch(
        np.reshape(boxes, (-1, 4)), np.reshape(cores, (-1, 4)), scores, np.ones((len(boxes), 1)), 0.4
    )[0]


def seen_by_tiles(holes, rng):
    """Each tile reports what it holds of each hole, a little off."""
    boxes, cores = [], []
    for tile in tiles((0, 0, 1280, 1280), 768, 256, 64):
        parts = holes.clip(tile.bounds[:2] * 2, tile.bounds[2:] * 2)
        parts = parts[(parts[:, 2:] - parts[:, :2]).min(axis=1) > 2]
        boxes += list(parts + rng.uniform(-0.4, 0.4, parts.shape))
        cores += [tile.core] * len(parts)
    return boxes, cores


@pytest.mark.parametrize("size", [6, 40, 200])
def test_a_hole_on_a_seam_or_a_corner_is_counted_once_and_whole(size):
    rng = np.random.default_rng(size)
    for x in range(480, 801, 8):
        for y in (300, 640, x):
            hole = np.array([[x, y, x, y]]) + np.array([-1, -1, 1, 1]) * size / 2
            assert stitch(*seen_by_tiles(hole, rng)) == pytest.approx(hole, abs=0.5)


def test_touching_holes_stay_two_and_a_box_within_a_box_is_one():
    assert len(stitch([[0, 0, 6, 6], [5, 0, 11, 6]])) == 2
    assert len(stitch([[0, 0, 200, 200], [10, 10, 30, 30]])) == 2
    assert stitch([[0, 0, 90, 90], [35, 35, 55, 55]], scores=[0.9, 0.6]).tolist() == [[0, 0, 90, 90]]


def test_a_crater_takes_in_its_one_opening_unless_it_is_doubtful():
    crater, opening, second = [0, 0, 90, 90], [30, 35, 50, 55], [50, 35, 70, 55]
    assert stitch([crater, opening], scores=[0.5, 0.9]).tolist() == [crater]
    assert stitch([crater, opening], scores=[0.3, 0.9]).tolist() == [opening]
    assert stitch([crater, opening, second], scores=[0.5, 0.9, 0.8]).tolist() == [opening, second]


def test_there_is_no_cap():
    corners = np.stack(np.meshgrid(np.arange(150), np.arange(150)), 2).reshape(-1, 2) * 8.5
    boxes, cores = seen_by_tiles(np.hstack([corners, corners + 6]), np.random.default_rng(0))
    assert len(stitch(boxes, cores)) == 22_500
    assert len(stitch([])) == 0


def test_overlapping_equals_trying_every_pair():
    rng = np.random.default_rng(1)
    these, those = (
        np.cumsum(rng.uniform(0, [[[900], [120]]], (count, 2, 2)), 1).reshape(-1, 4) for count in (200, 90)
    )
    assert (
        sorted(_plate.overlapping(these, those).tolist()) == np.argwhere(intersections(these, those)).tolist()
    )
    assert _plate.overlapping(these, those[:0]).shape == (0, 2)


def test_boxes_that_are_not_finite_are_refused():
    with pytest.raises(ValueError, match="finite"):
        stitch([[0, 0, np.nan, 1]])
