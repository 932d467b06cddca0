import numpy as np
import torch
from torch import nn

from edge_export.blocks import from_pixels
from edge_export.training import Schedule, Trainer


class Negative(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Conv2d(1, 1, 1)

    def forward(self, pixels):
        return self.layer(from_pixels(pixels))


def samples(rng):
    while True:
        pixels = rng.integers(0, 256, (4, 4, 1), np.uint8)
        yield pixels, 1 - pixels.transpose(2, 0, 1).astype(np.float32) / 255


def test_a_run_goes_on_from_its_checkpoint(tmp_path):
    def train(seconds):
        model = Negative()
        schedule = Schedule(minutes=seconds / 60, batch=4, learning_rate=0.05)
        trainer = Trainer(model, nn.functional.mse_loss, schedule, tmp_path / "state", "cpu")
        trainer.fit(samples)
        return model, trainer.losses

    torch.manual_seed(0)
    first_model, first = train(0.3)
    same_model, same = train(0.3)
    assert same == first
    assert torch.equal(same_model.layer.weight, first_model.layer.weight)
    _, longer = train(1.5)
    assert longer[: len(first)] == first
    assert len(longer) > len(first)
    assert longer[-1] < first[0]


def test_a_run_by_steps_comes_out_the_same_again(tmp_path):
    def train(name):
        torch.manual_seed(0)
        schedule = Schedule(steps=25, batch=4, learning_rate=0.05)
        trainer = Trainer(Negative(), nn.functional.mse_loss, schedule, tmp_path / name, "cpu")
        trainer.fit(samples)
        return trainer.losses

    first = train("first")
    assert len(first) == 25
    assert train("second") == first
