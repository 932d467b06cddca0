import cv2
import numpy as np
import pytest

from edge import Ping
from edge._sonar import mend
from edge.instruments.sonar.blocks import own_copy
from edge.instruments.sonar.conditioning import Conditioner
from edge.sources.recordings import read_pings

RANGES = (np.arange(800) + 0.5) * 0.05
ALTITUDES = 6 + 2 * np.sin(np.arange(300) / 50)


def seabed_pings(logged=lambda altitude: None, extra=0.0):
    rng = np.random.default_rng(0)
    for altitude in ALTITUDES:
        mean = np.where(altitude < RANGES, 1000 * np.exp(-RANGES / 12), 30) + extra
        port, starboard = mean * rng.rayleigh(0.8, (2, 800))
        yield Ping(port=port, starboard=starboard, slant_range_m=40, altitude_m=logged(altitude))


def conditioned(pings):
    conditioner = Conditioner()
    blocks = [block for ping in pings for block in conditioner.push(own_copy(ping))] + conditioner.flush()
    return np.concatenate([b.altitudes_m for b in blocks]), np.concatenate([b.ratios for b in blocks])


@pytest.mark.parametrize("logged", [lambda _: None, lambda true: 0.7 * true, lambda _: 25.0])
def test_the_bottom_comes_from_the_echoes_despite_ringing_and_a_wrong_log(logged):
    ringing = 1500 * (abs(RANGES - 1.2) < 0.1) + 1500 * (abs(RANGES - 2.5) < 0.15)
    altitudes, _ = conditioned(seabed_pings(logged, ringing))
    assert abs(altitudes - ALTITUDES).max() < 0.25


def test_a_log_that_agrees_is_kept():
    altitudes, _ = conditioned(seabed_pings(lambda true: true))
    assert np.mean(altitudes == ALTITUDES) > 0.95


@pytest.mark.parametrize("logged", [None, 7.0])
def test_noise_gives_no_bottom_of_its_own(logged):
    noise = np.random.default_rng(0).rayleigh(1, (100, 2, 800))
    altitudes, _ = conditioned(
        Ping(port=p, starboard=s, slant_range_m=40, altitude_m=logged) for p, s in noise
    )
    np.testing.assert_array_equal(altitudes, logged or np.nan)


def test_seabed_reads_one_at_every_range_and_water_stays_dark():
    _, ratios = conditioned(seabed_pings())
    assert ratios[:, :, 100:].reshape(-1, 30, 10).mean(axis=(0, 2)) == pytest.approx(1, abs=0.12)
    assert ratios[:, :, 5:35].mean() < 0.15


def test_stripes_go_and_a_one_ping_object_stays():
    ratios = np.ones((20, 2, 100), np.float32)
    ratios[4], ratios[9], ratios[15, :, 50:53] = 0, 1.5, 5
    factors = mend(ratios)
    assert factors[[4, 9, 12], 0] == pytest.approx([0, 1 / 1.5, 1], abs=0.01)
    assert ratios[15, 0, 51] > 4.5
    assert np.delete(ratios, 15, axis=0) == pytest.approx(1, abs=0.01)


def test_holes_are_filled_and_shadows_are_not():
    ratios = np.ones((10, 2, 400), np.float32)
    ratios[2, :, 5:8] = ratios[5:8, :, 20:30] = 0
    mend(ratios)
    assert ratios[2] == pytest.approx(1, abs=0.02)
    assert not ratios[5:8, :, 20:30].any()


def test_the_real_bottom_is_followed_without_any_logged_altitude(shared_data):
    pings = list(read_pings(shared_data / "sonar/recordings/000_1236.xtf"))
    altitudes, _ = conditioned(pings)
    # The port side has clear water, so there the seabed is the first long run of loud samples.
    loud = (
        cv2.erode(
            cv2.blur(np.array([ping.port for ping in pings], np.float32), (1, 9)),
            np.ones((1, 9)),
            anchor=(0, 0),
        )
        > 50
    )
    first_m = loud.argmax(axis=1) * pings[0].slant_range_m / 512
    assert np.percentile(abs(altitudes - first_m), 90) < 0.4
    assert abs(np.diff(altitudes)).max() < 0.5
