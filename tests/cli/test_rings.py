"""`edge rings`, `edge rings-sheet` and `edge calibrate` from end to end."""

import csv
import json
import re
from xml.etree import ElementTree

import cv2
import numpy as np
import pypdfium2
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from edge.cli import build_app
from edge.instruments import SAMPLES
from edge.instruments.rings.instrument import Rings
from edge.instruments.rings.panel import Panel
from edge.vision.calibration import Camera, StereoRig
from offline import assert_offline
from ring_scenes import LEFT, PANEL, RIG, stereo_pair

TURNS = [(0.5, 0, 0), (-0.5, 0.1, 0.3), (0.1, 0.4, -0.4), (0, -0.6, 1.5)]


def edge(*arguments):
    return CliRunner().invoke(build_app(), [str(argument) for argument in arguments], catch_exceptions=False)


def rows(path):
    with path.open(encoding="utf-8") as table:
        return list(csv.DictReader(table))


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    for index, turn in enumerate(TURNS):
        for side, picture in zip(("left", "right"), stereo_pair(turn, seed=index), strict=True):
            (folder / side).mkdir(exist_ok=True)
            cv2.imwrite(str(folder / side / f"{index}.png"), picture)
    RIG.write(folder / "rig.yml")
    lines = (f"{number};{x};{y};{z}".replace(".", ",") for number, (x, y, z) in PANEL.items())
    (folder / "panel.csv").write_text("Our panel\r\nID;X;Y;Z\r\n" + "\r\n".join(lines), "utf-8-sig")
    return folder


def test_the_demo_writes_an_overlay_and_the_points(tmp_path):
    result = edge("demo", "rings", "--out", tmp_path)
    assert result.exit_code == 0 and ": 16 targets" in result.stdout
    points = rows(tmp_path / "points.csv")
    assert list(points[0]) == ["image", "id", "x", "y"]
    truth = json.loads((SAMPLES / "rings.truth.json").read_text())["points"]
    assert_allclose([(float(row["x"]), float(row["y"])) for row in points], truth, atol=0.1)
    assert (tmp_path / "rings.overlay.jpg").exists()


def test_two_folders_give_a_record_a_pair_and_pooled_distances(rig, tmp_path):
    result = edge(
        "rings", rig / "left", rig / "right", "--stereo", rig / "rig.yml", "--json", "--out", tmp_path
    )
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record["source_right"] for record in records] == [str(rig / f"right/{i}.png") for i in range(4)]
    assert [record["pooled"] is None for record in records] == [True, True, True, False]
    first = rows(tmp_path / "distances.csv")[0]
    assert (first["id_1"], first["id_2"], first["count"]) == ("1", "2", "4")
    assert float(first["distance"]) == records[-1]["pooled"][0]["distance"] == pytest.approx(50, abs=0.02)
    assert len(rows(tmp_path / "points.csv")) == 2 * sum(len(record["findings"]) for record in records)


def test_a_swapped_pair_fails_and_the_next_is_still_measured(rig):
    left, right = rig / "left/0.png", rig / "right/0.png"
    result = edge("rings", right, left, left, right, "--stereo", rig / "rig.yml", "--between", "1,5")
    assert result.exit_code == 1 and "swapped" in result.stderr
    assert float(re.search(r"1 to 5 +([\d.]+)", result.stdout)[1]) == pytest.approx(200, abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--stereo", "rig.yml"], "LEFT RIGHT"),
        (["--radii", "2"], "two radii"),
        (["--family", "x"], "no family"),
    ],
)
def test_a_wrong_call_is_explained(rig, monkeypatch, options, cause):
    monkeypatch.chdir(rig)
    result = edge("rings", "left/0.png", *options)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_rig_is_calibrated(rig, tmp_path):
    arguments = rig / "left", rig / "right", "--stereo", "--panel", rig / "panel.csv", "--units", "mm"
    assert edge("calibrate", *arguments, "--out", tmp_path / "rig.json").exit_code == 0
    made = StereoRig.read(tmp_path / "rig.json")
    assert_allclose(made.left.matrix, LEFT.matrix, atol=1)
    assert_allclose(made.translation, RIG.translation, atol=0.5)
    assert (made.units, made.right.size) == ("mm", (640, 480))
    again = edge("calibrate", *arguments, "--out", tmp_path / "rig.json")
    assert again.exit_code == 2 and "there already" in again.stderr


