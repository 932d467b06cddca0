"""The paper's scores of a soft mask: max F and MAE."""

from __future__ import annotations

import math

import numpy as np

from edge.records import Array, Image

_BETA_SQUARED = 0.3


class MaskTally:
    """As is usual for saliency, each mask is stretched to its own range, and one threshold serves all."""

    def __init__(self) -> None:
        self._curves: list[Array] = []
        self._errors: list[float] = []

    def add(self, soft: Image, truth: Array) -> None:
        low, high = soft.min() / 255, soft.max() / 255
        values = np.arange(256) / 255
        values = ((values - low) / (high - low)).clip(0, 1) if high > low else values
        inside, outside = (np.bincount(soft[part], minlength=256) for part in (truth, ~truth))
        self._errors.append((inside @ (1 - values) + outside @ values) / soft.size)
        levels = (values * 255).astype(np.uint8)
        hits, false = (np.bincount(levels, counts, 256)[::-1].cumsum() for counts in (inside, outside))
        f = (1 + _BETA_SQUARED) * hits / np.maximum(_BETA_SQUARED * inside.sum() + hits + false, 1e-9)
        self._curves.append(np.stack([f, hits / max(inside.sum(), 1), hits / np.maximum(hits + false, 1)]))

    def scores(self) -> dict[str, float]:
        if not self._curves:
            return {"max_f": math.nan, "mae": math.nan}
        return {"max_f": float(np.mean(self._curves, 0)[0].max()), "mae": float(np.mean(self._errors))}

    def curve(self) -> tuple[Array, Array] | None:
        """The pixels' recall and precision."""
        if not self._curves:
            return None
        _, recall, precision = np.mean(self._curves, 0)
        return recall, precision
