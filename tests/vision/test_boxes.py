import numpy as np
import pytest

from edge.vision.boxes import Detections, ious, suppress
from edge.vision.scoring import Tally


def test_iou_of_known_boxes():
    boxes = np.array([[0, 0, 10, 10], [5, 0, 15, 10], [20, 20, 30, 30]], float)
    assert ious(boxes[:1], boxes)[0] == pytest.approx([1, 1 / 3, 0])


def test_suppression_keeps_one_voted_box_of_each_group():
    boxes = np.array([[0, 0, 10, 10], [50, 0, 60, 10], [1, 0, 11, 10]], float)
    kept = suppress(Detections(boxes, np.array([0.3, 0.5, 0.9]), np.zeros(3, int)), 0.3)
    assert kept.scores.tolist() == [0.9, 0.5]
    assert kept.boxes == pytest.approx(np.array([[0.75, 0, 10.75, 10], boxes[1]]))


def test_average_precision_counts_a_second_find_as_false():
    truth = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]], float)
    tally = Tally()
    assert tally.add(truth[[0, 0, 1]], np.array([0.9, 0.8, 0.7]), truth) == {0: 0, 1: 2}
    assert tally.counts() == (2, 1)
    assert tally.average_precision() == pytest.approx((1 + 2 / 3) / 3)
