import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import _sonar
from edge.instruments.sonar.waterfall import COARSE, FINE, SIDE_ROWS, TrackResampler, Waterfall


@given(st.integers(1, 40), st.integers(1, 40))
def test_a_ping_is_averaged_by_area(samples, cells):
    echoes = np.random.default_rng(samples).random(samples, np.float32)
    (out,) = _sonar.rebin_pings([(echoes, 0, cells)], cells)
    assert out == pytest.approx(np.repeat(echoes, cells).reshape(cells, samples).mean(axis=1), abs=1e-5)


def test_unreached_cells_and_broken_samples_are_zero():
    broken = np.array([np.nan, -2, np.inf], np.float32)
    out = _sonar.rebin_pings([(broken, 1, 4), (broken, 2, 5), (broken[:0], 2, 5), (broken, 7, 9)], 6)
    assert out.tolist() == [[0, 0, 2, 0, 0, 0], [0, 0, 0, 2, 0, 0], [0] * 6, [0] * 6]


def test_kernels_refuse_other_types_strides_and_shapes():
    out = np.empty(4, np.float32)
    for samples in np.ones(8), np.ones(8, np.float32)[::2]:
        with pytest.raises(TypeError):
            _sonar.rebin_pings([(samples, 0, 4)], 4)
    with pytest.raises(ValueError, match="span"):
        _sonar.rebin_pings([(out, 0, np.nan)], 4)
    with pytest.raises(ValueError, match="strip"):
        _sonar.stitch_window([np.zeros((4, 3, 4), np.uint8)], 0, 0, 0, 1, 8, 8)
    with pytest.raises(ValueError, match="edges"):
        _sonar.rebin_track(np.ones((3, 2, 4), np.float32), np.arange(3.0), 2)


@pytest.mark.parametrize("step", [0.3, 1.0, 2.7])
def test_rows_do_not_depend_on_how_pings_are_grouped(step):
    ratios = np.random.default_rng(0).random((60, 2, 9), np.float32)
    whole = TrackResampler().push(ratios, np.full(60, step + 1e-4))
    resampler = TrackResampler()
    parts = [resampler.push(part, np.full(len(part), step + 1e-4)) for part in np.split(ratios, [1, 8, 41])]
    assert len(whole) == round(60 * step)
    assert abs(np.concatenate(parts).astype(int) - whole).max() <= 1


@given(st.integers(1, 1100), st.integers(1, 1300), st.integers(20, 400))
def test_windows_cover_the_waterfall_with_port_above_starboard(rows, width, strip_rows):
    levels = np.random.default_rng(rows).integers(0, 256, (rows, 2, width), np.uint8)
    waterfall = Waterfall()
    windows = [
        w for top in range(0, rows, strip_rows) for w in waterfall.append(levels[top : top + strip_rows])
    ]
    padded = np.pad(levels, ((0, 900), (0, 0), (0, 200)))
    covered = {scale: np.zeros(padded.shape[::2], bool) for scale in (FINE, COARSE)}
    for window in windows + waterfall.finish():
        factor, columns = window.scale.factor, window.pixels.shape[1]
        down = np.s_[window.top : window.top + SIDE_ROWS * factor]
        across = np.s_[window.left : window.left + columns * factor]
        stacked = np.vstack([padded[down, 0, across], padded[down, 1, across]])
        wanted = cv2.resize(stacked, (columns, 416), interpolation=cv2.INTER_AREA)
        assert columns <= 608
        assert cv2.absdiff(window.pixels, wanted).max() <= (factor > 1)
        covered[window.scale][down, across] = True
    assert all(seen[:rows, :width].all() for seen in covered.values())
