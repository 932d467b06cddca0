import math
from pathlib import Path

import numpy as np
import pytest

from edge.records import Finding
from edge_export.evaluation import evaluate_boxes
from edge_export.sets.examples import Example, Shape


def example(**boxes):
    return Example(Path("a.png"), (99, 99), [Shape(k, [np.reshape(v, (2, 2))]) for k, v in boxes.items()])


def finding(label, score, left):
    return Finding(x=0, y=0, box=(left - 0.5, -0.5, left + 9.5, 9.5), score=score, label=label)


RESULTS = [
    (
        example(ship=(0, 0, 10, 10), plane=(20, 0, 30, 10)),
        [finding("Ship", 0.9, 0), finding("ship", 0.4, 20)],
    ),
    (example(), [finding("plane", 0.8, 50)]),
    (example(), [finding("plane", 0.1, 50)]),
]


def test_scores_and_faults():
    evaluation = evaluate_boxes(RESULTS, 0.5, ["ship", "plane"])
    assert evaluation.headline == ("ap50", 0.5)
    wanted = {"ap50_any_class": 5 / 6, "found": 0.5, "precision": 0.5, "empty_with_a_finding": 0.5}
    assert {name: evaluation.scores[name] for name in wanted} == pytest.approx(wanted)
    assert [(fault.kind, fault.box[0]) for fault in evaluation.faults] == [("missed", 20), ("false", 50)]


def test_a_model_that_lacks_the_sets_classes_is_scored_whatever_the_class():
    assert evaluate_boxes(RESULTS, 0.5, ["contact"]).headline == ("ap50_any_class", pytest.approx(5 / 6))


def test_what_an_empty_set_cannot_tell_is_unknown():
    evaluation = evaluate_boxes(RESULTS[1:], 0.5, ["plane"])
    assert math.isnan(evaluation.headline[1])
    assert (evaluation.rounded()["found"], evaluation.rounded()["false_a_picture"]) == (None, 0.5)
