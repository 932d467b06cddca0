import numpy as np
import pytest
import torch
from torch import nn

from edge.instruments.impact.views import SIDE
from edge_export.attention import CBAM
from edge_export.impact.loss import UNKNOWN, hybrid_loss
from edge_export.impact.net import ImpactNet, PyramidPooling, Switches
from edge_export.impact.scenes import FLAME, SMOKE, Scene


@pytest.mark.parametrize("switch", ["cbam", "pyramid", "separable"])
def test_each_switch_adds_its_own_part_alone(switch):
    model = ImpactNet("edge", Switches(**{"cbam": False, "pyramid": False, "separable": False, switch: True}))
    parts = list(model.modules())
    has = {
        "cbam": any(isinstance(part, CBAM) for part in parts),
        "pyramid": any(isinstance(part, PyramidPooling) for part in parts),
        "separable": any(isinstance(part, nn.Conv2d) and part.groups > 1 for part in parts),
    }
    assert [name for name, is_there in has.items() if is_there] == [switch]


def test_every_weight_learns_through_the_deep_supervision():
    torch.manual_seed(0)
    model, labels = ImpactNet("edge"), torch.zeros(2, SIDE, SIDE, 2, dtype=torch.uint8)
    labels[:, 50:90, 60:120] = 255
    outputs = model(torch.randint(256, (2, SIDE, SIDE, 4), dtype=torch.uint8))
    assert [output.shape[-1] for output in outputs] == [128, 8, 16, 32, 64, 128]
    hybrid_loss(outputs, labels).backward()
    assert all(weight.grad is not None for weight in model.parameters())


def test_the_loss_is_least_at_the_truth_and_ignores_what_is_unknown():
    labels = torch.zeros(1, 32, 32, 2, dtype=torch.uint8)
    labels[0, 8:20, 8:20, FLAME], labels[0, :6, :, SMOKE] = 255, UNKNOWN
    right = torch.where(labels == 255, 14.0, -14.0).permute(0, 3, 1, 2)
    guessed = right.clone()
    guessed[0, SMOKE, :6] = 14
    assert hybrid_loss([right], labels) == pytest.approx(hybrid_loss([guessed], labels))
    assert hybrid_loss([right], labels) < 0.01 < 0.3 < hybrid_loss([right.roll(3, 3)], labels)


def test_smoke_is_labelled_only_where_it_dominates_its_flame():
    labels = np.zeros((60, 60, 2), np.uint8)
    labels[50:54, 5:9, FLAME], labels[10:50, 2:12, SMOKE] = 255, 255
    labels[40:54, 30:44, FLAME], labels[20:40, 30:44, SMOKE] = 255, 255
    mask = Scene(labels, None, labels).mask()
    assert [mask[52, 6], mask[30, 6], mask[45, 35], mask[30, 35]] == [255, 255, 255, 0]
