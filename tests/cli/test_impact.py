"""`edge impact` from end to end, with the shipped model."""

import csv
import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from edge.cli import build_app
from edge.instruments import SAMPLES
from edge_export.impact import sample
from edge_export.impact.films import Burst, Film, drawn_view
from edge_export.sets import read_set


def edge(*arguments):
    return CliRunner().invoke(build_app(), [str(argument) for argument in arguments], catch_exceptions=False)


def test_the_demo_writes_each_event_with_its_mask_overlay_and_clip(tmp_path):
    result = edge("demo", "impact", "--out", tmp_path)
    assert result.exit_code == 0 and "2 plumes" in result.stdout
    rows = list(csv.DictReader((tmp_path / "findings.csv").read_text("utf-8-sig").splitlines()))
    points = json.loads((SAMPLES / "impact.truth.json").read_text())["points"]
    for row, burst, point in zip(rows, sample.film().bursts, points, strict=True):
        assert (int(row["frame"]), float(row["elapsed_s"])) == (burst.frame, burst.frame / sample.FPS)
        assert (float(row["x"]), float(row["y"])) == pytest.approx(point, abs=3)
        mask = cv2.imread(str(tmp_path / f"impact.{burst.frame}.mask.png"), cv2.IMREAD_UNCHANGED)
        assert mask.shape == sample.SIZE[::-1] and np.count_nonzero(mask > 127) == int(row["area_px"])
        assert (tmp_path / f"impact.{burst.frame}.overlay.jpg").exists()
        clip = cv2.VideoCapture(str(tmp_path / f"impact.{burst.frame}.clip.avi"))
        assert clip.get(cv2.CAP_PROP_FRAME_COUNT) == 14


def test_every_frame_has_a_record_on_the_capture_clock_and_polygons_exclude():
    clock = "--capture-fps", 1000, "--start-time", "2026-05-04T15:20:07+02:00"
    result = edge("impact", SAMPLES / "impact.mp4", "--json", *clock, "--exclude", "0,0 320,0 320,360 0,360")
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record["frame"] for record in records] == list(range(50))
    assert [record["time"] for record in records if record["findings"]] == ["2026-05-04T13:20:07.034000Z"]


def test_stills_get_masks_and_labels_and_a_bad_one_stops_no_other(tmp_path):
    view = drawn_view(np.random.default_rng(3), (640, 360))
    (tmp_path / "in").mkdir()
    for name, image in zip(
        ("clear", "flash"), Film(view, 2, [Burst(1, (300, 280), 60, seed=3)]), strict=True
    ):
        cv2.imwrite(str(tmp_path / f"in/{name}.png"), image)
    (tmp_path / "in/cut.jpg").write_bytes(b"\xff\xd8\xff")
    result = edge("impact", tmp_path / "in", "--out", tmp_path / "out", "--labels", "coco")
    assert result.exit_code == 1 and "cut.jpg" in result.stderr
    masks = [cv2.imread(str(tmp_path / f"out/{name}.mask.png"), 0) > 127 for name in ("clear", "flash")]
    clear, flash = read_set(tmp_path / "out/labelled")
    assert not masks[0].any() and not clear.shapes and set(flash.labels) == {"flame"}
    assert (masks[1] != (flash.mask() > 0)).sum() < 0.1 * masks[1].sum()


def test_a_faulty_polygon_is_a_wrong_call():
    result = edge("impact", SAMPLES / "impact.mp4", "--include", "0,0 10,10")
    assert result.exit_code == 2 and "three or more corners" in result.stderr
