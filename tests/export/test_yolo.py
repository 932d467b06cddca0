import numpy as np
import pytest
import torch

from edge.vision.boxes import STRIDES, decode_yolo, suppress
from edge_export import yolo

ANCHORS = np.geomspace([5, 6], [90, 80], 9).reshape(3, 3, 2)
BOXES = np.array([[10.5, 12, 17, 20], [40, 30, 110, 90], [118, 2, 127, 30]])
NONE = np.zeros((0, 4))


def perfect_outputs(targets, height, width):
    sizes = [(height // stride, width // stride) for stride in STRIDES]
    outputs = []
    for level, size in zip(np.split(targets, np.cumsum(np.prod(sizes, 1))[:-1], axis=2), sizes, strict=True):
        offsets = level[1:3].clip(1e-4, 1 - 1e-4)
        geometry = np.concatenate([np.log(offsets / (1 - offsets)), level[3:]]).swapaxes(0, 1)
        outputs += [np.where(level[0] > 0, 12.0, -12.0).reshape(1, 3, *size), geometry.reshape(1, 12, *size)]
    return [output.astype(np.float32) for output in outputs]


def test_decoding_undoes_encoding():
    targets = yolo.encode(BOXES, np.zeros(3), NONE, ANCHORS, 96, 128)
    found = suppress(decode_yolo(perfect_outputs(targets, 96, 128), ANCHORS, 0.5), 0.3)
    assert found.boxes[np.argsort(found.boxes[:, 0])] == pytest.approx(BOXES, abs=0.02)


def test_maps_that_do_not_fit_the_anchors_are_refused():
    outputs = perfect_outputs(yolo.encode(BOXES, np.zeros(3), NONE, ANCHORS, 96, 128), 96, 128)
    with pytest.raises(ValueError, match="do not fit"):
        decode_yolo([outputs[0], outputs[3], *outputs[2:]], ANCHORS, 0.5)


def test_a_false_find_costs_except_where_the_truth_is_unsure():
    empty = yolo.encode(NONE, np.zeros(0), NONE, ANCHORS, 96, 128)
    unsure = yolo.encode(NONE, np.zeros(0), np.array([[30, 30, 50, 50]]), ANCHORS, 96, 128)
    outputs = [torch.from_numpy(output) for output in perfect_outputs(empty, 96, 128)]
    outputs[0][0, 1, 5, 5] = 8
    assert yolo.loss(outputs, torch.from_numpy(empty)[None]) > 7
    assert yolo.loss(outputs, torch.from_numpy(unsure)[None]) < 0.1


def test_anchors_settle_on_the_sizes_that_occur():
    sizes = np.repeat(ANCHORS.reshape(9, 2), 50, axis=0) * np.random.default_rng(0).uniform(
        0.97, 1.03, (450, 2)
    )
    assert yolo.kmeans_anchors(sizes) == pytest.approx(ANCHORS, rel=0.03)
