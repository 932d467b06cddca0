from itertools import islice

import numpy as np
import pytest
import torch

from edge.instruments.plate.detector import STRIDES, proposals
from edge_export import yolo
from edge_export.plate.crops import ANCHORS_PX, CROP, Crops
from edge_export.plate.loss import ANY_MARK, OPEN, loss
from edge_export.plate.net import OUTPUT_NAMES, PlateNet

BOXES = np.array([[10, 12, 16, 18], [16, 12, 22, 18], [30, 30, 120, 100]], float)


def targets(classes):
    anchors = np.repeat(ANCHORS_PX, 2).reshape(-1, 1, 2)
    return yolo.encode(BOXES, np.array(classes), BOXES[:0], anchors, 128, 128, STRIDES)


def perfect_outputs(wanted, first_stage=9.0):
    outputs = [np.full((1, 4, 32, 32), -20.0)]
    for level in np.split(wanted[:, 0], np.cumsum([(128 // s) ** 2 for s in STRIDES])[:-1], axis=1):
        label, *box = level.reshape(5, 1, 1, round(level.shape[1] ** 0.5), -1)
        offsets = [np.log(x.clip(1e-4, 1 - 1e-4) / (1 - x.clip(1e-4, 1 - 1e-4))) for x in box[:2]]
        scores = [np.where(each, 9.0, -9.0) for each in (label > 0, label == 1, label == 2)]
        outputs += [np.where(label > 0, first_stage, -9), np.hstack(scores), np.hstack(offsets + box[2:])]
    return [output.astype(np.float32) for output in outputs]


def cost(outputs, wanted, focus=2.0):
    tensors = list(map(torch.from_numpy, outputs + outputs[3::3]))
    return float(loss(tensors, torch.from_numpy(wanted[None]), torch.zeros(1, 64, 64), focus))


def test_decoding_undoes_encoding_even_for_touching_holes_of_six_pixels():
    boxes, _, shares = proposals(perfect_outputs(targets([0, 0, 1])), ANCHORS_PX, 0.5)
    found = np.unique(np.column_stack([boxes, shares.argmax(axis=1)]).round(), axis=0)
    assert found.tolist() == np.column_stack([BOXES, [0, 0, 1]]).tolist()


def test_what_the_first_stage_drops_is_neither_found_nor_taught_to_the_second():
    wanted = targets([0, 0, 1])
    assert not len(proposals(perfect_outputs(wanted, first_stage=-6), ANCHORS_PX, 0.5)[0])
    outputs = perfect_outputs(wanted)
    outputs[2][0, 0, -1, -1] = 9
    assert cost(outputs, wanted) == cost(perfect_outputs(wanted), wanted)
    outputs[1][0, 0, -1, -1] = -4
    assert cost(outputs, wanted) > cost(perfect_outputs(wanted), wanted) + 1


def test_the_class_costs_only_where_it_is_known():
    outputs = perfect_outputs(targets([0, 0, 1]))
    assert cost(outputs, targets([0, 0, ANY_MARK])) == pytest.approx(cost(outputs, targets([0, 0, 1])))
    assert cost(outputs, targets([0, 0, 0])) > cost(outputs, targets([0, 0, 1])) + 1


def test_the_focal_loss_spares_easy_cells_only():
    logits, wanted = torch.tensor([-3.0, 3.0]), torch.zeros(2)
    easy, hard = yolo.score_errors(logits, wanted, 2) / yolo.score_errors(logits, wanted)
    assert easy < 0.01 and hard > 0.9


@pytest.mark.parametrize("attention", ["cbam", "se", "none"])
def test_every_weight_learns(attention):
    torch.manual_seed(0)
    model = PlateNet("edge", attention)
    outputs = model(torch.randint(256, (2, 128, 128, 3), dtype=torch.uint8))
    sum(output.square().mean() for output in outputs).backward()
    assert all(weight.grad is not None for weight in model.parameters())
    assert any("weigh_places" in name for name in model.state_dict()) == (attention == "cbam")
    assert len(model.eval()(torch.zeros(1, 64, 64, 3))) == len(OUTPUT_NAMES)


def test_a_crops_openings_lie_in_the_boxes_of_its_marks():
    open_px = 0
    for pixels, boxes, _, unsure, opening in islice(Crops([], [], []).pictures(np.random.default_rng(0)), 16):
        assert pixels.shape == (CROP, CROP, 3)
        open_px += (opening > OPEN / 2).sum()
        for x0, y0, x1, y1 in (np.vstack([boxes, unsure]) / 2).astype(int):
            opening[y0 : y1 + 1, x0 : x1 + 1] = 0
        assert opening.max() <= OPEN / 2
    assert open_px > 1000
