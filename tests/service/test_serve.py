"""The service as a process, with nothing but its own commands around it."""

import socket
import subprocess
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge.sources.recordings import read_pings
from service.rig import (
    EDGE,
    SAMPLE,
    FakeSonar,
    as_toml,
    file_run,
    free_port,
    long_recording,
    nameless,
    sample_packets,
    seabed_png,
    until,
)
from sonar_files import usual_jsf_ping, usual_xtf_ping, xtf_header


def test_a_stream_and_a_growing_file_give_the_records_of_a_file_run(processes, tmp_path):
    whole = long_recording(tmp_path / "whole.xtf", 4)
    expected, content, port = file_run(whole), whole.read_bytes(), free_port()
    live = {"instrument": "sonar", "stream": f"127.0.0.1:{port}", "stall_s": 100}
    service = processes.serve(
        tmp_path, {"live": live, "file": {"instrument": "sonar", "recording": "a.xtf", "stall_s": 3}}
    )
    processes.replay(whole, port, "--speed", "inf")
    with (tmp_path / "a.xtf").open("wb", 0) as growing:
        for start in range(0, len(content), 20_001):
            growing.write(content[start : start + 20_001])
            time.sleep(0.015)
    until(lambda: len(service.records()) >= 2 * len(expected))
    assert nameless(service.records("live")) == nameless(service.records("file")) == expected
    assert file_run(service.records("live")[0]["source"]) == expected

    until(lambda: b"no recording is growing" in service.get("/healthz")[1])
    assert service.get("/healthz")[0] == 503
    families = text_string_to_metric_families(service.get("/metrics")[1].decode())
    metrics = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert metrics["edge_items_total", "file"] == 4 * len(sample_packets()[1])
    assert metrics["edge_records_total", "file"] == len(expected) and metrics["edge_source_up", "file"] == 0
    assert metrics["edge_disk_free_bytes",] > 0
    assert service.get("/status.json", Host="elsewhere.example")[0] == 403
    service.stop()


def test_a_recording_that_pauses_goes_on_counting_its_pings(processes, tmp_path):
    (header, packets), first = sample_packets(), file_run(SAMPLE)
    recording, again = tmp_path / "a.xtf", b"".join(packets)
    recording.write_bytes(header)
    source = {"instrument": "sonar", "recording": tmp_path, "stall_s": 0.3, "settle_s": 0.1}
    service = processes.serve(tmp_path, {"a": source})
    until(lambda: service.events("it holds no side-scan pings"))
    (tmp_path / "next").write_bytes(header + again + again[:100])
    (tmp_path / "next").replace(recording)
    until(lambda: len(service.records()) == len(first))
    service.stop()
    with recording.open("ab") as file:
        file.write(again[100:])
    service.start()
    until(lambda: len(service.records()) == 2 * len(first))
    service.stop()
    assert [record["frame"] for record in service.records()] == list(range(2 * len(first)))
    pings = [contact["ping"] for record in first for contact in record["findings"]]
    seen = [contact for record in service.records() for contact in record["findings"]]
    assert [contact["ping"] for contact in seen] == pings + [ping + len(packets) for ping in pings]
    assert all(abs(contact["y"] - contact["ping"]) <= 1 for contact in seen)


def test_a_watched_file_is_read_when_whole_and_known_by_its_content(processes, tmp_path):
    inbox = tmp_path / "in"
    inbox.mkdir()
    (inbox / "IMG_1.PNG").write_bytes(seabed_png(1)[:3000])
    service = processes.serve(tmp_path, {"a": {"instrument": "sonar", "folder": "in", "settle_s": 0.1}})
    until(lambda: service.events("IMG_1.PNG: the picture is cut"))
    assert service.records() == [] and until(lambda: service.get("/healthz") == (200, b"ok\n"))
    for seed in 1, 2:
        (inbox / "IMG_1.PNG").write_bytes(seabed_png(seed))
        until(lambda: len(service.records()) == seed)
    (inbox / "copy.png").write_bytes(seabed_png(1))
    until(lambda: service.events("copy.png was skipped: it is a copy of"))
    service.stop()
    assert len(service.records()) == 2


@pytest.mark.parametrize("kind", ["xtf", "jsf"])
def test_navigation_is_spooled_with_the_pings_and_goes_stale(processes, tmp_path, kind):
    def ping(second):
        if kind == "jsf":
            return usual_jsf_ping(second, seconds=1_700_000_000 + second)
        return usual_xtf_ping(second, Year=2026, Month=5, Day=4, Minute=second // 60, Second=second % 60)

    sonar, port = FakeSonar(processes), free_port()
    service = processes.serve(
        tmp_path, {"a": {**sonar.source, "nmea": f"udp://127.0.0.1:{port}", "stall_s": 100}}
    )
    spool, second = service.state / f"spool/a/00000000.{kind}", 0
    with sonar.accept() as line, socket.socket(type=socket.SOCK_DGRAM) as gps:
        line.sendall(xtf_header() if kind == "xtf" else b"")
        while not (spool.exists() and b"GPGLL" in spool.read_bytes()):
            gps.sendto(b"rubbish\r\n$GPHDT,90.0,T\r\n$GPGLL,4130.0,N,07030.0,W,,A\r\n", ("127.0.0.1", port))
            time.sleep(0.05)
            line.sendall(ping(second := second + 1))
        time.sleep(1.1)
        line.sendall(b"".join(ping(second + n) for n in range(1, 40)))
    until(service.records)
    service.stop()
    pings = list(read_pings(spool))
    assert (41.5, -70.5, 90) in [(ping.lat, ping.lon, ping.heading_deg) for ping in pings]
    assert pings[-1].lat is None and "stale" in " ".join(service.records()[-1]["warnings"])
    assert nameless(service.records()) == file_run(spool)


def test_a_misspelt_setting_stops_the_service_at_its_start(tmp_path):
    source = {"instrument": "sonar", "folder": ".", "settings": {"yaw": 1}}
    tables = {"status": {"address": f"127.0.0.1:{free_port()}"}, "sources": {"a": source}}
    (tmp_path / "edge.toml").write_text(as_toml(tables))
    result = subprocess.run(
        [*EDGE, "serve", tmp_path / "edge.toml"], capture_output=True, text=True, check=False
    )
    assert result.returncode == 2 and "edge.toml: sources.a.settings.yaw: unknown key" in result.stderr
