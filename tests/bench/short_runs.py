"""Equal short runs, for the papers' comparisons."""

import tempfile
from pathlib import Path

import torch

from edge_export.training import Schedule, Trainer


def trained(make, loss, drawn, steps, batch):
    """Every network gets the same of the `drawn` samples in the same order."""

    def samples(rng):
        while True:
            yield drawn[rng.integers(len(drawn))]

    torch.manual_seed(0)
    model, schedule = make(), Schedule(steps=steps, batch=batch, learning_rate=0.005, muon=True)
    with tempfile.TemporaryDirectory() as scratch:
        Trainer(
            model, loss, schedule, Path(scratch, "state"), "cuda" if torch.cuda.is_available() else "cpu"
        ).fit(samples)
    return model
