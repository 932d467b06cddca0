"""Training on a CPU, where a quarter of the pixels buys four times the steps."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from edge.instruments.impact.views import SIDE
from edge_export.feeding import Sample, Samples
from edge_export.noise import Random

_SMALL = SIDE // 2
_KEPT = 1500
_FEW_CELLS = 30


def thrifty(samples: Samples, batch: int, small_share: float, rng: Random) -> Iterator[Sample]:
    """This share of the batches is of half-size crops, and every other sample is a recent one again."""
    fresh = samples(rng)
    recent = deque(islice(fresh, 6 * batch), _KEPT)
    while True:
        is_small = rng.random() < small_share
        for _ in range(batch):
            if is_fresh := rng.random() < 0.5:
                recent.append(next(fresh))
            sample = recent[-1 if is_fresh else int(rng.integers(len(recent)))]
            pixels, labels = _cropped(rng, sample) if is_small else sample
            yield (pixels[:, ::-1], labels[:, ::-1]) if rng.random() < 0.5 else (pixels, labels)


def _cropped(rng: Random, sample: Sample) -> Sample:
    """Mostly about a plume, or else about the sun or a lamp. A small plume is not reduced."""
    side, centre = int(rng.choice([_SMALL, 180, SIDE])), rng.uniform(0, SIDE, 2)
    marked = np.argwhere((sample[1][::4, ::4] == 255).any(2))
    if len(marked) and rng.random() < 0.8:
        centre = rng.choice(marked) * 4 + rng.normal(0, 25, 2)
        side = _SMALL if len(marked) < _FEW_CELLS else side
    elif rng.random() < 0.7:
        centre = np.flip(cv2.minMaxLoc(cv2.blur(sample[0][::4, ::4, 2], (3, 3)))[3]) * 4 + rng.normal(
            0, 25, 2
        )
    top, left = (centre - side / 2).clip(0, SIDE - side).astype(int)
    return tuple(
        cv2.resize(layer[top : top + side, left : left + side], (_SMALL, _SMALL), interpolation=how)
        for layer, how in zip(sample, (cv2.INTER_LINEAR, cv2.INTER_NEAREST_EXACT), strict=True)
    )
