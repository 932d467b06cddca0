import numpy as np
import pytest

from edge.instruments.sonar import features
from edge.instruments.sonar.detector import Sighting
from edge.instruments.sonar.merging import merge

BOX = np.array([25.0, 25, 55, 55])
STEPS = (0.03, 0.03)
Y, X = np.mgrid[:80, :80]


def seabed(shape=(80, 80)):
    return np.random.default_rng(0).gamma(12, 1 / 12, shape).astype(np.float32)


def spot(x, y, across, along):
    return (8 * np.exp(-(((X - x) / across) ** 2) - ((Y - y) / along) ** 2)).astype(np.float32)


@pytest.mark.parametrize(
    ("echo", "count", "call"),
    [
        (spot(40, 40, 6, 6), 1, "solid"),
        (spot(33, 38, 2, 3) + 0.7 * spot(41, 43, 2, 3) + 0.8 * spot(48, 37, 2, 3), 3, "hollow"),
        (spot(40, 40, 2, 11), 1, "unknown"),
    ],
)
def test_spots_tell_hollow_from_solid(echo, count, call):
    highlight = features.measure_highlight(seabed() + echo, BOX, STEPS)
    assert highlight.count == count
    assert features.interior(highlight, np.array([0.9, 0.9]), in_metres=True) == call
    assert features.interior(highlight, np.array([4.0, 4.0]), in_metres=True) == "unknown"


def test_size_and_brightness_of_a_bar():
    patch = seabed()
    patch[30:50, 36:44] = 10
    highlight = features.measure_highlight(patch, BOX, (0.03, 0.06))
    assert np.ptp(highlight.outline, axis=0) == pytest.approx([0.24, 1.2], abs=0.08)
    assert highlight.peak_db == pytest.approx(20, abs=0.5)
    assert highlight.roundness == pytest.approx(0.2, abs=0.05)


def test_plain_seabed_has_no_highlight():
    assert features.measure_highlight(np.ones((80, 80), np.float32), BOX, STEPS) is None


@pytest.mark.parametrize(("end", "span"), [(120, pytest.approx((45, 120), abs=2)), (200, None)])
def test_a_shadow_is_measured_only_if_it_ends(end, span):
    patch = seabed((80, 200))
    patch[33:47, 45:end] *= 0.15
    assert features.shadow_span(patch, BOX) == span


def seen(box, score=0.9, side=1, cut=False):
    return Sighting(side, np.array(box, float), score, "contact", cut)


@pytest.mark.parametrize(
    ("sightings", "boxes"),
    [
        ([seen([0, 0, 10, 10], 0.6), seen([1, 0, 10, 10])], [[1, 0, 10, 10]]),
        ([seen([0, 0, 10, 10]), seen([0, 0, 10, 10], side=0)], [[0, 0, 10, 10]] * 2),
        ([seen([0, 0, 10, 10]), seen([9, 0, 18, 10])], [[0, 0, 10, 10], [9, 0, 18, 10]]),
        ([seen([40, 90, 50, 99]), seen([0, 0, 80, 250], 0.7)], [[0, 0, 80, 250]]),
        ([seen([40, 90, 50, 99]), seen([0, 0, 80, 250], 0.5)], [[0, 0, 80, 250], [40, 90, 50, 99]]),
        ([seen([0, 0, 80, 200], cut=True), seen([5, 150, 90, 300], cut=True)], [[0, 0, 90, 300]]),
    ],
)
def test_one_object_is_one_sighting(sightings, boxes):
    assert [sighting.box.tolist() for sighting in merge(sightings)] == boxes
