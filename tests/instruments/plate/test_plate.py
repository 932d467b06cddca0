from functools import cache

import cv2
import numpy as np
import pytest

from edge import Plate
from edge.engine.model_folder import ModelFolder
from edge.errors import InputError, SettingError
from edge.instruments.plate.detector import Detector
from edge.sources.pictures import read_picture
from edge.vision.boxes import ious
from edge_export.plate.sample import sample_shot
from edge_export.plate.scenes import close_up

shot = cache(sample_shot)


@pytest.fixture(scope="module")
def plate():
    return Plate()


def drilled(holes, size=(384, 256), level=20):
    """A steel plate with round holes, given as x, y and diameter."""
    y, x = np.indices(size[::-1])
    image = 140 + cv2.GaussianBlur(np.random.default_rng(0).normal(0, 25, x.shape), (0, 0), 2)
    for centre_x, centre_y, diameter in holes:
        image += (level - image) * (diameter / 2 + 0.5 - np.hypot(x - centre_x, y - centre_y)).clip(0, 1)
    return cv2.GaussianBlur(image, (0, 0), 0.6).round().astype(np.uint8)


@pytest.mark.parametrize("level", [20, 252])
def test_dark_and_backlit_holes_from_6_to_200_px_are_outlined(plate, level):
    holes = [(30.3, 40.6, 6), (70, 80.5, 14), (60.5, 112, 24), (250, 128, 200), (70, 200, 44)]
    marks = plate.measure(drilled(holes, level=level)).findings
    assert [mark.label for mark in marks] == ["small", "small", "small", "large", "large"]
    for mark, (x, y, diameter) in zip(marks, holes, strict=True):
        assert (mark.x, mark.y) == pytest.approx((x, y), abs=0.7)
        assert 2 * (mark.area_px / np.pi) ** 0.5 == pytest.approx(diameter, abs=1, rel=0.02)
        assert mark.existing is None and mark.x_mm is None


def test_touching_holes_stay_two_and_share_no_area(plate):
    marks = plate.measure(drilled([(100, 100, 20), (119, 102, 20), (250, 150, 60), (278, 178, 20)])).findings
    assert [mark.area_px for mark in marks] == pytest.approx([314, 314, 2827, 314], rel=0.15)


def test_small_tiles_find_what_one_large_tile_finds():
    photo = drilled(
        [(x, y, 12) for x in range(324, 460, 30) for y in (50, 130)] + [(384, 384, 190)], (768, 768)
    )
    whole, tiled = (
        Detector(ModelFolder.open("plate"), None, 1, None, side).look(photo, (0, 0, 768, 768)).marks
        for side in (1024, 512)
    )
    whole, tiled = (marks.boxes[marks.scores > 0.5] for marks in (whole, tiled))
    assert len(whole) == len(tiled) == 11
    assert ious(whole, tiled).max(axis=1).min() > 0.9


def test_shifting_the_photo_does_not_change_the_count(plate):
    photo = cv2.copyMakeBorder(
        close_up(np.random.default_rng(3), (512, 384), 20)[0], *[40] * 4, cv2.BORDER_REPLICATE
    )
    totals = [
        plate.measure(photo[y : y + 450, x : x + 580]).totals for x, y in [(0, 0), (1, 3), (6, 2), (11, 9)]
    ]
    assert totals[0].holes >= 18
    assert len({(each.holes, each.dents) for each in totals}) == 1


def test_a_shot_plate_is_measured_in_millimetres_with_new_holes_apart_from_old():
    truth = shot().truth
    record = Plate(
        before=shot().before, size="2x3.5m", camera=shot().camera, split="2000mm2", grid="1m"
    ).measure(shot().after)
    holes = [mark for mark in record.findings if mark.label != "dent"]
    assert record.status == "ok"
    assert (record.totals.holes, record.totals.new_holes) == pytest.approx((20, 16), abs=3)
    area_ratios, mistaken = [], 0
    for hole in holes:
        misses = np.hypot(*(truth.places_mm - (hole.x_mm, hole.y_mm)).T)
        if misses.min() > 6.5:  # Two pixels.
            continue
        mistaken += hole.existing != truth.existing[misses.argmin()]
        area_ratios.append(hole.area_mm2 / truth.areas_mm2[misses.argmin()])
        assert (hole.label == "large") == (hole.area_mm2 >= 2000)
    assert len(area_ratios) >= 17
    assert mistaken <= 1  # One new hole lies on old clutter.
    assert np.median(area_ratios) == pytest.approx(1, abs=0.15)
    assert np.shape(record.grid.holes) == (2, 4)
    assert (np.sum(record.grid.holes), np.sum(record.grid.new_holes)) == (len(holes), record.totals.new_holes)


def test_given_corners_choose_the_part_that_counts():
    photo = drilled([(100, 100, 20), (300, 100, 20)])
    (hole,) = Plate(corners="200,50 50,50 50,200 200,200", size=(300, 300)).measure(photo).findings
    assert (hole.x_mm, hole.y_mm, hole.length_mm) == pytest.approx((100, 100, 40), abs=2.5)


def test_without_an_outline_there_are_no_millimetres():
    record = Plate(size="2x3.5m").measure(drilled([(100, 100, 20)]))
    assert record.status == "degraded" and "give the corners" in record.warnings[0]
    assert record.findings[0].x_mm is None and record.grid is None


def test_an_earlier_photo_that_is_not_of_this_plate_is_an_error(plate):
    first, second = (
        close_up(np.random.default_rng(seed), (384, 256), 6, largest_px=40)[0] for seed in (1, 2)
    )
    with pytest.raises(InputError, match="cannot be registered"):
        plate.measure(first, before=second)
    with pytest.raises(InputError, match="blank"):
        plate.measure(first, before=np.zeros_like(first))


def test_photos_in_the_wrong_order_are_an_error(plate):
    with pytest.raises(InputError, match="or the later photo"):
        plate.measure(shot().before, before=shot().after)


def test_a_mark_where_the_earlier_photo_does_not_reach_is_neither_new_nor_old(plate):
    old = [(100, 100, 20), (470, 200, 20)]
    before = drilled(old, (512, 384))[:, :420]
    record = plate.measure(drilled([*old, (200, 300, 20)], (512, 384)), before=before)
    assert [mark.existing for mark in record.findings] == [True, None, False]
    assert record.status == "degraded" and record.totals.new_holes == 1


def test_real_cards_register_and_their_old_holes_are_existing(plate, shared_data):
    cards = shared_data / "cameras/holes/paper_before_after/images"
    record = plate.measure(read_picture(cards / "card2_6.jpg"), before=cards / "card2_4.jpg")
    assert record.registration_error_px < 1
    assert record.totals.holes - record.totals.new_holes in (3, 4)


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (100, 97, 3)])
def test_odd_pictures_have_no_holes(plate, shape):
    assert not plate.measure(np.random.default_rng(0).integers(120, 130, shape, np.uint8)).findings


@pytest.mark.parametrize(
    "settings", [{"size": "2x3.5"}, {"size": (2, -1)}, {"split": "9mm2"}, {"size": "2x3m", "grid": "1mm"}]
)
def test_settings_that_make_no_sense_are_refused(settings):
    with pytest.raises(SettingError):
        Plate(**settings)
