import cv2
import numpy as np
import pytest

from edge.errors import InputError
from edge.instruments.camera import CameraInstrument
from edge.records import Finding, Frame

RNG = np.random.default_rng(0)
SHARP = cv2.resize(RNG.integers(30, 220, (6, 8), dtype=np.uint8), (320, 240), interpolation=cv2.INTER_NEAREST)


class Brightness(CameraInstrument):
    name = "brightness"

    def _measure(self, frame, record):
        record.findings.append(Finding(x=0, y=0, box=(0, 0, 0, 0), score=float(frame.image.max()), label=""))


@pytest.mark.parametrize(
    ("image", "status", "word"),
    [
        (SHARP, "ok", None),
        (SHARP * 0, "unusable", "blank"),
        (SHARP // 16, "degraded", "dark"),
        (cv2.add(SHARP, 190), "degraded", "saturated"),
        (cv2.GaussianBlur(SHARP, (0, 0), 8), "degraded", "blurred"),
    ],
)
def test_being_blind_is_not_seeing_nothing(image, status, word):
    record = Brightness("m").measure(image)
    assert record.status == status
    assert [word in warning for warning in record.warnings] == ([True] if word else [])


def test_a_frozen_picture_and_dropped_frames_degrade_their_records():
    frames = [*[SHARP] * 12, Frame(image=SHARP[::-1], index=15, dropped=3)]
    records = list(Brightness("m").run(frames))
    assert [record.status for record in records] == ["ok"] * 10 + ["degraded"] * 3
    assert "frozen" in records[11].warnings[0]
    assert (records[12].frame, records[12].warnings) == (15, ["dropped frames: 3 just before this one"])


def test_a_sequence_keeps_its_depth_when_the_picture_darkens():
    bright, dim = SHARP.astype(np.uint16) * 16, SHARP.astype(np.uint16) * 2
    peaks = [record.findings[0].score for record in Brightness("m").run([bright, dim])]
    assert peaks == [SHARP.max(), SHARP.max() // 8]


def test_pushing_equals_running_and_a_bad_frame_is_an_input_error():
    instrument, frames = Brightness("m"), [SHARP, SHARP[::-1], SHARP[:100]]
    pushed = [record for frame in frames for record in instrument.push(frame)] + instrument.flush()
    assert pushed == list(instrument.run(frames))
    assert "size" in pushed[2].warnings[0]
    with pytest.raises(InputError, match="NumPy array"):
        instrument.push("a.png")
