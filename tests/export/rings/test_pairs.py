from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from edge_export.rings import pairs
from edge_export.rings.loss import Loss


def test_the_poor_picture_lies_exactly_over_the_sharp_one():
    errors = np.zeros((3, 3))
    for _, poor, sharp in islice(pairs.samples([], np.random.default_rng(0)), 40):
        for down, right in np.ndindex(3, 3):
            moved = np.roll(sharp[0], (down - 1, right - 1), (0, 1))
            reduced = cv2.resize(moved, poor.shape[1:], interpolation=cv2.INTER_AREA)
            errors[down, right] += cv2.norm(reduced[1:-1, 1:-1], poor[0, 1:-1, 1:-1], cv2.NORM_L2SQR)
    assert errors.argmin() == 4


def test_the_loss_is_four_fifths_pixels_and_one_fifth_features(tmp_path):
    torch.manual_seed(0)
    weights = {}
    for index in (0, 2, 5, 7, 10, 12, 14, 16):
        weights[f"features.{index}.weight"] = torch.randn(4, 4 if index else 3, 3, 3) / 4
        weights[f"features.{index}.bias"] = torch.ones(4)
    save_file(weights, tmp_path / "vgg.safetensors")
    poor, sharp = torch.zeros(1, 1, 8, 8), torch.rand(1, 1, 16, 16) * 255
    plain, perceived = Loss("none"), Loss("vgg19", tmp_path / "vgg.safetensors")
    assert float(perceived([sharp / 255], poor, sharp)) == pytest.approx(0, abs=1e-5)
    guess = [sharp.flip(2) / 255]
    assert 0.8 < perceived(guess, poor, sharp) / plain(guess, poor, sharp) < 1.3
