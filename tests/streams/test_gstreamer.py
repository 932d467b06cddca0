"""The documented pipelines, with `videotestsrc` for a camera. Needs `gst-launch-1.0`."""

import json
import subprocess
import sys

import numpy as np
import pytest

from edge.sources.frames import Reading, find_sources


def pipeline(caps, *options):
    frames = f"videotestsrc {' '.join(options)} ! {caps},width=320,height=240,framerate=100/1"
    return ["sh", "-c", f"gst-launch-1.0 -q {frames} ! fdsink fd=3 3>&1 1>&2"]


@pytest.mark.parametrize(
    ("caps", "layout", "red"),
    [
        ("video/x-raw,format=BGR", "bgr", (0, 0, 255)),
        ("video/x-raw,format=BGRx", "bgrx", (0, 0, 255)),
        ("video/x-raw,format=RGB", "rgb", (0, 0, 255)),
        ("video/x-raw,format=GRAY8", "gray", 81),
        ("video/x-raw,format=GRAY16_LE", "gray16", 81 * 256),
        *(
            (f"video/x-bayer,format={order}", order, (0, 0, 255))
            for order in ("rggb", "bggr", "grbg", "gbrg")
        ),
    ],
)
def test_red_arrives_as_red(caps, layout, red):
    with subprocess.Popen(pipeline(caps, "num-buffers=3", "pattern=red"), stdout=subprocess.PIPE) as camera:
        [source] = find_sources([f"/dev/fd/{camera.stdout.fileno()}"], Reading(raw=f"320x240:{layout}"))
        frames = list(source.frames())
    assert len(frames) == 3
    np.testing.assert_allclose(frames[-1].image[100, 100], red, rtol=0.07, atol=2)


def test_a_live_pipe_accounts_for_every_frame():
    command = [sys.executable, "-m", "edge", "impact", "-", "--raw", "320x240:bgr", "--live", "--json"]
    frames = pipeline("video/x-raw,format=BGR", "num-buffers=150", "is-live=true", "pattern=ball")
    with subprocess.Popen(frames, stdout=subprocess.PIPE) as camera:
        run = subprocess.run(command, stdin=camera.stdout, capture_output=True, text=True, check=True)
    records = [json.loads(line) for line in run.stdout.splitlines()]
    warnings = [warning.split() for record in records for warning in record["warnings"]]
    assert len(records) + sum(int(words[2]) for words in warnings if words[0] == "dropped") == 150
    assert all(record["time"] for record in records)
