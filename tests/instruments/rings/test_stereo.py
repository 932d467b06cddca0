from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from edge.errors import InputError
from edge.instruments.rings.findings import Distance, StereoRecord
from edge.instruments.rings.stereo import DistancePool, StereoRings
from ring_scenes import PANEL, RIG, in_left_frame, stereo_pair

TURN = (0.5, -0.2, 0.1)


@pytest.fixture(scope="module")
def pair():
    return stereo_pair(TURN)


@pytest.fixture(scope="module")
def stereo():
    return StereoRings(RIG)


def test_points_and_distances_are_true_in_spite_of_the_lenses(stereo, pair):
    record = stereo.measure(*pair)
    assert (record.status, record.units, len(record.distances)) == ("ok", "mm", 190)
    assert_allclose(
        [found.xyz for found in record.findings], in_left_frame([*PANEL.values()], TURN), atol=0.1
    )
    assert max(found.reprojection_px for found in record.findings) < 0.03
    for measured in record.distances:
        true = np.linalg.norm(np.subtract(*(PANEL[number] for number in measured.ids)))
        assert measured.distance == pytest.approx(true, abs=0.05)


@pytest.mark.parametrize("orientation", [3, 6])
def test_exif_rotation_changes_the_pixels_but_not_the_points(stereo, pair, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pair[0]).save(tmp_path / "left.png", exif=exif)
    turned, plain = stereo.measure(tmp_path / "left.png", pair[1]), stereo.measure(*pair)
    assert turned.findings[0].x != pytest.approx(plain.findings[0].x, abs=20)
    assert_allclose([f.xyz for f in turned.findings], [f.xyz for f in plain.findings], atol=0.04)


def test_a_swapped_pair_is_refused(stereo, pair):
    with pytest.raises(InputError, match="swapped"):
        stereo.measure(*pair[::-1])


def test_a_swapped_pair_of_parallel_cameras_is_refused(pair):
    camera = replace(RIG.left, distortion=np.zeros(5))
    parallel = StereoRings(
        replace(RIG, left=camera, right=camera, rotation=np.eye(3), translation=np.r_[-50.0, 0, 0])
    )
    shifted = np.roll(pair[0], -40, axis=1)
    assert len(parallel.measure(pair[0], shifted).findings) == 20
    with pytest.raises(InputError, match="swapped"):
        parallel.measure(shifted, pair[0])


def test_another_size_or_another_moment_is_refused(stereo, pair):
    with pytest.raises(InputError, match="right: the picture is 600x480"):
        stereo.measure(pair[0], pair[1][:, :600])
    with pytest.raises(InputError, match="do not fit the calibration"):
        stereo.measure(pair[0], np.roll(pair[1], 12, axis=0))


def test_a_repeated_code_is_matched_by_geometry_and_has_no_distance(stereo):
    panel = [(1, PANEL[1]), (1, PANEL[18]), (2, PANEL[2]), (3, PANEL[8])]
    record = stereo.measure(*stereo_pair(TURN, panel))
    assert_allclose([f.xyz for f in record.findings], in_left_frame([p for _, p in panel], TURN), atol=0.1)
    assert [measured.ids for measured in record.distances] == [(2, 3)]


def test_pooling_drops_what_lies_beyond_three_sigma():
    def record(length):
        return StereoRecord(
            instrument="rings", model="", source=None, frame=0, distances=[Distance((1, 2), length)]
        )

    (pooled,) = DistancePool(map(record, [99.99, 100.01] * 8 + [100.1, 103])).pooled()
    assert (pooled.distance, pooled.count, pooled.rejected) == (100, 16, 2)
    assert DistancePool([record(5)]).pooled()[0].deviation is None
