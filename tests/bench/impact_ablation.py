"""The paper's ablation at `edge` size.

python tests/bench/impact_ablation.py scores PLUMES STEPS   trains each variant and scores it in float
python tests/bench/impact_ablation.py speed                 times each variant in int8, interleaved
"""

import sys
import tempfile
import time
from functools import partial
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np
import torch
from short_runs import trained

from edge.instruments.impact.views import SIDE, as_view, network_input
from edge_export.impact.loss import hybrid_loss
from edge_export.impact.net import OUTPUT_NAMES, ImpactNet, Switches
from edge_export.impact.pictures import Picture
from edge_export.impact.saliency import MaskTally
from edge_export.impact.scenes import Scenes
from edge_export.sets import read_set

VARIANTS = {
    "plain": Switches(False, False, False),
    "CBAM": Switches(True, False, False),
    "pyramid": Switches(False, True, False),
    "both": Switches(True, True, False),
    "both, separable": Switches(True, True, True),
}
SETS = {"flame_model_labelled": "flame", "web_smoke": "smoke"}
SMALL, BATCH = 64, 8


def reduced(pixels, labels):
    size = SMALL, SMALL
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), cv2.resize(
        labels, size, interpolation=cv2.INTER_NEAREST_EXACT
    )


@torch.no_grad()
def scored(model, pictures):
    tally = MaskTally()
    for picture in pictures:
        pixels = reduced(network_input(as_view(picture.image), None), picture.labels)[0]
        soft = model(torch.from_numpy(pixels[None]))[0][0, int(picture.kind == "smoke")].sigmoid().numpy()
        tally.add((cv2.resize(soft, picture.mask.shape[::-1]) * 255).astype("u1"), picture.mask)
    return tally.scores()


def scores(plumes, steps):
    """Every variant sees the same batches from the train lists, at a quarter of the usual width."""
    sets = [(read_set(plumes / name), kind) for name, kind in SETS.items()]
    train, test = (
        [[Picture.views_of(example, kind)[0] for example in data.part(split)] for data, kind in sets]
        for split in ("train", "test")
    )
    samples = (reduced(*sample) for sample in Scenes([], [], [], train, 1).samples(np.random.default_rng(0)))
    drawn = list(islice(samples, steps * BATCH))
    for name, switches in VARIANTS.items():
        model = trained(partial(ImpactNet, "edge", switches), hybrid_loss, drawn, steps, BATCH)
        print(name, scored(model, [*chain(*test)]), flush=True)


def speed():
    from edge import Network
    from edge_export import quantise

    pixels = np.random.default_rng(0).integers(256, size=(1, SIDE, SIDE, 4), dtype=np.uint8)
    with tempfile.TemporaryDirectory() as scratch:
        networks = {}
        for name, switches in VARIANTS.items():
            quantise.write_float(ImpactNet("edge", switches), pixels, OUTPUT_NAMES, Path(scratch, "float"))
            quantise.write_int8(Path(scratch, "float"), [pixels], Path(scratch, name))
            networks[name] = Network(Path(scratch, name), "native")
        times = {name: [] for name in networks}
        for _ in range(30):
            for name, network in networks.items():
                start = time.thread_time()
                network.run(pixels)
                times[name].append(time.thread_time() - start)
        for name, network in networks.items():
            print(
                f"{name}: {network.path.stat().st_size / 1e6:.2f} MB, {np.median(times[name]) * 1e3:.1f} ms"
            )


if __name__ == "__main__":
    speed() if sys.argv[1] == "speed" else scores(Path(sys.argv[2]), int(sys.argv[3]))
