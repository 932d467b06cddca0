import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge._impact import patches


def patches_by_opencv(soft, threshold, least_area, gap):
    """The upright box, area and minimum-area rectangle of each patch."""
    marked = cv2.threshold(soft, threshold, 255, cv2.THRESH_BINARY)[1]
    left, top, width, height = cv2.boundingRect(marked)
    if not width:
        return []
    marked = marked[top : top + height, left : left + width]
    count, parts, stats, _ = cv2.connectedComponentsWithStats(marked)
    for part in range(1, count):
        x, y, w, h, area = stats[part]
        if area < least_area:
            marked[y : y + h, x : x + w][parts[y : y + h, x : x + w] == part] = 0
    grown = cv2.dilate(marked, np.ones((gap + 1, gap + 1), np.uint8))
    count, groups, stats, _ = cv2.connectedComponentsWithStats(grown)
    found = []
    for group in range(1, count):
        x, y, w, h, _ = stats[group].tolist()
        own = (groups[y : y + h, x : x + w] == group).view(np.uint8) & marked[y : y + h, x : x + w]
        outlines = cv2.findContours(
            own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left + x, top + y)
        )
        points = np.vstack(outlines[0])
        x, y, w, h = cv2.boundingRect(points)
        found.append(((x, y, x + w - 1, y + h - 1), cv2.countNonZero(own), cv2.minAreaRect(points)))
    return found


@settings(max_examples=250)
@given(
    seed=st.integers(0, 1 << 30),
    shape=st.tuples(st.integers(1, 70), st.integers(1, 150)),
    grain=st.sampled_from([1, 3, 12, 50]),
    threshold=st.sampled_from([0, 127, 200, 240, 255]),
    least_area=st.integers(0, 12),
    gap=st.integers(0, 9),
)
def test_agrees_with_opencv(seed, shape, grain, threshold, least_area, gap):
    coarse = np.random.default_rng(seed).integers(256, size=[side // grain + 1 for side in shape], dtype="u1")
    soft = cv2.resize(coarse, (shape[1] + 3, shape[0]), interpolation=cv2.INTER_CUBIC)[:, 3:]
    ours = sorted(patches(soft, threshold, least_area, gap))
    theirs = sorted(patches_by_opencv(soft, threshold, least_area, gap))
    assert [patch[:2] for patch in ours] == [patch[:2] for patch in theirs]
    for (*_, (_, _, width, height, angle)), (*_, (_, size, _)) in zip(ours, theirs, strict=True):
        assert width * height == pytest.approx(size[0] * size[1], rel=1e-4, abs=1e-3)
        assert -45 < angle <= 45


@given(angle=st.floats(-44, 44), width=st.integers(20, 90), height=st.integers(8, 90))
def test_the_least_rectangle_lies_on_a_turned_block(angle, width, height):
    soft = np.zeros((150, 160), np.uint8)
    corners = cv2.boxPoints(((80, 70), (width, height), angle))
    cv2.fillConvexPoly(soft, np.rint(corners).astype(np.int32), 255)
    [(*_, (x, y, across, down, turn))] = patches(soft, 127, 1, 0)
    outline = cv2.boxPoints(((x, y), (across, down), turn))
    assert (
        min(
            cv2.pointPolygonTest(outline, point.tolist(), True)
            for point in cv2.findNonZero(soft).reshape(-1, 2)
        )
        > -1e-3
    )
    assert np.linalg.norm(outline[:, None] - corners, axis=2).min(1).max() < 3


def test_a_post_is_bridged_and_a_speck_is_not():
    soft = np.zeros((60, 100), np.uint8)
    soft[10:30, 10:20], soft[10:40, 24:30], soft[5:15, 70:80] = 200, 250, 130
    soft[42, 25] = 255
    found = [patch[:4] for patch in patches(soft, 127, 4, 4)]
    assert found == [
        ((70, 5, 79, 14), 100, 130, 130),
        ((10, 10, 29, 39), 380, pytest.approx(85_000 / 380), 250),
    ]
    assert len(patches(soft, 127, 4, 3)) == 3


@pytest.mark.parametrize(
    "soft", [np.zeros((4, 4, 1), "u1"), np.zeros((4, 8), "u1")[:, ::2], np.zeros((4, 4))]
)
def test_refuses_what_is_no_mask(soft):
    with pytest.raises((TypeError, ValueError)):
        patches(soft, 127, 1, 1)
