import numpy as np
import pytest

from edge.vision.scoring import Tally


def squares(*corners_and_sides):
    return np.array([[x, 0, x + side, side] for x, side in corners_and_sides], float)


def test_eleven_points_sample_the_envelope():
    tally = Tally()
    truth = squares((0, 9), (20, 9), (40, 9), (60, 9))
    tally.add(squares((0, 9), (100, 9), (20, 9)), np.array([0.9, 0.8, 0.7]), truth)
    # Precision is 1 up to a recall of 1/4, and 2/3 up to 1/2.
    assert tally.average_precision() == pytest.approx((1 + 2 / 3) / 4)
    assert tally.eleven_point_precision() == pytest.approx((3 * 1 + 3 * 2 / 3) / 11)
    assert Tally().eleven_point_precision() == 0


def test_small_objects_are_scored_alone():
    tally = Tally()
    truth = squares((0, 15), (50, 17), (100, 40))
    found = squares((0, 17), (50, 15), (200, 40), (300, 8))
    tally.add(found, np.array([0.5, 0.9, 0.8, 0.7]), truth, narrower_than=16)
    assert (tally.truths, tally.scores, tally.hits) == (1, [0.7, 0.5], [False, True])
