import pytest
import torch

from edge.engine.model_folder import Card
from edge_export.sets import LabelledSet
from edge_export.sphere.crops import ANCHORS
from edge_export.sphere.net import ContextAttention, Focus, SphereNet
from edge_export.sphere.task import TASK


def card(labels=("smr", "ball"), **switches):
    settings = {"anchors": ANCHORS.tolist(), "min_score": 0.5, "labels": list(labels), "switches": switches}
    return Card(instrument="sphere", preset="edge", settings=settings)


def test_focus_keeps_every_pixel():
    picture = torch.arange(3 * 4 * 6).view(1, 3, 4, 6)
    sliced = Focus()(picture)
    assert sliced.shape == (1, 12, 2, 3) and sliced.flatten().sort().values.equal(picture.flatten())


def test_the_paper_preset_has_resnet_50s_stages():
    with torch.device("meta"):
        stages = SphereNet("paper").stages
    # torchvision's ResNet-50 has 23,508,032 without its classifier; only the first layer differs.
    assert sum(weight.numel() for weight in stages.parameters()) == 23_508_032 - 64 * 3 * 49 + 64 * 12 * 9


def test_attention_and_mining_can_be_switched_off():
    def attends(model):
        return any(isinstance(layer, ContextAttention) for layer in model.modules())

    assert attends(TASK.network(card())) and not attends(TASK.network(card(attention=False)))
    easy = [torch.full((1, channels, side, side), -3.0) for side in (4, 2, 1) for channels in (6, 12)]
    nothing = torch.zeros(1, 5, 3, 21)
    assert TASK.loss(card())(easy, nothing) < 0.1 * TASK.loss(card(mining=False))(easy, nothing)


@pytest.mark.parametrize(
    ("names", "labels", "starts_as"),
    [
        (["steel_ball"], ["smr", "steel_ball"], [0, 1]),
        (["Ball", "SMR 1.5"], ["SMR 1.5", "Ball"], [0, 1]),
        (["big ball", "small ball", "probe"], ["big ball", "small ball", "probe"], [1, 1, 0]),
    ],
)
def test_the_users_class_names_are_taken_over(tmp_path, names, labels, starts_as):
    assert TASK.settings(card(), LabelledSet(tmp_path, [], names))["labels"] == labels
    carried = TASK.carried_over("head.scores.0.bias", torch.tensor([0, 1] * 3), card(), card(labels))
    assert carried.tolist() == starts_as * 3
