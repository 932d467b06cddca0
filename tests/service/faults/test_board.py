"""A full disk, a stepped clock, a damaged model, and days of data."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from edge.engine.model_folder import INT8_ONNX, ModelFolder
from edge.sources.recordings import read_pings
from service.rig import (
    IS_LONG,
    SAMPLE,
    FakeSonar,
    file_run,
    free_port,
    nameless,
    seabed_png,
    until,
    usage,
)

UNIT = Path(__file__).parents[3] / "deploy" / "edgegauge.service"
# `make vm-test` steps a real clock.
SETTABLE_CLOCK = """
import pathlib, time
true_time, offset = time.time, pathlib.Path(__file__).with_name("offset")
time.time = lambda: true_time() + float(offset.read_text())
"""


@pytest.fixture
def small_disk(tmp_path):
    if os.geteuid():
        pytest.skip("only root can mount a small disk")
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", 0) as filler:
        while True:
            filler.write(bytes(4096))


def survey(sonar):
    with sonar.accept() as line:
        line.sendall(SAMPLE.read_bytes())


def test_a_full_disk_costs_pictures_but_no_result(small_disk, processes, tmp_path):
    sonar, expected = FakeSonar(processes), file_run(SAMPLE)
    journal = {"folder": small_disk / "journal", "quota_mb": 10, "keep_free_mb": 4}
    service = processes.serve(tmp_path, {"a": {**sonar.source, "stall_s": 100}}, journal=journal)
    survey(sonar)
    until(lambda: len(service.records()) == len(expected) and any(service.state.rglob("*.jpg")))

    fill(small_disk)
    until(
        lambda: (
            service.events("the oldest pictures are being deleted") and service.events("no pictures are kept")
        )
    )
    surveys = 1
    while "results wait in memory" not in service.log.read_text():  # Whatever it frees is taken from it.
        fill(small_disk)
        survey(sonar)
        surveys += 1
        until(lambda: service.source("a")["records"] == surveys * len(expected))
        assert surveys < 100
    until(lambda: b"journal: " in service.get("/healthz")[1])
    assert not any(service.state.rglob("*.jpg")) and "are only measured" in service.log.read_text()

    (small_disk / "filler").unlink()
    until(lambda: service.events("the journal is written again; 0 records found no room"))
    service.stop()
    assert nameless(service.records()) == expected * surveys


def test_the_clock_steps_a_day_each_way(processes, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SETTABLE_CLOCK)
    offset, faked = tmp_path / "offset", {"PYTHONPATH": str(tmp_path)}
    offset.write_text("0")
    sonar, expected = FakeSonar(processes), file_run(SAMPLE)
    service = processes.serve(tmp_path, {"a": {**sonar.source, "stall_s": 100}}, faked)
    survey(sonar)
    for number, (shift, step) in enumerate([("86400", "+86400 s"), ("0", "-86400 s")], 2):
        until(service.records)
        (tmp_path / "next").write_text(shift)
        (tmp_path / "next").replace(offset)
        until(lambda: service.events(f"the clock was stepped by {step}"))
        survey(sonar)
        until(lambda: len(service.records()) == number * len(expected))
    assert service.source("a")["restarts"] == 0
    service.stop()
    assert nameless(service.records()) == expected * 3
    assert [0 < gap["duration_s"] < 1000 for gap in service.gaps()] == [True, True]


def test_a_damaged_model_gives_way_to_the_last_good_one(processes, tmp_path):
    model = Path(shutil.copytree(ModelFolder.open("sonar").path, tmp_path / "model"))
    source = {"instrument": "sonar", "folder": tmp_path, "settle_s": 0.1, "settings": {"model": "model"}}
    service = processes.serve(tmp_path, {"a": source})
    until(lambda: service.events("it is running"))
    service.stop()
    os.truncate(model / INT8_ONNX, 1000)
    (tmp_path / "1.png").write_bytes(seabed_png(1))
    service.start()
    assert nameless(until(service.records)) == file_run(tmp_path / "1.png")
    service.stop()
    assert "last good model" in service.events("int8.onnx is damaged")[0]


def test_memory_and_descriptors_stay_flat(processes, tmp_path):
    pings, port, hours = list(read_pings(SAMPLE)), free_port(), 24 if IS_LONG else 0.75
    times = round(hours * 3600 / (pings[-1].time_s - pings[0].time_s))
    total, source = times * len(pings), {"instrument": "sonar", "stream": f"127.0.0.1:{port}", "stall_s": 100}
    journal = {"quota_mb": 200 if IS_LONG else 40}
    service = processes.serve(
        tmp_path, {"a": source}, journal=journal, tll={"to": f"udp://127.0.0.1:{free_port()}"}
    )
    processes.replay(SAMPLE, port, "--speed", "inf", "--times", times)
    readings = []

    def is_done():
        measured = service.source("a")["items"]
        if measured > total / (10 if IS_LONG else 3):
            readings.append(usage(service.pids()))
        return measured == total

    until(is_done, 3600, every_s=0.5)
    size_mb = sum(path.stat().st_size for path in service.state.rglob("*")) / 1e6
    service.stop()
    half = max(len(readings) // 4, 1)
    (early_mb, early_open), (late_mb, late_open) = (
        map(max, zip(*part, strict=True)) for part in (readings[:half], readings[-half:])
    )
    print(f"{total} pings: {early_mb:.1f} then {late_mb:.1f} MB, {early_open} then {late_open} descriptors")
    assert late_mb - early_mb < 5 and max(readings)[0] < 150 and size_mb < journal["quota_mb"]
    assert late_open <= early_open + 6  # Up to four spool files, and a request for the status.


def test_the_unit_is_sound_and_little_exposed(tmp_path):
    copy = tmp_path / UNIT.name
    copy.write_text(UNIT.read_text().replace("/opt/edgegauge/current/edge", "/bin/true"))
    subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", copy], check=True)
    subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=25", UNIT],
        check=True,
        capture_output=True,
    )
