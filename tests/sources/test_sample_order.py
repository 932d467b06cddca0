from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge.sources.recordings import read_pings
from sonar_files import echo, jsf_trace, read_bytes, xtf_header, xtf_ping

STEPS = list(product((1, -1), repeat=2))


def assert_upright(rows, steps):
    packets = (xtf_ping([port[:: steps[0]], starboard[:: steps[1]]]) for port, starboard in rows)
    last = read_bytes(xtf_header() + b"".join(packets))[-1]
    assert_array_equal(last.port, rows[-1][0])
    assert_array_equal(last.starboard, rows[-1][1])


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("bottom", [0.04, 0.2, 0.6])
def test_the_water_column_tells_the_order(steps, bottom):
    assert_upright([(echo(600, seed, bottom), echo(600, 99 + seed, bottom)) for seed in range(8)], steps)


@pytest.mark.parametrize("name", ["scotsman-iver2.xtf", "000_1236.xtf"])
def test_real_echoes_in_every_order(shared_data, name):
    pings = read_pings(shared_data / "sonar/recordings" / name)
    rows = [(ping.port.astype("<u2"), ping.starboard.astype("<u2")) for ping in pings]
    for start, steps in product(range(0, len(rows) - 32, 200), STEPS):
        assert_upright(rows[start : start + 96], steps)


@pytest.mark.parametrize("steps", STEPS)
def test_the_shadow_of_a_quay_is_not_a_water_column(steps):
    lit = np.arange(200) < 110
    assert_upright([(echo(seed=seed) * lit + 2, echo(seed=99 + seed)) for seed in range(8)], steps)


def test_a_far_end_padded_with_zeros_does_not_overturn_the_usual_order():
    assert_upright([(np.pad(echo(seed=seed), (0, 90)),) * 2 for seed in range(8)], (-1, 1))


def noise(count):
    return [tuple(row) for row in np.random.default_rng(0).integers(50, 100, (count, 2, 200), np.uint16)]


def test_pings_on_deck_are_looked_past():
    assert_upright(noise(96) + [(echo(), echo())] * 32, (1, 1))


def test_without_a_water_column_each_format_has_its_usual_order():
    rows = noise(40)
    assert_upright(rows, (-1, 1))
    pings = read_bytes(b"".join(jsf_trace(port, 0) + jsf_trace(starboard, 1) for port, starboard in rows))
    assert_array_equal(pings[0].port, rows[0][0])
