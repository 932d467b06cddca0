import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.vision.tiles import cut_out, tiles


@settings(max_examples=60)
@given(st.integers(-60, 60), st.integers(1, 700), st.integers(1, 700))
def test_cores_cover_the_region_once_and_keep_clear_of_inner_edges(start, width, height):
    plan = tiles((start, start, start + width, start + height), longest=256, overlap=64, grain=32)
    covered = np.zeros((height, width), int)
    for tile in plan:
        bounds, core = np.subtract(tile.bounds, start), np.subtract(tile.core, start)
        covered[core[1] : core[3], core[0] : core[2]] += 1
        assert not (bounds % 32).any() and (bounds[2:] - bounds[:2]).max() <= 256
        inner = np.concatenate([core[:2] > 0, core[2:] < (width, height)])
        assert (abs(bounds - core)[inner] == 32).all()
    assert (covered == 1).all()


def test_what_lies_beyond_the_picture_is_black():
    image = np.arange(1, 7, dtype=np.uint8).reshape(2, 3)
    assert cut_out(image, (-1, 1, 4, 3)).tolist() == [[0, 4, 5, 6, 0], [0] * 5]
    assert not cut_out(image, (-9, -9, -2, -2)).any()
