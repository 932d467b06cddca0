"""The whole instrument, with the shipped model."""

import math

import cv2
import numpy as np
import pytest

from edge import EdgeError, Sphere
from edge.instruments import SAMPLES
from edge.records import Frame
from edge.vision.calibration import Camera
from edge_export.sphere import scores
from edge_export.sphere.backdrops import drawn_photos, indoor_photos
from edge_export.sphere.clips import clip
from edge_export.sphere.sample import sample_scene
from edge_export.sphere.scenes import LABELS

CAMERA = Camera(np.array([[4000, 0, 319.5], [0, 4000, 239.5], [0, 0, 1]]), np.zeros(5), (640, 480))


@pytest.fixture(scope="module")
def sphere():
    return Sphere()


@pytest.fixture(scope="module")
def truth():
    return sample_scene()


@pytest.fixture(scope="module")
def picture():
    return cv2.imread(str(SAMPLES / "sphere.jpg"))


def nearest(record, x, y):
    return min(record.findings, key=lambda found: math.hypot(found.x - x, found.y - y))


def test_the_samples_spheres_are_found_and_its_decoys_are_not(sphere, picture, truth):
    record = sphere.measure(picture)
    assert len(record.findings) == len(truth.spheres)
    for (x, y, radius), kind in zip(truth.spheres, truth.classes, strict=True):
        found = nearest(record, x, y)
        most = 0.7 if found.rim_seen >= 0.5 else 2
        assert (found.x, found.y, found.radius_px) == pytest.approx((x, y, radius), abs=most)
        assert found.label == LABELS[kind]
        assert (found.azimuth_deg, found.range_m, found.track_id) == (None, None, None)


def test_grey_and_very_large_pictures(sphere, picture, truth):
    x, y, radius = truth.spheres[0]
    found = nearest(sphere.measure(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)), x, y)
    assert (found.x, found.y) == pytest.approx((x, y), abs=1)
    x, y = (x + 0.5) * 5 - 0.5, (y + 0.5) * 5 - 0.5
    found = nearest(sphere.measure(cv2.resize(picture, None, fx=5, fy=5)[:-3, :-7]), x, y)
    assert (found.x, found.y, found.radius_px) == pytest.approx((x, y, 5 * radius), abs=4)


@pytest.mark.parametrize("shape", [(1, 1), (5, 700), (700, 3), (480, 640)])
def test_a_blank_picture_is_unusable_and_empty(sphere, shape):
    record = sphere.measure(np.zeros(shape, np.uint8))
    assert (record.status, record.findings) == ("unusable", [])


def test_bearing_and_range(picture, truth):
    x, y, radius = truth.spheres[0]
    found = nearest(Sphere(camera=CAMERA, diameter="1.5in").measure(picture), x, y)
    assert found.azimuth_deg == pytest.approx(math.degrees((x - 319.5) / 4000), abs=0.02)
    assert found.elevation_deg == pytest.approx(math.degrees((239.5 - y) / 4000), abs=0.02)
    assert found.range_m == pytest.approx(0.01905 * 4000 / radius, rel=0.02)
    assert nearest(Sphere(camera=CAMERA).measure(picture), x, y).range_m is None


def test_a_picture_that_exif_turned_keeps_its_calibration(picture, truth):
    sphere, (x, y, _) = Sphere(camera=CAMERA), truth.spheres[0]
    upright = nearest(sphere.measure(picture), x, y)
    shown = Frame(image=cv2.rotate(picture, cv2.ROTATE_90_CLOCKWISE), orientation=6)
    turned = nearest(sphere.measure(shown), 479 - y, x)
    assert turned.azimuth_deg == pytest.approx(upright.elevation_deg, abs=0.02)
    with pytest.raises(EdgeError, match=r"a\.png: the picture is 480x640"):
        sphere.measure(shown.image, "a.png")


def test_a_reflector_keeps_its_number_behind_a_post(sphere):
    shown = list(clip(np.random.default_rng(2), drawn_photos(np.random.default_rng(0)), 40))
    numbers = {}
    for scene, record in zip(shown, sphere.run_frames(scene.image for scene in shown), strict=True):
        for (x, y, _), kind in zip(scene.spheres, scene.classes, strict=True):
            found = nearest(record, x, y)
            assert math.hypot(found.x - x, found.y - y) < 5
            numbers.setdefault(kind, set()).add(found.track_id)
    assert any(len(scene.spheres) == 1 for scene in shown)
    assert [len(each) for each in numbers.values()] == [1, 1] and numbers[0] != numbers[1]


def test_rendered_scenes_and_real_coins(sphere, shared_data):
    photos = indoor_photos(shared_data)
    found = scores.on_scenes(Sphere(min_score=0.3), scores.scenes(photos["rooms"], 1, 20), 0.5)
    assert found["ap50_any_class"] > 0.55 and found["centre_median_px"] < 1.2
    assert [sphere.measure(photo).findings for photo in photos["coins"]] == [[]] * 3
