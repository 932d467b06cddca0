import json
import struct
from io import BytesIO

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyxtf import XTFFileHeader, XTFPingHeader

from edge.errors import InputError
from edge.sources.recordings import read_pings
from sonar_files import echo, read_bytes, usual_xtf_ping, xtf_header, xtf_ping

REAL = ["scotsman-iver2.xtf", "000_1236.xtf"]


def read_one(header=None, **fields):
    (ping,) = read_bytes((header or xtf_header()) + usual_xtf_ping(**fields))
    return ping


@pytest.mark.parametrize("name", REAL)
def test_real_recordings_match_pyxtf(shared_data, name):
    path = shared_data / "sonar/recordings" / name
    pings = list(read_pings(path))
    assert len(pings) == json.loads(path.with_name("facts.json").read_text())[name]["pings"]
    stream = BytesIO(path.read_bytes())
    header = XTFFileHeader.create_from_buffer(stream)
    for ping in pings:
        start = stream.tell()
        packet = XTFPingHeader.create_from_buffer(stream, header)
        stream.seek(start + packet.NumBytesThisRecord)
        assert np.array_equal(ping.port, packet.data[0][::-1])
        assert np.array_equal(ping.starboard, packet.data[1])
        assert ping.slant_range_m == packet.ping_chan_headers[0].SlantRange
        assert (ping.lat or 0, ping.lon or 0) == (packet.SensorYcoordinate, packet.SensorXcoordinate)
        assert (ping.heading_deg or 0) == packet.SensorHeading
        assert (ping.altitude_m or 0, ping.pitch_deg or 0) == (
            packet.SensorPrimaryAltitude,
            packet.SensorPitch,
        )
        assert round(ping.time_s * 1000) == packet.get_time().astype("datetime64[ms]").astype(int)
        assert not ping.notes


def test_what_real_recordings_did_not_log_is_none(shared_data):
    dive, river = (next(read_pings(shared_data / "sonar/recordings" / name)) for name in REAL)
    assert (dive.lat, dive.lon, dive.heading_deg, dive.altitude_m) == (None,) * 4
    assert (river.altitude_m, river.depth_m, river.speed_m_s, river.pitch_deg) == (None,) * 4
    assert (dive.frequency_khz, river.frequency_khz) == (600, None)


def test_a_multibeam_file_says_that_it_has_no_side_scan(shared_data):
    with pytest.raises(InputError, match=r"r2testing\.xtf: it holds no side-scan pings"):
        list(read_pings(shared_data / "sonar/recordings/multibeam-only-r2testing.xtf"))


def ibm(values):
    return (0x42 << 24 | values.astype(np.uint32) << 16).astype("<u4")  # 16**2 * (value / 256)


@pytest.mark.parametrize(
    ("size", "code", "encode"),
    [
        (1, 0, lambda values: values.astype("u1")),
        (2, 3, lambda values: values.astype("<u2")),
        (4, 0, lambda values: values.astype("<u4")),
        (4, 2, lambda values: values.astype("<u4")),
        (4, 5, lambda values: values.astype("<f4")),
        (4, 1, ibm),
    ],
)
def test_every_sample_format(size, code, encode):
    header = xtf_header([{"BytesPerSample": size, "SampleFormat": code}] * 2)
    (ping,) = read_bytes(header + xtf_ping([encode(echo(201, 1)[::-1]), encode(echo(201, 2))]))
    assert_array_equal(ping.port, echo(201, 1))
    assert_array_equal(ping.starboard, echo(201, 2))


def test_floats_that_are_not_numbers_become_holes():
    samples = echo().astype("<f4")
    samples[100:103] = np.nan, np.inf, -5
    (ping,) = read_bytes(xtf_header([{"BytesPerSample": 4, "SampleFormat": 5}] * 2) + xtf_ping([samples] * 2))
    assert ping.starboard[100:103].tolist() == [0, 0, 5]


def test_a_polar_flag_is_believed_only_if_the_samples_are_signed():
    header = xtf_header([{"UniPolar": 0}] * 2)
    waveform = echo().astype("<i2") * np.resize(np.array([1, -1], "<i2"), 200)
    assert_array_equal(read_bytes(header + xtf_ping([waveform] * 2))[0].starboard, echo())
    loud = echo(peak=65535)
    assert_array_equal(read_bytes(header + xtf_ping([loud] * 2))[0].starboard, loud)


def test_weights_scale_each_channel():
    (ping,) = read_bytes(xtf_header() + xtf_ping([echo()[::-1], echo()], [{"Weight": 3}, {"Weight": -10}]))
    assert_array_equal(ping.port, echo() / 8)
    assert_array_equal(ping.starboard, echo() * 1024.0)


