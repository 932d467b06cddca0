import cv2
import numpy as np
import pytest

from edge.errors import SettingError
from edge.instruments.impact.changes import ChangeWatch
from edge.instruments.impact.extents import holds
from edge.instruments.impact.zones import Zones
from edge_export.impact.films import Burst, Film, drawn_view

VIEW = drawn_view(np.random.default_rng(3), (960, 540))


def watched(film, zones=None):
    first, *rest = film
    watch = ChangeWatch(first, zones or Zones((), ()))
    return [(watch.changes(image), watch.shift_px) for image in rest]


@pytest.mark.parametrize(
    "disturbance", [{"noise": 6}, {"gains": {2: 0.7, 4: 0.9}}, {"shake_px": 2}, {"bumps": {2: (37, -21)}}]
)
def test_noise_exposure_and_motion_of_the_camera_are_no_change(disturbance):
    assert not any(changes for changes, _ in watched(Film(VIEW, 8, **disturbance)))


@pytest.mark.parametrize("bump", [(3.3, 0), (-11.5, 6.2), (120, -70)])
@pytest.mark.parametrize("is_grey", [False, True])
def test_a_shift_is_measured(bump, is_grey):
    view = cv2.cvtColor(VIEW, cv2.COLOR_BGR2GRAY) if is_grey else VIEW
    frames = (
        cv2.warpAffine(view, np.array([[1, 0, x], [0, 1, y]], float), (960, 540)) for x, y in ((0, 0), bump)
    )
    [(_, shift)] = watched(frames)
    assert shift == pytest.approx(bump, abs=0.3)


def test_a_small_flash_is_a_sudden_change_unless_it_is_excluded():
    film = Film(VIEW, 2, [Burst(1, (300, 400), 10)])
    [([first, *_], _)] = watched(film)
    assert first.is_sudden and holds(first.box, (299, 395, 301, 397))
    assert not watched(film, Zones((), ["250,350 350,350 350,450 250,450"]))[0][0]
    assert not watched(film, Zones(["0,0 900,0 0,300"], ()))[0][0]


def test_a_slow_change_adds_up():
    frames = [VIEW.copy() for _ in range(15)]
    for level, image in enumerate(frames):
        image[400:430, 300:330] += level
    results = watched(frames)
    assert not results[0][0] and results[-1][0]


@pytest.mark.parametrize(
    "polygon", ["0,0 9,0 9,9", " (0, 0); (9, 0); (9, 9) ", "[[0,0],[9.0,0],[9,9]]", [(0, 0), (9, 0), (9, 9)]]
)
def test_a_polygon_may_be_typed_in_several_ways(polygon):
    zones = Zones([polygon], ())
    assert zones.allow(8, 2) and not zones.allow(2, 8)


@pytest.mark.parametrize(
    "polygon", ["", "0,0 9,9", "0,0 9,0 9", "0,0 1,1 2,2", "a,b c,d e,f", "0,0 9,0 nan,1", (1, 2)]
)
def test_what_is_no_polygon_is_refused(polygon):
    with pytest.raises(SettingError, match="polygon"):
        Zones((), [polygon])
