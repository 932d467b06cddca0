import cv2
import numpy as np
import pytest

from edge.instruments.rings import super_resolution
from edge.instruments.rings.families import named
from edge.instruments.rings.super_resolution import SuperResolution
from edge_export.rings.targets import grid_shot


@pytest.fixture(scope="module")
def sharp():
    return grid_shot(np.random.default_rng(0), named("raw12"), 8, 30, noise=0, across=2).pixels[:144, :144]


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_it_comes_closer_to_the_sharp_picture_than_bicubic(sharp, scale):
    poor = cv2.resize(cv2.GaussianBlur(sharp, (0, 0), 2), (36, 36), interpolation=cv2.INTER_AREA)
    truth = cv2.resize(sharp, (36 * scale,) * 2, interpolation=cv2.INTER_AREA)
    bicubic = cv2.resize(poor, truth.shape, interpolation=cv2.INTER_CUBIC)
    assert cv2.PSNR(SuperResolution(scale)(poor), truth) > cv2.PSNR(bicubic, truth) + 3


def test_type_and_channels_are_kept(sharp):
    enlarge, grey = SuperResolution(), sharp[:40, :50]
    plain = enlarge(grey)
    assert np.array_equal(enlarge(np.dstack([grey] * 3)), np.dstack([plain] * 3))
    deep = enlarge(grey.astype(np.uint16) * 256)
    assert deep.dtype == np.uint16 and np.abs(deep / 256 - plain).mean() < 2


def test_tiles_leave_no_seam(sharp, monkeypatch):
    whole = SuperResolution()(sharp)
    monkeypatch.setattr(super_resolution, "_TILE", 50)
    assert np.array_equal(SuperResolution()(sharp), whole)


def test_another_detectors_points_are_taken_back():
    picture = cv2.GaussianBlur(cv2.circle(np.zeros((40, 40), np.uint8), (17, 22), 4, 200, -1), (0, 0), 0.8)
    enlarge = SuperResolution(3)
    moments = cv2.moments(cv2.subtract(enlarge(picture), 30))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert enlarge.to_input(centre) == pytest.approx([17, 22], abs=0.06)
