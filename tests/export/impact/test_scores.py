import math

import cv2
import numpy as np
import pytest
from py_sod_metrics import MAE, FmeasureHandler, FmeasureV2

from edge.records import Finding
from edge_export.impact.saliency import MaskTally
from edge_export.impact.scores import Clip, on_stills
from edge_export.sets import Example


@pytest.mark.parametrize("seed", range(4))
def test_f_and_mae_are_those_of_pysodmetrics(seed):
    rng, ours, mae = np.random.default_rng(seed), MaskTally(), MAE()
    f = FmeasureV2({"f": FmeasureHandler(with_dynamic=True, with_adaptive=False, beta=0.3)})
    for contrast, level in (0, 0), (0, 90), (0.3, 40), (1, 0), (1, 0):
        field = cv2.resize(rng.random((5, 6)), (60, 50))
        soft = ((field + rng.normal(0, 0.15, field.shape)).clip(0, 1) * 255 * contrast + level).astype("u1")
        truth = field > rng.choice([0.4, 0.7, 2])
        ours.add(soft, truth)
        for peer in f, mae:
            peer.step(soft, truth.astype("u1") * 255)
    theirs = {"max_f": f.get_results()["f"]["dynamic"].max(), "mae": mae.get_results()["mae"]}
    assert ours.scores() == pytest.approx(theirs)


def plume(x, y):
    return Finding(x=x, y=y, box=(x - 5, y - 9, x + 5, y), score=1, label="smoke")


def test_point_errors_follow_the_paper_and_a_miss_counts_in_the_median(tmp_path):
    truth = np.zeros((100, 100), np.uint8)
    truth[20:61, 30:51] = 255  # Its point is (40, 60).
    cv2.imwrite(str(tmp_path / "a.png"), truth)
    masks = [cv2.imencode(".png", mask)[1].tobytes() for mask in (truth, truth, truth, truth * 0, truth * 0)]
    answers = iter([[plume(43, 56)], [plume(40, 61)], [], [plume(1, 1)], []])

    class Scripted:
        def segment(self, image):
            return type("Record", (), {"findings": next(answers)}), truth

    result = on_stills(Scripted(), [Example(tmp_path / "a.png", (100, 100), mask_png=mask) for mask in masks])
    expected = {"xe_px": 1.5, "ye_px": 2.5, "de_px": 3, "median_de_px": 5, "empty_with_a_finding": 0.5}
    assert result.scores == pytest.approx(expected | {"max_f": 1, "mae": 0, "found": 2 / 3})
    assert [fault.kind for fault in result.faults] == ["missed", "false"]
    assert math.isnan(on_stills(Scripted(), []).scores["max_f"])


def test_a_clip_needs_one_event_in_time_and_in_place():
    clip = Clip("a", "a/", 60, "smoke", 9, 12, {12: [(100, 100, 150, 130)]})
    on, off = plume(120, 120), plume(20, 20)
    assert [clip.is_matched_by([(frame, on)]) for frame in (7, 8, 15, 16)] == [False, True, True, False]
    assert not any(map(clip.is_matched_by, ([], [(10, off)], [(10, on), (14, on)])))
