"""Against a real RTSP server on loopback. Needs `mediamtx` and `ffmpeg`."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

from edge.instruments import SAMPLES
from rtsp_server import PASSWORD, mediamtx_settings


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(server, words):
    assert any(words in line for line in server.stdout), f"the server ended before it said {words!r}"


@pytest.fixture
def camera(tmp_path):
    """The port, and the process that plays the demo's video to it in a loop."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "server.yml").write_text(mediamtx_settings(port, "info"))
    with ExitStack() as running:
        server = running.enter_context(started("mediamtx", tmp_path / "server.yml", cwd=tmp_path))
        wait_for(server, "[RTSP]")
        play = ["-re", "-stream_loop", 30, "-i", SAMPLES / "impact.mp4", "-c", "copy"]
        to = ["-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{port}/cam"]
        player = running.enter_context(started("ffmpeg", "-nostdin", "-v", "error", *play, *to))
        wait_for(server, "is publishing")
        yield port, player


def edge_impact(address, out):
    return started(
        sys.executable, "-m", "edge", "impact", address, "--json", "--out", out, stderr=subprocess.PIPE
    )


def test_events_come_live_and_the_password_goes_nowhere(camera, tmp_path):
    port, player = camera
    with edge_impact(f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/cam", tmp_path / "out") as run:
        lines = []
        for line in run.stdout:
            lines.append(line)
            if json.loads(line)["findings"]:
                player.kill()
        errors = run.stderr.read()
        assert run.wait() == 1 and "stopped sending" in errors
    records = [json.loads(line) for line in lines]
    [first, *_] = [plume for record in records for plume in record["findings"]]
    assert first["time"].startswith(time.strftime("%Y", time.gmtime()))
    assert {record["source"] for record in records} == {f"rtsp://127.0.0.1:{port}/cam"}
    files = list((tmp_path / "out").iterdir())
    assert any(file.name.endswith(".clip.avi") for file in files)
    assert PASSWORD not in errors + "".join(lines) + "".join(f"{file}{file.read_bytes()}" for file in files)


@pytest.mark.parametrize("rest", ["-wrong@127.0.0.1:{}/cam", "@127.0.0.1:{}/no-such-stream"])
def test_a_refusal_does_not_quote_the_password(camera, tmp_path, rest):
    with edge_impact(f"rtsp://viewer:{PASSWORD}{rest.format(camera[0])}", tmp_path / "out") as run:
        printed, errors = run.communicate(timeout=60)
    assert run.returncode == 1 and "cannot be opened" in errors
    assert PASSWORD not in printed + errors and len(errors.splitlines()) == 1
