import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from edge.errors import InputError
from sonar_files import echo, jsf_message, jsf_trace, packed, read_bytes, usual_jsf_ping

ALL_VALID = 0b100_0010_0110_1111


def nmea(sentence):
    return jsf_message(2002, bytes(12) + sentence)


def test_every_field_of_a_ping():
    (ping,) = read_bytes(
        usual_jsf_ping(
            khz=850, seconds=1_600_000_000, today_ms=44_800_250, validity=ALL_VALID, units=2,
            x=-41_100_000, y=29_100_000, heading=35_950, pitch=-1820, roll=910, speed=40, altitude_mm=6500,
            depth_mm=12_000, sound_speed=1480, window=10, weight=2, layback=35, aft_cm=150, starboard_cm=-50,
        )
    )  # fmt: skip
    assert_array_equal(ping.port, echo(seed=0) / 4)
    assert_array_equal(ping.starboard, echo(seed=1000) / 4)
    assert (ping.time_s, ping.lon, ping.lat, ping.frequency_khz) == (1_600_000_000.25, -68.5, 48.5, 850)
    assert (ping.altitude_m, ping.depth_m, ping.layback_m, ping.offset_m) == (6.5, 12, 35, (-1.5, -0.5))
    assert_allclose((ping.start_range_m, ping.slant_range_m), (1.48, 31.08))
    assert_allclose((ping.heading_deg, ping.pitch_deg, ping.roll_deg), (359.5, -10, 5), atol=0.01)
    assert ping.speed_m_s == pytest.approx(2.058, abs=0.001)


def test_validity_bits_tell_zero_from_unknown():
    (unknown,) = read_bytes(usual_jsf_ping(x=600_000, y=600_000, units=2, altitude_mm=5000))
    assert (unknown.lat, unknown.heading_deg, unknown.pitch_deg, unknown.altitude_m) == (None,) * 4
    (known,) = read_bytes(usual_jsf_ping(validity=ALL_VALID, units=2))
    assert (known.lat, known.heading_deg, known.pitch_deg, known.time_s) == (None, 0, 0, None)


def test_an_interpolated_position_already_has_its_layback():
    (ping,) = read_bytes(usual_jsf_ping(validity=1 | 1 << 13, x=1, y=1, units=2, layback=35, aft_cm=100))
    assert (ping.layback_m, ping.offset_m) == (0, (0, 0))


@pytest.mark.parametrize(("units", "per_m"), [(1, 1000), (3, 10), (4, 100)])
def test_positions_in_metres(units, per_m):
    (ping,) = read_bytes(usual_jsf_ping(validity=1, units=units, x=500_000 * per_m, y=1_200_000 * per_m))
    assert (ping.lat, ping.grid_m) == (None, (500_000, 1_200_000))


def test_old_protocols_date_by_year_and_day():
    (ping,) = read_bytes(usual_jsf_ping(year=2001, day=32, today_ms=3_600_500))
    assert ping.time_s == 980_989_200.5


def test_complex_samples_give_their_magnitude():
    pairs = (echo()[:, None] * np.array([3, -4])).astype("<i2")
    (ping,) = read_bytes(jsf_trace(pairs, 0, format=1) + jsf_trace(pairs, 1, format=1))
    assert_allclose(ping.port, 5 * echo(), rtol=1e-6)


def test_more_than_65535_samples():
    (ping,) = read_bytes(jsf_trace(echo(70_000), 0, interval_ns=2000))
    assert (len(ping.port), ping.slant_range_m) == (70_000, pytest.approx(105))


def test_navigation_messages_fill_in_until_they_are_old():
    messages = (
        nmea(b"$GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,*47\r\n")
        + nmea(b"$HEHDT,274.5,T")
        + jsf_message(2020, packed(44, (24, "h", 1820), (26, "h", -910), (36, "I", 0b1100_0000)))
        + jsf_message(181, packed(64, (16, "f", 4), (20, "f", 1)))
    )
    fresh, own, old = read_bytes(
        messages
        + usual_jsf_ping(0, seconds=100)
        + usual_jsf_ping(1, seconds=101, validity=1 << 3, heading=1000)
        + usual_jsf_ping(2, seconds=110)
    )
    assert_allclose((fresh.lat, fresh.lon), (48.1173, 11.516667), atol=1e-6)
    assert_allclose((fresh.heading_deg, fresh.pitch_deg, fresh.roll_deg), (274.5, 10, -5), atol=0.01)
    assert (fresh.offset_m, own.heading_deg, own.lat) == ((-4, 1), 10, fresh.lat)
    assert (old.lat, old.heading_deg, old.pitch_deg) == (None,) * 3


def test_the_situation_message():
    fields = [(28, "d", -33.5), (36, "d", 151.25), (44, "f", 20), (48, "f", 5), (56, "f", 1.5), (60, "f", 2)]
    fields += [(68, "f", -3), (72, "f", 1), (76, "f", 45), (12, "I", 0b111_0101_1110)]
    (ping,) = read_bytes(jsf_message(2091, packed(100, *fields)) + usual_jsf_ping())
    assert (ping.lat, ping.lon, ping.depth_m, ping.altitude_m, ping.speed_m_s) == (-33.5, 151.25, 20, 5, 2.5)
    assert (ping.pitch_deg, ping.roll_deg, ping.heading_deg) == (-3, 1, 45)


def test_a_ping_that_lost_a_side_is_skipped_and_told():
    first, third = read_bytes(usual_jsf_ping(0) + jsf_trace(echo(), 1, number=1) + usual_jsf_ping(2))
    assert (first.data_lost, third.data_lost) == (False, True)
    assert "one of its sides is missing" in third.notes[0]
    assert_array_equal(third.port, echo(seed=2))


def test_sub_bottom_and_proprietary_data_are_not_side_scan():
    with pytest.raises(InputError, match=r"no side-scan pings$"):
        read_bytes(jsf_trace(echo(), 0, subsystem=0))
    with pytest.raises(InputError, match=r"no side-scan pings .*proprietary"):
        read_bytes(usual_jsf_ping(format=256))
