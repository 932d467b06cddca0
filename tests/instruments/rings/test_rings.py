"""The instrument on rendered targets, whose truth is exact."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.errors import SettingError
from edge.instruments.rings.families import Family, named
from edge.instruments.rings.instrument import Rings
from edge_export.rings.scoring import count
from edge_export.rings.targets import Target, grid_shot, photograph, pose

FAMILY = named("schneider12")


@pytest.fixture(scope="module")
def rings():
    return Rings()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_all_read(rings, shot, within_px):
    counted = count(rings, [shot])
    assert (counted.decoded, counted.wrong, counted.false) == (1, [], [])
    assert counted.centre_px < within_px


@pytest.mark.parametrize(
    "name", ["schneider14", "metashape12", "metashape20", "photomodeler8", "raw9", "raw20"]
)
@pytest.mark.parametrize("greys", [(200, 40), (40, 200)])
def test_each_family_is_read_in_both_polarities(rng, name, greys):
    shot, rings = grid_shot(rng, named(name), 5, 40, greys, across=2), Rings(name)
    assert_all_read(rings, shot, 0.03)
    assert all(named(name).codes()[found.id] == found.code for found in rings.measure(shot.pixels).findings)


@pytest.mark.parametrize(
    ("radius", "tilt_deg", "across"), [(1.5, 0, 4), (3, 55, 4), (7, 75, 3), (100, 60, 1)]
)
def test_dots_from_3_to_200_pixels_and_steep_tilts_are_read(rings, rng, radius, tilt_deg, across):
    assert_all_read(rings, grid_shot(rng, FAMILY, radius, tilt_deg, blur=0.55, across=across), 0.06)


def test_centres_are_good_to_a_hundredth_and_their_uncertainty_is_honest(rings, rng):
    shots = [grid_shot(rng, FAMILY, 8, tilt_deg, (210, 70), across=5) for tilt_deg in (0, 60)]
    error = count(rings, shots).centre_px
    sigma = np.mean([found.sigma_px for shot in shots for found in rings.measure(shot.pixels).findings])
    assert error < 0.01
    assert error / sigma == pytest.approx(np.sqrt(np.pi / 2), rel=0.3)


def test_the_centre_is_the_projected_one_and_the_ellipse_is_the_dots(rings, rng):
    target = Target(FAMILY.layout, 71, pose(rng, 160, 160, 30, 50, focal=500))
    (found,) = rings.measure(photograph(rng, [target], (320, 320))).findings
    rim = np.float32([[[np.cos(a), np.sin(a)] for a in np.linspace(0, 6.2, 40)]])
    centre, axes, _ = cv2.fitEllipse(cv2.perspectiveTransform(rim, target.homography)[0])
    assert np.hypot(*(centre - target.centre)) > 0.7
    assert (found.x, found.y) == pytest.approx(target.centre, abs=0.03)
    assert (found.ellipse_x, found.ellipse_y) == pytest.approx(centre, abs=0.03)
    assert (2 * found.ellipse_minor_px, 2 * found.ellipse_major_px) == pytest.approx(axes, rel=0.01)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda grey: grey * np.linspace(0.15, 1.2, len(grey)),
        lambda grey: grey * 0.08 + 4,
        lambda grey: cv2.GaussianBlur(grey, (0, 0), 1.2) * 3 - 100,
        lambda grey: cv2.GaussianBlur(grey, (0, 0), 2.5),
    ],
    ids=["uneven", "underexposed", "overexposed", "defocused"],
)
def test_poor_pictures_are_read(rings, rng, spoil):
    shot = grid_shot(rng, FAMILY, 8, 25, across=3)
    pixels = spoil(shot.pixels.astype(np.float32)).clip(0, 255).round().astype(np.uint8)
    assert_all_read(rings, replace(shot, pixels=pixels), 0.08)


def test_16_bit_targets_that_8_bits_would_lose_are_read(rings, rng):
    shot = grid_shot(rng, FAMILY, 5, 20, across=2)
    assert_all_read(rings, replace(shot, pixels=shot.pixels.astype(np.uint16) + 40_000), 0.03)


def test_a_code_that_occurs_twice_is_reported_twice(rings, rng):
    targets = [Target(FAMILY.layout, 71, pose(rng, x, 30, 5, 10)) for x in (30, 90)]
    record = rings.measure(cv2.cvtColor(photograph(rng, targets, (120, 60)), cv2.COLOR_GRAY2BGR))
    assert [found.id for found in record.findings] == [2, 2]
    assert record.warnings == ["ids that occur more than once: 2"]


@pytest.mark.parametrize("grey", [10, 90, 120, 190, 250])
def test_a_partly_covered_ring_is_refused(rng, grey):
    shot, rings = grid_shot(rng, FAMILY, 7, 0, across=4), Rings("raw12")
    assert len(rings.measure(shot.pixels).findings) == 16
    for spot in shot.targets:
        cv2.circle(shot.pixels, (round(spot.x + 20), round(spot.y)), 9, grey, cv2.FILLED)
    assert not count(rings, [shot]).wrong


def test_a_ring_cut_by_the_border_is_refused(rings, rng):
    picture = photograph(rng, [Target(FAMILY.layout, 71, pose(rng, 40, 40, 8, 0))], (80, 80))
    assert [len(rings.measure(picture[:, left:]).findings) for left in (12, 25)] == [1, 0]


@pytest.mark.parametrize("radius", [2, 6])
@pytest.mark.parametrize(
    ("shown", "asked"),
    [
        ("schneider14", "schneider12"),
        ("schneider12", "schneider14"),
        ("metashape12", "schneider12"),
        ("schneider12", "metashape12"),
        ("raw12", "schneider12"),
        ("raw8", "raw16"),
    ],
)
def test_the_wrong_family_gives_no_ids_and_names_the_right_one(rng, shown, asked, radius):
    record = Rings(asked).measure(grid_shot(rng, named(shown), radius, 20, blur=0.5, across=4).pixels)
    assert (record.findings, record.status) == ([], "degraded")
    assert f"fit {shown} better than {asked}" in record.warnings[0]


def test_a_full_ring_is_a_raw_code_and_no_news_to_other_families(rings, rng):
    picture = photograph(rng, [Target(FAMILY.layout, 4095, pose(rng, 40, 40, 8, 40))], (80, 80))
    assert [found.id for found in Rings("raw12").measure(picture).findings] == [4095]
    record = rings.measure(picture)
    assert (record.findings, record.warnings) == ([], [])


def test_a_users_own_codes_and_radii_are_read(rng):
    codes, radii = {500: 0b1011, 501: 0b110101}, (3.0, 4.5)
    shot = grid_shot(rng, Family.choose("raw10", codes, radii), 5, 30, across=2)
    rings = Rings("raw10", codes=codes, radii=radii)
    assert_all_read(rings, shot, 0.03)
    assert {found.id for found in rings.measure(shot.pixels).findings} <= {500, 501}


def test_dots_come_only_when_asked_for_and_segments_never(rings, rng):
    targets = [Target(FAMILY.layout, code, pose(rng, x, 30, 6, 35)) for x, code in ((30, 1365), (90, 0))]
    picture = photograph(rng, targets, (120, 60))
    assert [found.label for found in rings.measure(picture).findings] == ["target"]
    _, dot = Rings(dots=True).measure(picture).findings
    assert (dot.label, dot.id, dot.code) == ("dot", None, None)
    assert (dot.x, dot.y) == pytest.approx(targets[1].centre, abs=0.04)


def test_the_network_reads_far_targets_that_bicubic_does_not(rng):
    shots = [grid_shot(rng, FAMILY, radius, tilt_deg) for radius, tilt_deg in ((1.5, 40), (2.5, 60), (4, 72))]
    none, bicubic, network = (count(Rings(upscale=how), shots) for how in ("none", "bicubic", "network"))
    assert network.decoded > max(none.decoded, bicubic.decoded) + 0.05
    assert not network.wrong and not network.false


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (8, 8), (9, 500), (200, 200)])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_noise_of_any_shape_holds_no_target(rng, shape, kind):
    noise = cv2.GaussianBlur(rng.integers(0, np.iinfo(kind).max, shape, kind), (0, 0), 1)
    assert Rings("raw8", thorough=shape[0] < 10).measure(noise).findings == []


@pytest.mark.parametrize("setting", [{"family": "gom"}, {"radii": (3, 2)}, {"upscale": "x"}, {"scale": 5}])
def test_a_senseless_setting_is_refused(setting):
    with pytest.raises(SettingError):
        Rings(**setting)
