from itertools import islice

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from edge_export.sonar.crops import Crops
from edge_export.sonar.net import SonarNet


@pytest.mark.parametrize(("preset", "gmac"), [("paper", 5.3), ("edge", 0.27)])
def test_presets_have_their_size_and_the_papers_outputs(preset, gmac):
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        outputs = SonarNet(preset).eval()(torch.zeros(1, 416, 608, 1, dtype=torch.uint8))
    assert counter.get_total_flops() / 2e9 == pytest.approx(gmac, rel=0.1)
    assert [output.shape[2:] for output in outputs[::2]] == [(52, 76), (26, 38), (13, 19)]


def test_half_of_the_crops_are_empty():
    crops = list(islice(Crops([]).windows(np.random.default_rng(0)), 140))
    assert np.mean([len(crop.boxes) == 0 for crop in crops]) == pytest.approx(0.5, abs=0.1)
