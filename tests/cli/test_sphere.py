"""`edge sphere` from end to end, with the shipped model."""

import csv
import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from edge import Sphere
from edge.cli import build_app
from edge.instruments import SAMPLES
from edge.vision.calibration import Camera

SAMPLE = SAMPLES / "sphere.jpg"


def edge(*arguments):
    return CliRunner().invoke(build_app(), [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def calibration(tmp_path):
    path = tmp_path / "camera.yaml"
    Camera(np.array([[2000, 0, 320.0], [0, 2000, 240], [0, 0, 1]]), np.zeros(5), (640, 480)).write(path)
    return path


def test_the_demo_shows_both_labels():
    result = edge("demo", "sphere")
    assert result.exit_code == 0 and " smr " in result.stdout and " ball " in result.stdout


def test_the_command_and_python_agree(tmp_path, calibration):
    out = tmp_path / "out"
    result = edge("sphere", SAMPLE, "--json", "--camera", calibration, "--diameter", "38,1 mm", "--out", out)
    (record,) = Sphere(camera=calibration, diameter="38.1mm").run(SAMPLE)
    assert json.loads(result.stdout) == record.to_dict()
    with (out / "findings.csv").open(encoding="utf-8-sig") as table:
        ranges = [float(row["range_m"]) for row in csv.DictReader(table)]
    assert ranges and ranges == [found.range_m for found in record.findings]
    assert (out / "sphere.overlay.jpg").exists()


def test_a_sequence_has_track_numbers(tmp_path):
    for index in range(3):
        cv2.imwrite(str(tmp_path / f"{index}.png"), np.roll(cv2.imread(str(SAMPLE)), 4 * index, axis=1))
    lines = edge("sphere", tmp_path, "--sequence", "--json").stdout.splitlines()
    first, _, last = (
        {found["track_id"]: found["x"] for found in json.loads(line)["findings"]} for line in lines
    )
    assert first and last == pytest.approx({number: x + 8 for number, x in first.items()}, abs=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--diameter", "38.1mm"], "only with the camera's calibration"),
        (["--camera", "CAMERA", "--diameter", "38.1"], "with its unit"),
        (["--camera", "missing.yaml"], "missing.yaml"),
        (["--min-score", "0"], "least score"),
    ],
)
def test_a_wrong_call_names_its_cause(calibration, options, cause):
    result = edge("sphere", SAMPLE, *(calibration if option == "CAMERA" else option for option in options))
    assert result.exit_code == 2 and cause in result.stderr


def test_a_picture_of_another_size_fails_alone(tmp_path, calibration):
    cv2.imwrite(str(tmp_path / "small.png"), cv2.imread(str(SAMPLE))[:300])
    result = edge("sphere", tmp_path / "small.png", SAMPLE, "--json", "--camera", calibration)
    assert result.exit_code == 1 and "small.png: the picture is 640x300" in result.stderr
    assert len(result.stdout.splitlines()) == 1