def test_calibrating_opens_no_connection(rig, tmp_path):
    assert_offline(["calibrate", rig / "left", "--panel", rig / "panel.csv", "--out", tmp_path / "c.yml"])


def test_a_camera_is_calibrated_in_spite_of_one_wrong_coordinate(rig, tmp_path):
    (tmp_path / "panel.json").write_text(json.dumps(PANEL | {7: (53, 50, 0)}))
    result = edge("calibrate", rig / "left", "--panel", tmp_path / "panel.json", "--out", tmp_path / "c.yml")
    assert "4 outliers" in result.stdout
    assert_allclose(Camera.read(tmp_path / "c.yml").matrix, LEFT.matrix, atol=1)


@pytest.mark.parametrize(("photos", "cause"), [("01", "3 photos"), ("000", "do not fix the focal length")])
def test_photos_that_cannot_calibrate_are_refused(rig, tmp_path, photos, cause):
    paths = [rig / f"left/{index}.png" for index in photos]
    result = edge("calibrate", *paths, "--panel", rig / "panel.csv", "--out", tmp_path / "c.yml")
    assert result.exit_code == 1 and cause in result.stderr and not (tmp_path / "c.yml").exists()


@pytest.mark.parametrize("options", [["--family", "schneider14"], ["--family", "metashape16", "--invert"]])
def test_a_printed_sheet_reads_back_at_true_size(tmp_path, options):
    assert edge("rings-sheet", "--out", tmp_path / "s.pdf", "--ids", "1-40,99", *options).exit_code == 0
    pages = [
        page.render(scale=4 * 25.4 / 72, grayscale=True).to_numpy()
        for page in pypdfium2.PdfDocument(tmp_path / "s.pdf")
    ]
    records = [Rings(options[1]).measure(page) for page in pages]
    assert [found.id for record in records for found in record.findings] == [*range(1, 41), 99]
    panel = Panel.read(tmp_path / "s.panel.json")
    mm_a_pixel = np.divide((210, 297), pages[0].shape[1::-1])
    for found in records[0].findings:
        assert_allclose(np.add((found.x, found.y), 0.5) * mm_a_pixel, panel.points[found.id][:2], atol=0.02)
        assert found.ellipse_major_px == pytest.approx(16, abs=0.1)


def test_an_svg_is_in_millimetres_and_never_replaces_a_file(tmp_path):
    arguments = "rings-sheet", "--out", tmp_path / "s.svg", "--ids", "2", "--dot", "1in", "--paper", "letter"
    assert edge(*arguments).exit_code == 0
    svg = ElementTree.parse(tmp_path / "s.svg").getroot()
    assert (svg.get("width"), svg.get("viewBox")) == ("215.9mm", "0 0 215.9 279.4")
    dot, *arcs, _bar = (np.float64(re.findall(r"[\d.]+", path.get("d"))) for path in svg.findall("{*}path"))
    assert np.ptp(dot[::2]) == pytest.approx(25.4) and len(arcs) == 2
    assert edge(*arguments).exit_code == 2


def test_a_sheets_measured_bar_scales_its_coordinates(tmp_path):
    edge("rings-sheet", "--out", tmp_path / "s.pdf")
    drawn, printed = (Panel.read(tmp_path / "s.panel.json", bar=bar).points for bar in (None, "99mm"))
    assert_allclose(printed[9], np.multiply(drawn[9], 0.99))
