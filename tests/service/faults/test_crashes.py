"""Processes that are killed, that hang, and that crash on a file."""

import os
import random
import signal
import socket
import time
from pathlib import Path

import pytest

from service.rig import (
    IS_LONG,
    PATIENCE_S,
    FakeSonar,
    file_run,
    long_recording,
    nameless,
    sample_packets,
    seabed_png,
    until,
)

KILLS, PICTURES = 10, 300
CRASH_ON_POISON = """
import os, sys
def hook(event, arguments):
    if event == "open" and "poison" in str(arguments[0]) and sys._getframe(2).f_code.co_name != "_chunks":
        os.kill(os.getpid(), 11)
sys.addaudithook(hook)
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "stills").mkdir()
    for number in range(PICTURES):
        (folder / f"stills/{number}.png").write_bytes(seabed_png(number))
    recording = long_recording(folder / "line.xtf", 12)
    return recording, folder / "stills", {"line": file_run(recording), "stills": file_run(folder / "stills")}


@pytest.mark.parametrize("seed", range(10 if IS_LONG else 1))
def test_kill_9_at_random_moments_loses_and_doubles_nothing(processes, tmp_path, inputs, seed):
    recording, stills, expected = inputs
    sources = {
        "line": {"instrument": "sonar", "recording": recording, "stall_s": 0.3},
        "stills": {"instrument": "sonar", "folder": stills, "settle_s": 0.05},
    }
    service, rng = processes.serve(tmp_path, sources), random.Random(seed)
    unfinished = dict.fromkeys(sources, 0)
    for kill in range(KILLS):
        name = list(sources)[kill % 2]
        wanted = min(len(service.entries("record", name)) + rng.randint(1, 5), len(expected[name]))
        until(lambda: len(service.entries("record", name)) >= wanted, every_s=0.01)
        time.sleep(rng.uniform(0, 0.02))
        service.kill()
        for each in sources:
            unfinished[each] += len(service.records(each)) < len(expected[each])
        service.start()
    until(lambda: all(len(service.records(name)) >= len(expected[name]) for name in sources))
    until(lambda: "no recording is growing" in (service.source("line")["fault"] or ""))
    service.stop()
    print(f"kills that found work unfinished: {unfinished}")
    assert {name: nameless(service.records(name)) for name in sources} == expected
    assert all(unfinished.values())


def test_spooled_pings_are_measured_after_a_kill_and_the_gap_is_journalled(processes, tmp_path):
    recording, sonar = long_recording(tmp_path / "line.xtf", 4), FakeSonar(processes)
    expected = file_run(recording)
    service = processes.serve(tmp_path, {"a": {**sonar.source, "stall_s": 100}})
    sonar.accept().sendall(recording.read_bytes())
    spool = service.state / "spool/a/00000000.xtf"
    until(lambda: service.records() and spool.stat().st_size == recording.stat().st_size)
    worker = Path(f"/proc/{service.source('a')['pid']}/cmdline")
    service.kill()
    until(lambda: not worker.exists() or not worker.read_bytes())
    assert len(service.records()) < len(expected)

    service.start()
    until(lambda: len(service.records()) == len(expected))
    assert nameless(service.records()) == expected
    sonar.accept().sendall(b"".join([sample_packets()[0], *sample_packets()[1]]))
    (gap,) = until(service.gaps)
    assert (
        gap["reason"] == "the service was not running" and gap["duration_s"] > 0 and gap["from"] < gap["to"]
    )
    until(lambda: service.source("a")["items"] >= 4 * len(sample_packets()[1]) + 400)
    service.stop()
    assert any(record["source"].endswith("00000001.xtf") for record in service.records()), (
        "no flush at the stop"
    )


def test_a_hung_worker_is_restarted_alone_and_a_hung_service_starves_the_watchdog(processes, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0edgegauge-test-{os.getpid()}")
        systemd.settimeout(PATIENCE_S)
        source = {"instrument": "sonar", "folder": tmp_path, "settle_s": 0.1}
        environment = {"NOTIFY_SOCKET": f"@edgegauge-test-{os.getpid()}"}
        service = processes.serve(
            tmp_path, {"a": {**source, "hang_s": 3}, "b": source}, environment, threads=1
        )
        until(lambda: systemd.recv(200) == b"READY=1")
        until(lambda: service.status()["healthy"])
        main, first, second = service.pids()
        assert os.sched_getaffinity(first) == os.sched_getaffinity(second) == {max(os.sched_getaffinity(0))}
        assert all(os.getpriority(os.PRIO_PROCESS, pid) >= 10 for pid in (main, first, second))

        os.kill(first, signal.SIGSTOP)
        (tmp_path / "1.png").write_bytes(seabed_png(1))
        until(lambda: service.records("a") and service.records("b"))
        assert service.events("its worker hung for 3 s", "a")
        assert service.source("a")["pid"] != first and service.source("b")["pid"] == second

        service.process.send_signal(signal.SIGSTOP)
        os.waitpid(main, os.WUNTRACED)
        systemd.settimeout(1.5)
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                systemd.recv(200)
        service.process.send_signal(signal.SIGCONT)
        systemd.settimeout(PATIENCE_S)
        assert systemd.recv(200).startswith(b"WATCHDOG=1")
        os.kill(second, signal.SIGSTOP)
        service.stop()


def test_a_file_that_crashes_the_worker_twice_is_set_aside(processes, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CRASH_ON_POISON)
    for number, name in enumerate(["1.png", "2-poison.png", "3.png"]):
        (tmp_path / name).write_bytes(seabed_png(number))
    source = {"instrument": "sonar", "folder": tmp_path, "settle_s": 0.1}
    service = processes.serve(tmp_path, {"a": source}, {"PYTHONPATH": str(tmp_path)})
    until(lambda: len(service.records()) == 2)
    assert [Path(record["source"]).name for record in service.records()] == ["1.png", "3.png"]
    assert len(service.events("its worker died: Segmentation fault")) == 2
    assert service.events("2-poison.png is set aside") and (tmp_path / "2-poison.png").exists()
    service.stop()
