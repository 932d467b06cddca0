from functools import cache

import cv2
import numpy as np
import pytest

from edge.errors import SettingError
from edge.instruments.plate.border import find_border, read_corners
from edge.instruments.plate.findings import Mark
from edge.instruments.plate.lens import Lens
from edge.instruments.plate.registration import Overview, register
from edge.instruments.plate.scale import Scale, count_cells, mapped
from edge.records import Frame
from edge_export.plate.scenes import close_up, simulate


@cache
def shot(seed):
    return simulate(np.random.default_rng(seed), (960, 640), holes=15, largest_px=40)


def overview(image, camera=None):
    border = find_border(image, image, 1, Lens(camera, Frame(image=image)))
    return Overview(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 1, border)


@pytest.mark.parametrize("calibrated", [True, False])
def test_the_outline_leaves_out_the_ground_and_the_neighbours(calibrated):
    camera = shot(4).camera if calibrated else None
    border = overview(shot(4).after, camera).border
    corners = Lens(camera, Frame(image=shot(4).after)).real(border.corners)
    assert corners == pytest.approx(shot(4).corners, abs=1)
    assert (border.bow_px < 0.5) == calibrated


@pytest.mark.parametrize("seed", [40, 42])
def test_a_neighbours_edge_is_not_taken_for_the_plates(seed):
    narrow = simulate(np.random.default_rng([3, seed]), (1248, 832), holes=8, largest_px=40)
    assert overview(narrow.after).border.corners == pytest.approx(narrow.corners, abs=3)


def test_a_plate_that_runs_out_of_the_picture_is_marked_as_cut():
    border = overview(np.ascontiguousarray(shot(4).after[:, 250:])).border
    assert border.is_cut
    assert border.corners[1:3] == pytest.approx(shot(4).corners[1:3] - (250, 0), abs=2)


def test_a_close_up_has_no_outline_even_with_a_shadow_across_it():
    picture = close_up(np.random.default_rng(0), holes=8)[0]
    picture[:, 500:] //= 2
    assert overview(picture).border is None


@pytest.mark.parametrize("size", [(3500, 2000), (2000, 3500)])
def test_places_come_in_millimetres_whichever_side_is_named_first(size):
    truth, lens = shot(4).truth, Lens(shot(4).camera, Frame(image=shot(4).after))
    scale = Scale(lens.ideal(shot(4).corners), size, lens)
    centres = (truth.boxes[:, :2] + truth.boxes[:, 2:]) / 2 - 0.5
    marks = [Mark(x=x, y=y, box=(0, 0, 1, 1), score=1, label="dent") for x, y in centres[truth.classes == 1]]
    scale.place(marks)
    assert scale.fits and scale.size_mm == (3500, 2000)
    assert np.array([(m.x_mm, m.y_mm) for m in marks]) == pytest.approx(
        truth.places_mm[truth.classes == 1], abs=1
    )
    assert not Scale(lens.ideal(shot(4).corners), (2000, 3000), lens).fits


def test_cells_count_every_place_once():
    places = [(0, 0), (499, 10), (500, 10), (1200, 700), (1201, -1)]
    assert count_cells(places, (1200, 700), 500) == [[2, 1, 1], [0, 0, 1]]


@pytest.mark.parametrize(
    "typed",
    ["10,20 300,15 310,200 5,210", "(310, 200); (10, 20); (5, 210); (300, 15)", "5,210,10,20,300,15,310,200"],
)
def test_corners_may_come_in_any_order(typed):
    assert read_corners(typed).tolist() == [[10, 20], [300, 15], [310, 200], [5, 210]]


@pytest.mark.parametrize(
    "typed", ["1,2 3,4", "a,b c,d e,f g,h", "0,0 100,0 30,30 0,100", "0,0 0,0 0,0 nan,0"]
)
def test_corners_that_make_no_plate_are_refused(typed):
    with pytest.raises(SettingError, match="corners"):
        read_corners(typed)


def test_registration_follows_a_close_up_that_was_moved_and_lit_anew():
    earlier = close_up(np.random.default_rng(2), holes=8)[0]
    move = np.array([[0.98, 0.05, 20], [-0.04, 1.02, -12], [4e-5, 0, 1]])
    later = cv2.warpPerspective(earlier, move, earlier.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    later = (later * np.linspace(0.5, 1, later.shape[1])[:, None]).astype(np.uint8)
    points = np.array([[100.0, 100], [600, 150], [400, 400]])
    assert register(overview(earlier), overview(later))(mapped(points, move)) == pytest.approx(
        points, abs=0.5
    )


def test_another_plate_of_the_same_size_does_not_register():
    assert register(overview(shot(4).before), overview(shot(4).after)).error_px < 0.5
    assert register(overview(shot(5).before), overview(shot(4).after)) is None
