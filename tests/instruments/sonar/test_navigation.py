"""Voyages are laid out on an azimuthal map of their own, which shares no geometry with the navigator."""

import tracemalloc

import numpy as np
import pyproj
import pytest
from msgspec.structs import replace

from edge.errors import SettingError
from edge.instruments.sonar.navigation import Mounting, Navigator
from edge.records import Ping
from edge.sources.recordings import read_pings

MAP = pyproj.Proj(proj="aeqd", lat_0=48.4, lon_0=-68.8, ellps="WGS84")
PERIOD_S, SPEED_M_S = 0.073, 2.0
STEP_M = PERIOD_S * SPEED_M_S
COUNT = 600
BLANK = Ping(port=np.zeros(0), starboard=np.zeros(0), slant_range_m=50)


class Voyage:
    """A steady turn or a straight line, as exact functions of the ping's number."""

    def __init__(self, start_deg=30.0, turn_deg_s=0.0, chart=MAP):
        self.start_deg, self.turn_deg_s, self.chart = start_deg, turn_deg_s, chart

    def heading_deg(self, ping):
        return self.start_deg + self.turn_deg_s * PERIOD_S * ping

    def point(self, ping, ahead_m=0.0, right_m=0.0):
        start, now = np.radians([self.start_deg, self.heading_deg(ping)])
        ahead, right = np.array([np.sin(now), np.cos(now)]), np.array([np.cos(now), -np.sin(now)])
        if self.turn_deg_s:
            radius_m = SPEED_M_S / np.radians(self.turn_deg_s)
            place = radius_m * (np.array([np.cos(start), -np.sin(start)]) - right)
        else:
            place = STEP_M * ping * ahead
        return place + ahead_m * ahead + right_m * right

    def pings(self, every=14, shift=lambda ping: 0, **fields):
        """Fix and heading are renewed at every so many pings, and the first is already old."""
        pings = []
        for index in range(COUNT):
            read = index - (index + every // 2) % every
            lon, lat = self.chart(*(self.point(read) + shift(read)), inverse=True)
            logged = {"lat": lat, "lon": lon, "heading_deg": self.heading_deg(read) % 360}
            pings.append(replace(BLANK, **{"time_s": 1.7e9 + round(index * PERIOD_S, 2), **logged, **fields}))
        return pings

    def miss_m(self, position, truth):
        return np.linalg.norm(np.array(self.chart(position.lon, position.lat)) - truth)


def navigate(pings, **mounting):
    navigator = Navigator(Mounting(**mounting))
    for ping in pings:
        navigator.push(ping)
    return navigator


def steps(pings):
    """Each step as the instrument asks for it: 64 pings late."""
    navigator, found = Navigator(), []
    for index in range(len(pings) + 64):
        if index < len(pings):
            navigator.push(pings[index])
        if index >= 64:
            found.append(navigator.step(index - 64))
    lengths, measured = zip(*found, strict=True)
    return np.array(lengths), np.array(measured)


def changed(pings, indices, **fields):
    return [replace(ping, **fields) if index in indices else ping for index, ping in enumerate(pings)]


@pytest.mark.parametrize("every", [1, 14])
@pytest.mark.parametrize(("start_deg", "turn_deg_s"), [(30, 0), (200, 4), (300, 4), (40, -6)])
def test_lines_turns_and_turns_through_north(start_deg, turn_deg_s, every):
    voyage = Voyage(start_deg, turn_deg_s)
    navigator = navigate(voyage.pings(every))
    for ping in np.arange(20, 570, 3.7):
        assert voyage.miss_m(navigator.locate(ping, "port", 40, 5), voyage.point(ping, 0, -40)) < 0.08
        assert voyage.miss_m(navigator.locate(ping, "starboard", 9, 5), voyage.point(ping, 0, 9)) < 0.05
    assert navigator.warnings(0, COUNT - 1) == []


def test_the_ends_of_a_recording_are_extrapolated():
    voyage = Voyage()
    navigator = navigate(voyage.pings())
    for ping in (0, COUNT - 1):
        assert voyage.miss_m(navigator.locate(ping, "port", 20, 5), voyage.point(ping, 0, -20)) < 0.05


def test_across_the_date_line():
    voyage = Voyage(90, chart=pyproj.Proj(proj="aeqd", lat_0=-17, lon_0=179.9996, ellps="WGS84"))
    navigator = navigate(voyage.pings())
    for ping in range(200, 400, 10):
        assert voyage.miss_m(navigator.locate(ping, "port", 20, 5), voyage.point(ping, 0, -20)) < 0.05


def test_noisy_fixes_are_averaged_and_raise_the_error():
    voyage, rng = Voyage(), np.random.default_rng(0)
    navigator = navigate(voyage.pings(3, lambda ping: np.random.default_rng(ping + 9).normal(0, 0.7, 2)))
    pings = rng.uniform(50, 550, 50)
    misses = [voyage.miss_m(navigator.locate(ping, "port", 0, 5), voyage.point(ping)) for ping in pings]
    assert np.mean(misses) < 0.4
    clean = navigate(voyage.pings(3))
    assert navigator.locate(300, "port", 0, 5).error_m > clean.locate(300, "port", 0, 5).error_m + 0.1
    assert navigator.warnings(0, COUNT - 1) == []


def test_without_a_heading_the_course_serves_with_a_larger_error():
    voyage = Voyage(340, 2)
    navigator = navigate(voyage.pings(heading_deg=None), declination_deg=15)
    position = navigator.locate(300, "starboard", 40, 5)
    assert voyage.miss_m(position, voyage.point(300, 0, 40)) < 0.7
    assert position.error_m > 2 * navigate(voyage.pings()).locate(300, "starboard", 40, 5).error_m
    assert ["no heading" in warning for warning in navigator.warnings(200, 400)] == [True]


def test_pitch_sweeps_the_beam_ahead():
    voyage = Voyage()
    position = navigate(voyage.pings(pitch_deg=40), pitch_deg=5).locate(300, "port", 20, 8)
    assert voyage.miss_m(position, voyage.point(300, 8, -20)) < 0.05


def test_offsets_yaw_and_declination():
    voyage = Voyage()
    pings = voyage.pings(heading_deg=47, offset_m=(-3, 1))
    position = navigate(pings, declination_deg=-17).locate(300, "port", 20, 5)
    assert voyage.miss_m(position, voyage.point(300, -3, -19)) < 0.05
    position = navigate(pings, declination_deg=-17, forward_m=2, yaw_deg=30).locate(300, "starboard", 20, 5)
    assert voyage.miss_m(position, voyage.point(300, 2 - 10, 1 + 17.32)) < 0.05


def test_a_towed_fish_follows_the_track_and_the_setting_overrides_the_log():
    voyage = Voyage(0, 2)
    pings = voyage.pings(layback_m=30)
    assert voyage.miss_m(navigate(pings).locate(500, "port", 0, 5), voyage.point(500 - 30 / STEP_M)) < 1
    assert voyage.miss_m(navigate(pings, layback_m=0).locate(500, "port", 0, 5), voyage.point(500)) < 0.05
    straight = Voyage()
    for ping in (0, 100):
        position = navigate(straight.pings(layback_m=30)).locate(ping, "port", 0, 5)
        assert straight.miss_m(position, straight.point(ping, -30)) < 0.05


def test_clock_offset():
    voyage = Voyage(0, 3)
    position = navigate(voyage.pings(), clock_offset_s=20 * PERIOD_S).locate(300, "port", 20, 5)
    assert voyage.miss_m(position, voyage.point(320, 0, -20)) < 0.05


@pytest.mark.parametrize("drift_m", [6, 40])
def test_nothing_is_interpolated_across_the_jump_on_surfacing(drift_m):
    voyage, drift = Voyage(), np.array([drift_m, 0])
    pings = voyage.pings(shift=lambda ping: drift * (ping < 301))
    navigator = navigate(pings)
    for ping in range(260, 340):
        position = navigator.locate(ping, "port", 10, 5)
        assert voyage.miss_m(position, voyage.point(ping, 0, -10) + drift * (ping < 301)) < 0.1
        assert (position.error_m > drift_m) == (ping < 301)
    assert navigator.warnings(0, 250) == []
    assert f"jumps by {drift_m} m at ping 301" in navigator.warnings(250, 350)[0]
    assert steps(pings)[0] == pytest.approx(STEP_M, rel=0.03)


def test_one_wild_fix_is_ignored():
    voyage = Voyage()
    navigator = navigate(voyage.pings(shift=lambda ping: 500 * (ping == 301)))
    assert voyage.miss_m(navigator.locate(305, "port", 0, 5), voyage.point(305)) < 0.05
    assert navigator.warnings(0, COUNT - 1) == []


def test_a_frozen_or_missing_fix_gives_no_position():
    pings = Voyage().pings()
    for lost in ({"lat": pings[99].lat, "lon": pings[99].lon}, {"lat": None, "lon": None}):
        navigator = navigate(changed(pings, range(100, 500), **lost))
        assert [navigator.locate(ping, "port", 9, 5) is None for ping in (90, 300, 550)] == [
            False,
            True,
            False,
        ]
        assert "stale" in navigator.warnings(250, 350)[0]
    navigator = navigate([BLANK] * 9)
    assert navigator.locate(4, "port", 9, 5) is None
    assert "no position" in navigator.warnings(0, 8)[0]


def test_positions_in_metres_need_a_crs():
    voyage, utm = Voyage(), pyproj.Proj("EPSG:32620")  # The next zone, so grid north is 4 degrees off.
    pings = [replace(ping, lat=None, lon=None, grid_m=utm(ping.lon, ping.lat)) for ping in voyage.pings()]
    position = navigate(pings, crs="EPSG:32620").locate(300, "port", 40, 5)
    assert voyage.miss_m(position, voyage.point(300, 0, -40)) < 0.05
    assert navigate(pings).locate(300, "port", 40, 5) is None
    assert ["--crs" in warning for warning in navigate(pings).warnings(0, 599)] == [True]
    assert steps(pings)[0] == pytest.approx(STEP_M, rel=0.03)


@pytest.mark.parametrize(
    "setting", [{"crs": "EPSG:1"}, {"crs": "EPSG:5703"}, {"layback_m": -1}, {"yaw_deg": float("nan")}]
)
def test_bad_settings(setting):
    with pytest.raises(SettingError, match=next(iter(setting))):
        Mounting(**setting)


def restamp(stamp):
    return lambda pings: [replace(ping, time_s=stamp(index, ping.time_s)) for index, ping in enumerate(pings)]


@pytest.mark.parametrize("speed_m_s", [None, SPEED_M_S, SPEED_M_S * 1.94, 99])
@pytest.mark.parametrize(
    ("spoil", "tolerance"),
    [
        (list, 0.03),
        (restamp(lambda index, time_s: float(int(time_s + 0.6))), 0.1),
        (restamp(lambda index, time_s: None), 0.03),
        (restamp(lambda index, time_s: None if index % 50 > 40 else time_s), 0.03),
        (restamp(lambda index, time_s: time_s - 3600 * (index > 200) + 86_400 * (index > 400)), 0.04),
        (restamp(lambda index, time_s: time_s - 2 * (index == 200) + 2 * (index == 400)), 0.03),
    ],
    ids=["clean", "whole seconds", "no stamps", "some missing", "clock stepped", "spikes"],
)
def test_steps_survive_bad_stamps_and_wrong_speeds(spoil, tolerance, speed_m_s):
    lengths, measured = steps(spoil(Voyage(0, 2).pings(speed_m_s=speed_m_s)))
    assert lengths == pytest.approx(STEP_M, rel=tolerance)
    assert measured.all()


def test_dropped_pings_make_one_long_step():
    pings = Voyage().pings(1)
    lengths, _ = steps(pings[:300] + pings[320:])
    assert lengths[300] == pytest.approx(21 * STEP_M, rel=0.02)
    assert np.delete(lengths, 300) == pytest.approx(STEP_M, rel=0.11)


def test_without_fixes_the_logged_speed_serves_and_then_the_nominal():
    lengths, measured = steps(Voyage().pings(lat=None, lon=None, speed_m_s=3))
    assert (lengths, measured.all()) == (pytest.approx(3 * PERIOD_S, rel=0.03), True)
    lengths, measured = steps([replace(BLANK, speed_m_s=3)] * 99)
    assert (lengths, measured.any()) == (pytest.approx(0.15), False)


@pytest.mark.parametrize("name", ["scotsman-iver2.xtf", "000_1236.xtf"])
def test_real_recordings_have_sound_navigation(shared_data, name):
    pings = list(read_pings(shared_data / "sonar/recordings" / name))
    waypoints = [*pings[1::40], pings[-1]]
    length_m = pyproj.Geod(ellps="WGS84").line_length([p.lon for p in waypoints], [p.lat for p in waypoints])
    assert steps(pings)[0].sum() == pytest.approx(length_m, rel=0.05)
    assert navigate(pings).warnings(0, len(pings) - 1) == []


def test_forgetting_keeps_memory_flat_and_changes_no_answer():
    navigator, used = Navigator(), []
    tracemalloc.start()
    for index in range(12_001):
        navigator.push(replace(BLANK, time_s=index / 10, lat=index * 1e-6, lon=9.0, heading_deg=0.0))
        if index % 500 == 0:
            navigator.forget_before(index - 500)
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] < 1.1 * used[12]
    assert navigator.locate(11_500, "port", 0, 5)[:2] == pytest.approx((0.0115, 9), abs=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_scrambled_navigation_gives_finite_answers(seed):
    rng, pings = np.random.default_rng(seed), Voyage().pings(every=1 + seed)[:200]
    for name in ("time_s", "lat", "lon", "heading_deg"):
        for index in rng.integers(0, 200, rng.choice([3, 300])):
            value = rng.choice([None, 0.0, float("nan"), 89.9, getattr(pings[rng.integers(200)], name)])
            pings[index] = replace(pings[index], **{name: value})
    lengths, _ = steps(pings)
    assert ((lengths >= 0) & (lengths < 100)).all()
    navigator = navigate(pings, layback_m=20, clock_offset_s=seed - 6)
    for ping in range(0, 200, 13):
        assert np.isfinite(navigator.locate(ping, "port", 20, 5) or 0).all()
        assert len(navigator.warnings(ping, ping + 50)) <= 5
