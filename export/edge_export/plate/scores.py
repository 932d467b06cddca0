"""Scores the whole instrument, from photos to counts."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from edge.engine.model_folder import ModelFolder
from edge.errors import InputError
from edge.instruments.plate.detector import LABELS, DetectorSettings
from edge.instruments.plate.findings import SIZES, Mark, is_hole
from edge.instruments.plate.instrument import Plate
from edge.records import Array
from edge.sources.pictures import read_picture
from edge.vision.scoring import Tally
from edge.vision.text import read_columns
from edge_export.evaluation import LOWEST_SCORE, Evaluation, evaluate_boxes, share
from edge_export.photos import listed, read_photos
from edge_export.plate.marks import HOLE
from edge_export.plate.scenes import SIZE_MM, Shot, simulate
from edge_export.sets import LabelledSet, read_set

_SEEDS = {"train": 7_000_001, "test": 9_000_001}


def class_of(label: str) -> str:
    return LABELS[HOLE] if label.casefold() in SIZES else label.casefold()


def shots(data: Path, split: str, count: int) -> Iterator[Shot]:
    """Every other plate has the surface of a real photo of steel, from which no shipped model learns."""
    photos = read_photos(data / "cameras/backgrounds/steel", split, "cr7_")
    photos = [
        photo for photo in photos if np.percentile(photo, 2) > 30
    ]  # Some show the dark beside the strip.
    for index in range(count):
        rng = np.random.default_rng([_SEEDS[split], index])
        yield simulate(rng, texture=photos[rng.integers(len(photos))] if index % 2 else None)


def on_shots(model: Path | None, backend: str | None, plates: Iterable[Shot]) -> dict[str, float]:
    tally, told_apart, errors_mm, area_errors = Tally(0.999), [], [], []
    for shot in plates:
        record = Plate(model, backend, before=shot.before, size=SIZE_MM, camera=shot.camera).measure(
            shot.after
        )
        holes = [mark for mark in record.findings if is_hole(mark.label)]
        true = np.flatnonzero(shot.truth.classes == HOLE)
        boxes = shot.truth.boxes[true]
        ranks = np.array([hole.score for hole in holes])
        for found, finder in tally.add(_as_true(holes, boxes), ranks, boxes).items():
            hole, index = holes[finder], true[found]
            told_apart.append(hole.existing == bool(shot.truth.existing[index]))
            place = (math.inf, 0) if hole.x_mm is None or hole.y_mm is None else (hole.x_mm, hole.y_mm)
            errors_mm.append(math.dist(place, shot.truth.places_mm[index]))
            area_errors.append(abs((hole.area_mm2 or 0) / shot.truth.areas_mm2[index] - 1))
    hits, false = tally.counts()
    return {
        "simulated_holes": tally.truths,
        "simulated_miss_rate": 1 - share(hits, tally.truths),
        "simulated_false_rate": share(false, tally.truths),
        "simulated_new_or_old_right": share(sum(told_apart), hits),
        "simulated_within_2_mm": share(sum(error <= 2 for error in errors_mm), hits),
        "simulated_median_error_mm": float(np.median(errors_mm)) if hits else math.nan,
        "simulated_median_area_error": float(np.median(area_errors)) if hits else math.nan,
    }


def _as_true(holes: Sequence[Mark], truth: Array) -> Array:
    """For each find the true box in whose middle it lies, or none: the paper's rates are about the count."""
    centres = np.reshape([(hole.x, hole.y) for hole in holes], (-1, 1, 2)) + 0.5
    reach = np.maximum(0.3 * (truth[:, 2:] - truth[:, :2]), 3)
    offsets = np.linalg.norm((centres - (truth[:, :2] + truth[:, 2:]) / 2) / reach, axis=2)
    boxes: Array = truth[offsets.argmin(axis=1)] * (offsets.min(axis=1, keepdims=True) < 1)
    return boxes


def on_set(model: Path | None, backend: str | None, data: LabelledSet) -> Evaluation:
    settings = ModelFolder.open("plate", model).settings(DetectorSettings)
    eager = Plate(model, backend, min_score=LOWEST_SCORE)
    results = [(example, eager.measure(example.picture()).findings) for example in data]
    evaluation = evaluate_boxes(results, settings.min_score, settings.labels, class_of)
    figures = evaluation.scores
    # As in the paper, both rates are shares of the true marks.
    figures["miss_rate"] = 1 - figures["found"]
    figures["false_rate"] = share(figures["false_a_picture"] * len(results), figures["objects"])
    holes = (mark for _, marks in results for mark in marks if is_hole(mark.label))
    figures["holes_a_picture"] = share(sum(hole.score >= settings.min_score for hole in holes), len(results))
    if (data.folder / "pairs.csv").is_file():
        figures |= _on_pairs(Plate(model, backend), data)
    return evaluation


def _on_pairs(plate: Plate, data: LabelledSet) -> dict[str, float]:
    """A pair that cannot be registered counts as wrong."""
    chosen, right = {example.path for example in data}, []
    for _, row in read_columns(data.folder / "pairs.csv", ("before", "after", "old_marks", "new_marks")):
        if (after := data.folder / row["after"]) in chosen:
            try:
                marks = plate.measure(read_picture(after), before=data.folder / row["before"]).findings
            except InputError:
                right.append(False)
                continue
            new = sum(mark.existing is False for mark in marks)
            right.append(new == int(row["new_marks"]))
    return {"pairs": len(right), "pairs_with_new_count_right": share(sum(right), len(right))}


def on_real_sets(model: Path | None, backend: str | None, data: Path, split: str) -> dict[str, float]:
    """With the test lists come all of the pairs, and the rusty surfaces, which have no train list."""
    steel, mixed, cards = (
        read_set(data / "cameras/holes" / name)
        for name in ("cr7_steel", "mixed_surfaces", "paper_before_after")
    )
    on_steel, plate = on_set(model, backend, steel.part(split)).scores, Plate(model, backend)
    rust = [
        plate.measure(read_picture(path)).totals.holes
        for path in listed(data / "cameras/backgrounds/steel", split, "rust_")
    ]
    return {
        "cr7_holes_ap50": on_steel["ap50_of_hole"],
        "cr7_dents_ap50": on_steel["ap50_of_dent"],
        "cr7_unmarked_with_a_finding": on_steel["empty_with_a_finding"],
        "mixed_surfaces_ap50": on_set(model, backend, mixed.part(split)).scores["ap50_any_class"],
        "pairs_with_new_count_right": _on_pairs(plate, cards.part("train", split))[
            "pairs_with_new_count_right"
        ],
        "rust_false_holes_a_picture": share(sum(rust), len(rust)),
        "rust_most_false_holes": max(rust, default=math.nan),
    }
