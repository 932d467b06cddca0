from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from edge import Sonar
from edge.engine.model_folder import INT8_ONNX, ModelFolder
from edge_export.recipe import Recipe, load_weights
from edge_export.sonar import steps
from edge_export.sonar.crops import Crops
from edge_export.sonar.net import SonarNet

RECIPE = Path(__file__).parents[3] / "export" / "recipes" / "sonar.toml"


@pytest.mark.parametrize(("preset", "gmac"), [("paper", 5.3), ("edge", 0.27)])
def test_presets_have_their_size_and_the_papers_outputs(preset, gmac):
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        outputs = SonarNet(preset).eval()(torch.zeros(1, 416, 608, 1, dtype=torch.uint8))
    assert counter.get_total_flops() / 2e9 == pytest.approx(gmac, rel=0.1)
    assert [output.shape[2:] for output in outputs[::2]] == [(52, 76), (26, 38), (13, 19)]


def test_half_of_the_crops_are_empty():
    crops = list(islice(Crops([]).windows(np.random.default_rng(0)), 140))
    assert np.mean([len(crop.boxes) == 0 for crop in crops]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("preset", ["edge", "paper"])
def test_a_recipe_ends_in_a_folder_that_runs_natively(tmp_path, preset):
    recipe = Recipe.read(RECIPE)
    recipe.preset, recipe.schedule.minutes, recipe.schedule.batch = preset, 0.002, 2
    recipe.options |= {"real_sets": [], "anchor_crops": 40, "calibration_crops": 4}
    steps.train(recipe, tmp_path, tmp_path / "model", "cpu")
    steps.export(recipe, tmp_path, tmp_path / "model")
    record = Sonar(tmp_path / "model", backend="native").measure(np.eye(64, dtype=np.uint8))
    assert record.model == ModelFolder.open("sonar", tmp_path / "model").identity
    assert record.model != ModelFolder.open("sonar").identity


def test_the_shipped_graph_follows_the_shipped_weights():
    folder = ModelFolder.open("sonar")
    assert INT8_ONNX in folder.card.sha256
    model = SonarNet(folder.card.preset)
    load_weights(model, folder)
    pixels = np.vstack([c.levels for c in islice(Crops([]).windows(np.random.default_rng(1)), 6)])[
        None, ..., None
    ]
    with torch.no_grad():
        wanted = model(torch.from_numpy(pixels))
    for got, exact in zip(folder.network("native", 1).run(pixels), wanted, strict=True):
        assert np.corrcoef(got.ravel(), exact.numpy().ravel())[0, 1] > 0.93
