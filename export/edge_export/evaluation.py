"""What scoring a model on a set gives, and how that is done for boxes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from edge.records import Array, Finding
from edge.vision.scoring import Tally
from edge_export.sets import Example

LOWEST_SCORE = 0.03
"""Findings down to this score are ranked for average precision."""


@dataclass
class Fault:
    kind: Literal["missed", "false"]
    example: Example
    box: Array
    """The top-left pixel spans 0 to 1."""
    badness: float
    note: str = ""


@dataclass
class Evaluation:
    scores: dict[str, float]
    """NaN where the set cannot tell. The first is the instrument's score, from 0 to 1."""
    curve: tuple[Array, Array] | None = None
    """Recall and precision."""
    faults: list[Fault] = field(default_factory=list)

    @property
    def headline(self) -> tuple[str, float]:
        return next(iter(self.scores.items()))

    def rounded(self) -> dict[str, float | None]:
        return {name: None if math.isnan(value) else round(value, 4) for name, value in self.scores.items()}


def curve_of(tally: Tally) -> tuple[Array, Array]:
    hits = np.cumsum(np.array(tally.hits, bool)[np.argsort(-np.array(tally.scores), kind="stable")])
    return hits / max(tally.truths, 1), hits / np.arange(1, len(hits) + 1)


def share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def evaluate_boxes(
    results: Iterable[tuple[Example, Sequence[Finding]]],
    min_score: float,
    known: Sequence[str],
    class_of: Callable[[str], str] = str.casefold,
    loose_iou: float | None = None,
) -> Evaluation:
    """Score findings made down to `LOWEST_SCORE`, by a model that knows these classes.

    `class_of` gives one name to the labels that mean the same. The instrument's score is the mean AP50 of the
    set's classes, or AP50 whatever the class if the model does not know them all. Counts are of the findings
    that reach `min_score`, whatever their class, at `loose_iou` if the set's boxes are too loose for 0.5.
    """
    ranked, counted = Tally(), Tally(loose_iou or 0.5)
    classes: dict[str, Tally] = {}
    faults, empty_with_finding, pictures = [], [], 0
    for example, findings in results:
        boxes = np.reshape([finding.box for finding in findings], (-1, 4)) + 0.5
        scores, truth = np.array([finding.score for finding in findings]), example.boxes
        said = np.array([class_of(finding.label) for finding in findings], str)
        true = np.array([class_of(label) for label in example.labels], str)
        ranked.add(boxes, scores, truth)
        for name in dict.fromkeys([*true.tolist(), *said.tolist()]):
            classes.setdefault(name, Tally()).add(
                boxes[said == name], scores[said == name], truth[true == name]
            )
        finders = counted.add(boxes, scores, truth)
        for index, box in enumerate(truth):
            if (score := scores[finders[index]] if index in finders else 0) < min_score:
                faults.append(Fault("missed", example, box, 1 - score, example.labels[index]))
        for index in sorted(set(np.flatnonzero(scores >= min_score).tolist()) - set(finders.values())):
            note = f"{findings[index].label} {scores[index]:.2f}"
            faults.append(Fault("false", example, boxes[index], scores[index], note))
        empty_with_finding += [bool((scores >= min_score).any())] * (not len(truth))
        pictures += 1

    by_class = {name: tally.average_precision() for name, tally in classes.items() if tally.truths}
    any_class = {"ap50_any_class": ranked.average_precision() if ranked.truths else math.nan}
    mean = {"ap50": share(sum(by_class.values()), len(by_class))}
    hits, false = counted.counts(min_score)
    figures = mean | any_class if by_class.keys() <= set(map(class_of, known)) else any_class | mean
    figures |= {f"ap50_of_{name}": value for name, value in by_class.items() if len(by_class) > 1}
    if loose_iou:
        figures[f"ap{loose_iou * 100:.0f}_any_class"] = (
            counted.average_precision() if ranked.truths else math.nan
        )
    figures |= {
        "found": share(hits, counted.truths),
        "precision": share(hits, hits + false),
        "false_a_picture": share(false, pictures),
        "empty_with_a_finding": share(sum(empty_with_finding), len(empty_with_finding)),
        "objects": counted.truths,
    }
    return Evaluation(figures, curve_of(ranked), faults)
