"""The paper's comparison at `edge` size: attention and mining, and stitching, each on and off.

python tests/bench/sphere_ablation.py ../shared/data OUT [--steps 600]

A model that is already in OUT is only scored.
"""

import argparse
import itertools
from pathlib import Path

import torch

from edge import Sphere
from edge.engine.model_folder import INT8_ONNX, WEIGHTS, ModelFolder
from edge_export import quantise, yolo
from edge_export.recipe import Recipe, load_weights, write_card
from edge_export.sphere import scores, steps
from edge_export.sphere.backdrops import indoor_photos
from edge_export.sphere.task import TASK

RECIPE = Path(__file__).parents[2] / "export/recipes/sphere.toml"


def train(data, out, count, improved, stitching):
    recipe = Recipe.read(RECIPE)
    recipe.options |= {"attention": improved, "mining": improved, "stitching": stitching}
    recipe.schedule.steps, recipe.schedule.batch = count, 8
    steps.train(recipe, data, out, "cuda" if torch.cuda.is_available() else "cpu")


def make_runnable(folder, example):
    """The float graph takes the int8 one's place, so that rounding plays no part."""
    model = TASK.network(folder.card)
    load_weights(model, folder)
    quantise.write_float(model, example[None], yolo.OUTPUT_NAMES, folder.path / INT8_ONNX)
    write_card(folder.path, folder.card, INT8_ONNX)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--scenes", type=int, default=60)
    given = parser.parse_args()
    test = list(scores.scenes(indoor_photos(given.data)["rooms"], scores.TEST_SEED, given.scenes))
    print("| Attention and mining | Stitching | AP50 | 11-point | Under 16 px |")
    for improved, stitching in itertools.product((False, True), repeat=2):
        out = given.out / f"improved_{improved}_stitching_{stitching}".lower()
        if not (out / WEIGHTS).exists():
            train(given.data, out, given.steps, improved, stitching)
        folder = ModelFolder.open("sphere", out)
        make_runnable(folder, test[0].image)
        found = scores.on_scenes(Sphere(out, "onnxruntime", min_score=0.2), test, 0.5)
        figures = [found[name] for name in ("ap50_any_class", "ap50_11_point", "ap50_small")]
        cells = ["yes" if on else "no" for on in (improved, stitching)]
        print("|", " | ".join(cells + [f"{figure:.3f}" for figure in figures]), "|")


if __name__ == "__main__":
    main()
