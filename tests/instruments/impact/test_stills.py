"""With the shipped model, on simulated pictures."""

import math

import cv2
import numpy as np
import pytest

from edge import Impact
from edge.errors import SettingError
from edge_export.impact.films import Burst, Film, drawn_view
from edge_export.impact.scores import on_stills
from edge_export.sets import read_set

VIEW = drawn_view(np.random.default_rng(3), (640, 360))
LEFT, RIGHT = Burst(0, (150, 290), 70, seed=3), Burst(0, (480, 260), 45, seed=3)


@pytest.fixture(scope="module")
def impact():
    return Impact()


def still(*bursts, view=VIEW, **options):
    film = Film(view, 1, bursts, **options)
    [image] = film
    return image, [film.points[burst] for burst in bursts]


def errors(record, points):
    return [
        math.dist((plume.x, plume.y), point) for plume, point in zip(record.findings, points, strict=True)
    ]


def test_two_plumes_are_two_findings_each_at_its_foot(impact):
    image, points = still(LEFT, RIGHT)
    record, mask = impact.segment(image)
    assert max(errors(record, points)) < 3 and record == impact.measure(image)
    for plume in record.findings:
        x0, y0, x1, y1 = plume.box
        assert (plume.x, plume.y, plume.label) == ((x0 + x1) / 2, y1, "flame")
        assert (
            plume.area_px
            < (plume.rectangle_width_px + 1) * (plume.rectangle_height_px + 1)
            <= (x1 - x0 + 1.1) * (y1 - y0 + 1.1)
        )
        assert plume.track_id is plume.time is plume.onset_seen is None
        inside = mask[int(y0) : int(y1) + 1, int(x0) : int(x1) + 1]
        assert np.count_nonzero(inside > 127) == pytest.approx(plume.area_px, rel=0.05)


def test_a_picture_with_none_has_none(impact):
    assert impact.measure(still(lamps={0: (300, 250)})[0]).findings == []


def test_a_post_does_not_split_a_plume(impact):
    image, points = still(LEFT)
    image[180:340, 148:153] = 40
    assert max(errors(impact.measure(image), points)) < 4


def test_a_small_plume_in_4k_is_measured_at_full_resolution(impact):
    image, [point] = still(Burst(0, (2901, 1633), 32, seed=2), view=cv2.resize(VIEW, (3840, 2160)))
    [flame] = (plume for plume in impact.measure(image).findings if plume.label == "flame")
    assert math.dist((flame.x, flame.y), point) < 3


@pytest.mark.parametrize(("zones", "kept"), [("include", 0), ("exclude", 1)])
def test_polygons_choose_by_the_foot(zones, kept):
    image, points = still(LEFT, RIGHT)
    record, mask = Impact(**{zones: ["100,280 200,280 200,300 100,300"]}).segment(image)
    assert errors(record, [points[kept]])[0] < 3
    assert [mask[275, 145] > 127, mask[250, 476] > 127] == [kept == 0, kept == 1]


@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 3), (3, 2000), (900, 5, 3)])
def test_any_shape_is_measured_as_a_still_and_as_a_sequence(impact, shape):
    frames = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    assert impact.segment(frames[0])[1].shape == shape[:2]
    assert [record.frame for record in impact.run(list(frames))] == [0, 1, 2]


def test_a_senseless_score_is_refused():
    with pytest.raises(SettingError, match="least score"):
        Impact(min_score=80)


def test_real_flames_keep_their_score(impact, shared_data):
    flames = read_set(shared_data / "cameras/plumes/flame_model_labelled").part("test")
    assert on_stills(impact, flames).scores["max_f"] > 0.8
