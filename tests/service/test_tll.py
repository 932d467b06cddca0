import json
import os
import socket
from contextlib import closing

import pynmea2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.sinks.delivery import Delivered
from edge.sinks.journal import Journal
from edge.sinks.tll import TllDelivery, tll_sentence
from edge.sources.ports import parse_port, receiver
from service.rig import PATIENCE_S, until


def parsed(sentence):
    target = pynmea2.parse(sentence.decode(), check=True)
    lat = pynmea2.nmea_utils.dm_to_sd(target.lat) * (1 if target.lat_dir == "N" else -1)
    return target, lat, pynmea2.nmea_utils.dm_to_sd(target.lon) * (1 if target.lon_dir == "E" else -1)


@given(st.floats(-90, 90) | st.just(12.9999999999), st.floats(-180, 180), st.integers(0, 10**6))
def test_pynmea2_reads_back_the_position(lat, lon, number):
    sentence = tll_sentence(number, "1234567890-123", lat, lon, "2026-05-04T13:20:07.250Z")
    target, *position = parsed(sentence)
    assert position == pytest.approx([lat, lon], abs=2e-7) and float(target.lat) % 100 < 60
    assert (target.target_number, target.target_status) == (number % 100, "T")
    assert target.timestamp.isoformat().startswith("13:20:07.25") and len(sentence) <= 82


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path)) as opened:
        for places in [(10, 20)], [(None, None), (-1.5, -2.5)]:
            findings = [{"lat": lat, "lon": lon, "time": None} for lat, lon in places]
            opened.add("a", "record", json.dumps({"findings": findings}), len(findings))
        opened.commit()
        yield opened


def test_over_udp_it_goes_on_after_what_was_delivered(journal):
    with socket.socket(type=socket.SOCK_DGRAM) as plotter:
        plotter.bind(("127.0.0.1", 0))
        plotter.settimeout(PATIENCE_S)
        output = TllDelivery(
            journal.folder, Delivered(1, 1), parse_port(f"udp://127.0.0.1:{plotter.getsockname()[1]}")
        )
        output.start()
        target, *position = parsed(plotter.recv(200))
        output.leave()
        output.join()
    assert (target.target_number, target.target_name, position) == (2, "2-2", [-1.5, -2.5])
    assert output.delivered == Delivered(2, 2)


def test_a_serial_port_that_is_plugged_in_late_gets_everything(journal, tmp_path):
    output = TllDelivery(journal.folder, Delivered(), parse_port(f"{tmp_path}/ttyUSB0:9600"))
    output.start()
    until(lambda: output.fault)
    far, near = os.openpty()
    with os.fdopen(far, "rb") as plotter, os.fdopen(near, "rb"):
        (tmp_path / "ttyUSB0").symlink_to(os.ttyname(near))
        assert [parsed(plotter.readline())[1] for _ in range(2)] == [10, -1.5]
        output.leave()
        output.join()


def test_sentences_from_a_serial_port_are_joined_across_reads():
    far, near = os.openpty()
    with (
        os.fdopen(far, "wb", 0) as gps,
        os.fdopen(near, "rb"),
        receiver(parse_port(os.ttyname(near))) as read_lines,
    ):
        gps.write(b"$GPHDT,1")
        assert read_lines() == []
        gps.write(b"2.5,T\r\n$GP")
        assert until(read_lines) == [b"$GPHDT,12.5,T"]