def test_count_and_range_change_and_other_packets_are_skipped():
    other = b"\xce\xfa\xc8" + bytes(7) + struct.pack("<I", 50) + b"\xce\xfa" * 18
    longer = xtf_ping([echo(333)[::-1], echo(333)], [{"SlantRange": 75}] * 2)
    pings = read_bytes(xtf_header() + usual_xtf_ping() + other + longer + other)
    assert [(len(ping.port), ping.slant_range_m, ping.notes) for ping in pings] == [
        (200, 30, ()),
        (333, 75, ()),
    ]


def test_old_files_give_the_count_in_the_file_header():
    data = xtf_header([{"Reserved": 200}] * 2) + xtf_ping([echo()[::-1], echo()], [{"NumSamples": 0}] * 2)
    assert_array_equal(read_bytes(data)[0].starboard, echo())


def test_the_shorter_side_is_padded_to_the_longer_ones_range():
    traces = [echo(100, bottom=0.4)[::-1], echo(300)]
    (ping,) = read_bytes(xtf_header() + xtf_ping(traces, [{"SlantRange": 25}, {"SlantRange": 50}]))
    assert (ping.slant_range_m, len(ping.starboard)) == (50, 300)
    assert_array_equal(ping.port, np.r_[echo(100, bottom=0.4), np.zeros(100)])


@pytest.mark.parametrize("slant_m", [30, 37.5, 0])
def test_a_start_delay_however_the_range_is_counted(slant_m):
    channel = {"SlantRange": slant_m, "TimeDelay": 0.01, "TimeDuration": 0.04}
    (ping,) = read_bytes(xtf_header() + xtf_ping([echo()[::-1], echo()], [channel] * 2))
    assert_allclose((ping.start_range_m, ping.slant_range_m), (7.5, 37.5), rtol=1e-6)


def test_one_sided_file():
    pings = read_bytes(xtf_header([{"TypeOfChannel": 2}]) + xtf_ping([echo()]) * 3)
    assert [(len(ping.port), len(ping.starboard), ping.notes) for ping in pings] == [(0, 200, ())] * 3


def test_sides_in_separate_packets_are_joined():
    packets = xtf_ping([echo()[::-1]]) + xtf_ping([echo(seed=1)], [{"ChannelNumber": 1}])
    pings = read_bytes(xtf_header() + packets * 2)
    assert len(pings) == 2
    assert_array_equal(pings[1].starboard, echo(seed=1))


def test_a_long_header_and_sub_bottom_channels():
    header = xtf_header([{"TypeOfChannel": 0}] * 6 + [{}, {}])
    (ping,) = read_bytes(header + xtf_ping([echo(50)] * 6 + [echo()[::-1], echo()]))
    assert_array_equal(ping.port, echo())


@pytest.mark.parametrize(("x", "y"), [(0, 0), (500_000, 4_000_000), (float("nan"), 10), (10, 91)])
def test_a_nonsensical_fix_is_none(x, y):
    ping = read_one(SensorXcoordinate=x, SensorYcoordinate=y)
    assert (ping.lat, ping.lon, ping.grid_m) == (None, None, None)


def test_positions_in_metres():
    ping = read_one(xtf_header(NavUnits=0), SensorXcoordinate=500_000, SensorYcoordinate=4_000_000)
    assert (ping.lat, ping.grid_m) == (None, (500_000, 4_000_000))


def test_layback_and_offsets():
    header = xtf_header([{"OffsetX": 0.25, "OffsetY": -2}, {"OffsetX": 0.75, "OffsetY": -2}], NavOffsetY=1)
    ship = {"ShipXcoordinate": 5, "ShipYcoordinate": 60, "ShipGyro": 10, "ShipSpeed": 4, "Layback": 50}
    ping = read_one(header, **ship)
    assert (ping.lat, ping.lon, ping.heading_deg, ping.layback_m, ping.offset_m) == (60, 5, 10, 50, (-3, 0.5))
    assert ping.speed_m_s == pytest.approx(2.058, abs=0.001)
    assert read_one(SensorXcoordinate=5, SensorYcoordinate=60, **ship).layback_m == 50
    assert read_one(SensorXcoordinate=5, SensorYcoordinate=60 - 50 / 111_400, **ship).layback_m == 0


def test_heading_zero_is_north_only_after_a_heading_near_north():
    logged = [0, 359, 0, 0, 1, 90, 0, 360]
    pings = read_bytes(xtf_header() + b"".join(usual_xtf_ping(SensorHeading=heading) for heading in logged))
    assert [ping.heading_deg for ping in pings] == [None, 359, 0, 0, 1, 90, None, 0]


def test_an_impossible_date_is_none():
    assert read_one(Year=2020, Month=13, Day=1).time_s is None
