"""The figures of the sphere's manual."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from edge.instruments.sphere.detector import boxes_of
from edge.instruments.sphere.instrument import Sphere
from edge.records import Array, Finding, Image
from edge.vision.scoring import Tally
from edge_export.evaluation import share
from edge_export.sphere.scenes import LABELS, SMALL_PX, Scene, full_scene

TEST_SEED = 2027
_LARGE_PX = 20


def scenes(photos: Sequence[Image], seed: int, count: int) -> Iterator[Scene]:
    return (full_scene(np.random.default_rng([seed, index]), photos) for index in range(count))


class Precisions:
    """AP50 whatever the label: by area, by the paper's 11 points, and of small spheres alone."""

    def __init__(self) -> None:
        self.every, self._small = Tally(), Tally()

    def add(self, findings: Sequence[Finding], truth: Array) -> dict[int, int]:
        boxes, scores = _ranked(findings)
        self._small.add(boxes, scores, truth, SMALL_PX)
        return self.every.add(boxes, scores, truth)

    def scores(self) -> dict[str, float]:
        every, small = self.every, self._small
        return {
            "ap50_any_class": every.average_precision() if every.truths else math.nan,
            "ap50_11_point": every.eleven_point_precision() if every.truths else math.nan,
            "ap50_small": small.average_precision() if small.truths else math.nan,
        }


def on_scenes(sphere: Sphere, test: Iterable[Scene], min_score: float) -> dict[str, float]:
    """`sphere` reports low scores too, for ranking. All but AP counts only what reaches `min_score`."""
    precisions, rows, pictures = Precisions(), [], 0
    for scene in test:
        findings = sphere.measure(scene.image).findings
        for truth, index in precisions.add(findings, boxes_of(scene.spheres)).items():
            found, (x, y, radius) = findings[index], scene.spheres[truth].tolist()
            if found.score >= min_score:
                right = found.label == LABELS[scene.classes[truth]]
                miss = math.hypot(found.x - x, found.y - y)
                rows.append((2 * radius, miss, abs(found.radius_px / radius - 1), right, found.rim_seen))
        pictures += 1
    diameter, miss_px, radius_error, labelled, outline = np.reshape(rows, (-1, 5)).T
    large, small = diameter > _LARGE_PX, diameter < SMALL_PX
    hits, false = precisions.every.counts(min_score)
    return precisions.scores() | {
        "spheres": precisions.every.truths,
        "found": share(hits, precisions.every.truths),
        "false_a_picture": share(false, pictures),
        "right_label": share(labelled[~small].sum(), (~small).sum()),
        "right_label_small": share(labelled[small].sum(), small.sum()),
        "centre_median_px": _percentile(miss_px[large], 50),
        "centre_mean_px": share(miss_px[large].sum(), large.sum()),
        "centre_p90_px": _percentile(miss_px[large], 90),
        "clear_outline": share((large & (outline >= 0.5)).sum(), large.sum()),
        "centre_p90_clear_px": _percentile(miss_px[large & (outline >= 0.5)], 90),
        "radius_median_error": _percentile(radius_error[large], 50),
        "radius_median_error_small": _percentile(radius_error[small], 50),
    }


def _ranked(findings: Sequence[Finding]) -> tuple[Array, Array]:
    boxes = np.reshape([finding.box for finding in findings], (-1, 4)) + 0.5
    return boxes, np.array([finding.score for finding in findings])


def _percentile(values: Array, rank: float) -> float:
    return float(np.percentile(values, rank)) if len(values) else math.nan
