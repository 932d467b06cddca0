import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge._sphere import fit_outline, group

ROUND = (1, 0, 0, 1)


def ball(x, y, radius, shape=ROUND):
    """Darker than its ground on one side and brighter on the other, with a glint."""
    rows, columns = np.indices((240, 320))
    u, v = np.tensordot(np.linalg.inv(np.reshape(shape, (2, 2))), [columns - x, rows - y], 1)
    inside = np.clip(radius - np.hypot(u, v) + 0.5, 0, 1)
    light = 0.25 + inside * np.where(u + v > 0, 0.3, -0.2) + (np.hypot(u, v - radius / 2) < radius / 6)
    levels = 255 * np.sqrt(cv2.GaussianBlur(light, (0, 0), 0.7)) + np.random.default_rng(0).normal(
        0, 2, u.shape
    )
    return np.dstack([levels.clip(0, 255).astype(np.uint8)] * 3)


@pytest.mark.parametrize("radius", [10.4, 31.7, 100.2])
def test_a_rough_guess_is_refined_to_a_fraction_of_a_pixel(radius):
    off = 0.03 * radius
    *circle, support = fit_outline(
        ball(150.3, 120.6, radius), 150.3 + off, 120.6 - off, radius - off, ROUND, 0
    )
    assert circle == pytest.approx([150.3, 120.6, radius], abs=0.15)
    assert support > 0.6


def test_cover_and_the_pictures_edge_lower_the_support_but_leave_the_centre():
    image = ball(30.3, 120.6, 40)
    whole = fit_outline(ball(150.3, 120.6, 40), 151, 120, 41, ROUND, 0)[3]
    image[145:] = 200
    *circle, support = fit_outline(image, 31, 120, 41, ROUND, 0)
    assert circle == pytest.approx([30.3, 120.6, 40], abs=0.2)
    assert support < 0.7 * whole


@pytest.mark.parametrize("is_known", [True, False])
def test_a_sphere_that_the_lens_stretches(is_known):
    shape = (1.07, 0, 0, 1 / 1.07)
    told = (shape, 0) if is_known else (ROUND, 0.1)
    *circle, _ = fit_outline(ball(260.3, 120.2, 40, shape), 261, 119.5, 40.5, *told)
    assert circle == pytest.approx([260.3, 120.2, 40], abs=0.2)


def test_without_edges_the_guess_stands():
    assert fit_outline(np.full((50, 50, 3), 90, np.uint8), 20, 21, 9, ROUND, 0.05) == (20, 21, 9, 0)


@given(st.floats(-50, 80), st.floats(-50, 80), st.floats(0.5, 500), st.integers(1, 30), st.floats(0, 0.5))
def test_any_circle_on_any_picture_gives_numbers(x, y, radius, side, stretch):
    noise = np.random.default_rng(side).integers(0, 256, (side, 30, 3), np.uint8)
    *circle, support = fit_outline(noise, x, y, radius, ROUND, stretch)
    assert np.isfinite(circle).all() and circle[2] > 0 and 0 <= support <= 1


def test_boxes_of_one_sphere_join_and_those_of_another_size_or_place_do_not():
    boxes = np.array(
        [[0, 0, 20, 20], [2, 0, 22, 20], [5, 5, 15, 15], [20, 0, 40, 20], [50, 0, 70, 20]], float
    )
    logits = np.array([[-30, 1.0], [1, -30], [0.5, -30], [0.2, -30], [-1, -30]])
    joined, inner, neighbour = group(boxes, logits, 1, 0.5)
    assert joined[:3] == pytest.approx((10.5, 9.5, 10))
    assert joined[3] == pytest.approx([0, 0.731], abs=0.001)
    assert (inner[:3], neighbour[:3]) == (pytest.approx((9.5, 9.5, 5)), pytest.approx((29.5, 9.5, 10)))


def test_wrong_arguments_are_refused():
    with pytest.raises(ValueError, match="BGR"):
        fit_outline(np.zeros((9, 9), np.uint8), 4, 4, 3, ROUND, 0)
    with pytest.raises(ValueError, match="out of range"):
        fit_outline(np.zeros((9, 9, 3), np.uint8), np.nan, 4, 3, ROUND, 0)
