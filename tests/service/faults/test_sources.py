"""Sources that stall, close or send rubbish."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.instruments import SAMPLES
from edge.instruments.impact.instrument import Impact
from edge.vision.calibration import Camera
from rtsp_server import PASSWORD, mediamtx_settings
from service.rig import SAMPLE, FakeSonar, file_run, free_port, is_listening, nameless, seabed_png, until


def test_a_sonar_stalls_closes_and_sends_rubbish_while_a_folder_is_unaffected(processes, tmp_path):
    sonar, expected = FakeSonar(processes), file_run(SAMPLE)
    stills = {"instrument": "sonar", "folder": tmp_path, "settle_s": 0.1}
    service = processes.serve(tmp_path, {"a": {**sonar.source, "stall_s": 2}, "b": stills})

    def babble(line):
        with suppress(OSError):
            while True:
                line.sendall(random.Random(0).randbytes(100_000))
                time.sleep(0.05)

    faults = {
        "no pings are coming": lambda line: None,
        "it closed the connection": lambda line: line.close(),
        "no XTF or JSF pings": babble,
    }
    for number, (words, fault) in enumerate(faults.items(), 1):
        line = sonar.accept()
        line.sendall(SAMPLE.read_bytes())
        fault(line)
        until(lambda: service.events(words, "a"))
        (tmp_path / f"{number}.png").write_bytes(seabed_png(number))
        until(
            lambda: (
                len(service.records("b")) == number and len(service.records("a")) == number * len(expected)
            )
        )
    with sonar.accept() as line:
        line.sendall(SAMPLE.read_bytes())
    until(lambda: len(service.records("a")) == 4 * len(expected))
    assert [source["restarts"] for source in service.status()["sources"].values()] == [0, 0]
    service.stop()
    assert nameless(service.records("a")) == expected * 4
    assert len(service.gaps("a")) == 3 and not service.gaps("b")
    assert all(words in gap["reason"] for words, gap in zip(faults, service.gaps("a"), strict=True))


def test_an_rtsp_camera_stalls_closes_and_returns_at_another_size(processes, tmp_path):
    port, picture = free_port(), cv2.imread(str(SAMPLES / "sphere.jpg"))
    height, width = picture.shape[:2]
    matrix = np.array([[800, 0, width / 2], [0, 800, height / 2], [0, 0, 1]])
    Camera(matrix, np.zeros(5), (width, height)).write(tmp_path / "lens.yml")
    (tmp_path / "server.yml").write_text(mediamtx_settings(port, "error"))
    server = processes.start("mediamtx", tmp_path / "server.yml", cwd=tmp_path)
    until(lambda: is_listening(port))

    def play(size):
        clip, ffmpeg = tmp_path / f"{size}.mp4", ["ffmpeg", "-v", "fatal"]
        encoding = [
            "-t",
            "1",
            "-s",
            size,
            "-pix_fmt",
            "yuv420p",
            "-g",
            "5",
            "-preset",
            "ultrafast",
            "-crf",
            "18",
        ]
        subprocess.run(
            [*ffmpeg, "-loop", "1", "-r", "10", "-i", SAMPLES / "sphere.jpg", *encoding, clip], check=True
        )
        to = ["-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{port}/cam"]
        return processes.start(*ffmpeg, "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy", *to)

    def seen_after(count):
        return [record for record in service.records()[count:] if record["findings"]]

    player = play(f"{width}x{height}")
    source = {
        "instrument": "sphere",
        "camera": f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/cam",
        "stall_s": 2,
    }
    service = processes.serve(
        tmp_path, {"a": {**source, "settings": {"camera": "lens.yml", "diameter": "38.1mm"}}}
    )
    assert until(lambda: seen_after(0))[0]["findings"][0]["range_m"] > 0

    until(lambda: service.status()["healthy"])
    server.send_signal(signal.SIGSTOP)
    stalled_s = time.monotonic()
    until(lambda: "no frames are coming" in (service.source("a")["fault"] or ""))
    count, back_s = len(service.records()), time.monotonic()
    server.send_signal(signal.SIGCONT)
    until(lambda: seen_after(count))
    print(f"reported after {back_s - stalled_s:.1f} s, running after {time.monotonic() - back_s:.1f} s")
    assert "no frames are coming" in until(service.gaps)[-1]["reason"]

    player.kill()
    until(lambda: "cannot be opened" in (service.source("a")["fault"] or ""))
    shown, count = service.get("/status.json")[1] + service.get("/healthz")[1], len(service.records())
    play(f"{width * 3 // 4}x{height * 3 // 4}")
    record = until(lambda: seen_after(count))[0]
    assert record["status"] == "degraded" and "the calibration (camera) is void" in " ".join(
        record["warnings"]
    )
    assert record["findings"][0]["range_m"] is None and record["findings"][0]["azimuth_deg"] is None

    commands = b"".join(Path(f"/proc/{pid}/cmdline").read_bytes() for pid in service.pids())
    service.stop()
    kept = b"".join(path.read_bytes() for path in [service.log, *service.state.glob("journal*")])
    assert b"127.0.0.1" in kept and PASSWORD.encode() not in shown + commands + kept


@pytest.fixture(scope="module")
def event_frames():
    video, frames = cv2.VideoCapture(str(SAMPLES / "impact.mp4")), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame)
    return frames


def test_four_cameras_with_events_at_the_same_moment(processes, tmp_path, event_frames):
    def events(records):
        return [(r["frame"], f["x"], f["y"], f["label"]) for r in records for f in r["findings"]]

    expected = events(record.to_dict() for record in Impact().run(event_frames))
    height, width = event_frames[0].shape[:2]
    source = {"instrument": "impact", "raw": f"{width}x{height}:bgr", "every_frame": True, "stall_s": 100}
    names = ["north", "east", "south", "west"]
    for name in names:
        os.mkfifo(tmp_path / name)
    service = processes.serve(tmp_path, {name: {**source, "camera": tmp_path / name} for name in names})
    pipes = [processes.enter_context((tmp_path / name).open("wb")) for name in names]
    for number, frame in enumerate(event_frames):
        for pipe in pipes:
            pipe.write(frame.tobytes())
            pipe.flush()
        # Paced by the slowest, so that a loaded machine drops nothing. A record comes 10 frames late.
        until(lambda: all(len(service.entries("record", name)) >= number - 14 for name in names))
    for pipe in pipes:
        pipe.close()
    until(lambda: len(service.records()) == 4 * len(event_frames))
    service.stop()
    # How far back a frame is compared depends on the clock, which here is that of arrival.
    nearly = [
        (frame, pytest.approx(x, abs=2), pytest.approx(y, abs=2), label) for frame, x, y, label in expected
    ]
    assert expected and [events(service.records(name)) for name in names] == [nearly] * 4
    assert len(list(service.state.rglob("*.jpg"))) == 4 * len({event[0] for event in expected})


def test_a_video_in_a_folder_is_taken_up_where_a_kill_left_it(processes, tmp_path):
    (tmp_path / "clip.mp4").write_bytes((SAMPLES / "impact.mp4").read_bytes())
    expected = [record.to_dict() for record in Impact().run(tmp_path / "clip.mp4")]
    service = processes.serve(tmp_path, {"a": {"instrument": "impact", "folder": tmp_path, "settle_s": 0.1}})
    until(service.records, every_s=0.01)
    service.kill()
    service.start()
    until(lambda: len(service.records()) >= len(expected))
    service.stop()
    assert service.records() == expected
