"""Writes graphs, inputs and this machine's outputs into a folder, for engine_replay.py on another."""

import shutil
import sys
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, given, settings

from edge.engine.native.graph import read_graph
from engine.layers import LAYERS
from engine.qdq import attentive_network, float_input_layer, run_everywhere, small_detector

LAYERS_OF_A_KIND = 25
MODELS = Path(__file__).resolve().parents[2] / "models"


def record(path, *inputs):
    outputs = run_everywhere(path, *inputs)
    np.savez(path.with_suffix(".inputs.npz"), *inputs)
    np.savez(path.with_suffix(".outputs.npz"), *outputs)


def record_layers(folder, kind):
    @settings(
        max_examples=LAYERS_OF_A_KIND,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(LAYERS[kind])
    def record_one(layer):
        number = len(list(folder.glob("*.onnx")))
        record(layer.net.save(folder / f"{number:03}-{kind}.onnx", layer.output), *layer.inputs)

    record_one()


def main(folder):
    folder.mkdir(parents=True)
    for kind in LAYERS:
        record_layers(folder, kind)
    path, reals = float_input_layer(folder / "floats.onnx")
    reals.flat[:3] = np.nan, np.inf, -np.inf
    record(path, reals)
    picture = np.random.default_rng(0).integers(0, 256, (1, 96, 160, 1), np.uint8)
    record(small_detector(folder / "detector.onnx"), picture)
    record(attentive_network(folder / "attention.onnx"), picture)
    for shipped in MODELS.glob("*/int8.onnx"):
        (declared,) = read_graph(shipped.read_bytes()).inputs
        shape = [length or usual for length, usual in zip(declared.shape, (1, 64, 128, 1), strict=True)]
        record(Path(shutil.copy(shipped, folder / f"{shipped.parent.name}.onnx")), np.resize(picture, shape))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
