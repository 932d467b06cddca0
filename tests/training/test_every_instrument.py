import json
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch

from edge.engine.backends import BACKENDS
from edge.engine.model_folder import WEIGHTS, ModelFolder
from edge.instruments import INSTRUMENTS
from edge_export import publishing
from edge_export.recipe import Recipe, write_card, write_weights
from edge_export.sets import read_set
from edge_export.task import task_for

RECIPES = Path(__file__).parents[2] / "export" / "recipes"
pytestmark = pytest.mark.parametrize("instrument", INSTRUMENTS)


def test_a_short_run_ends_in_a_model_that_every_backend_takes(instrument, edge, simulated, tmp_path):
    data, model = simulated(instrument), tmp_path / "model"
    edge("train", instrument, "--data", data, "--out", model, "--minutes", 0.01, "--max-loss", 100)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    names = {"card.json", "curves.png", "float.onnx", "int8.onnx", "int8.tflite", "weights.safetensors"}
    assert {path.name for path in model.iterdir()} == names
    folder, picture = ModelFolder.open(instrument, model), read_set(data).examples[0].path
    assert folder.identity != ModelFolder.open(instrument).identity
    for backend in BACKENDS:
        record = json.loads(
            edge(instrument, picture, "--json", "--model", model, "--backend", backend).stdout
        )
        assert record["model"] == folder.identity


def test_the_shipped_model_scores_on_a_simulated_set(instrument, edge, simulated, tmp_path):
    report = json.loads(
        edge("eval", instrument, "--data", simulated(instrument), "--json", "--out", tmp_path).stdout
    )
    assert next(iter(report["scores"].values())) > 0.25
    assert json.loads((tmp_path / "scores.json").read_text()) == report


def test_findings_become_a_set_to_train_on(instrument, edge, simulated, tmp_path):
    pictures = [example.path for example in read_set(simulated(instrument))]
    options = [
        "--json",
        "--out",
        tmp_path,
        "--labels",
        "coco",
        *["--min-score", 0.5] * (instrument != "rings"),
    ]
    lines = edge(instrument, *pictures, *options).stdout.splitlines()
    has_findings = [bool(json.loads(line)["findings"]) for line in lines]
    assert any(has_findings)
    assert [bool(example.shapes) for example in read_set(tmp_path / "labelled")] == has_findings


def test_the_papers_preset_learns_exports_and_runs(instrument, simulated, tmp_path):
    task, card, data = (
        task_for(instrument),
        ModelFolder.open(instrument).card,
        read_set(simulated(instrument)),
    )
    card.preset, card.sha256 = "paper", {}
    card.settings = task.settings(card, data)
    samples = list(islice(task.samples(card, data)(np.random.default_rng(0)), 1))
    pixels, *truth = (torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True))
    torch.manual_seed(0)
    model, loss, losses = task.network(card), task.loss(card), []
    optimiser = torch.optim.Adam(model.parameters(), 1e-4)
    while len(losses) < 2 or (losses[-1] >= losses[0] and len(losses) < 8):
        optimiser.zero_grad()
        losses.append(loss(model(pixels), *truth))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0]

    write_weights(model, tmp_path)
    write_card(tmp_path, card, WEIGHTS)
    publishing.write_graphs(task, model.eval(), [sample[0] for sample in samples], tmp_path)
    assert ModelFolder.open(instrument, tmp_path).card.export["least_snr_db"].keys() == {"float", *BACKENDS}


def test_the_shipped_model_is_its_recipes(instrument):
    recipe, folder = Recipe.read(RECIPES / f"{instrument}.toml"), ModelFolder.open(instrument)
    assert (recipe.instrument, recipe.preset, recipe.data) == (
        instrument,
        folder.card.preset,
        folder.card.data,
    )
    assert {folder.file(name).name for name in folder.card.sha256} >= {
        "int8.onnx",
        "int8.tflite",
        "float.onnx",
    }
