import csv
import json
import re

import cv2
import pytest
from typer.testing import CliRunner

from edge.cli import build_app
from edge_export.plate.sample import sample_shot


def edge(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)))


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, shot = tmp_path_factory.mktemp("plates"), sample_shot()
    for name, image in {
        "after/21.jpg": shot.after,
        "before/21.JPG": shot.before,
        "after/=22.jpg": shot.before,
        "before/=22.jpg": shot.before,
        "after/23.jpg": shot.after[:64],
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(folder / name), image)
    return folder


def test_a_folder_gives_totals_tables_and_pictures(photos, tmp_path, monkeypatch):
    monkeypatch.chdir(photos / "after")
    result = edge(
        "plate", ".", "--before", photos / "before", "--size", "2x3.5m", "--out", tmp_path, "--json"
    )
    assert result.exit_code == 1 and "23.jpg" in result.stderr and "one earlier photo" in result.stderr
    records = [json.loads(line) for line in result.stdout.splitlines()]
    shot, unchanged = table(tmp_path / "totals.csv")
    assert (shot["source"], unchanged["source"], unchanged["new_holes"]) == ("21.jpg", "'=22.jpg", "0")
    assert (int(shot["holes"]), int(shot["new_holes"])) == pytest.approx((20, 16), abs=3)
    rows = table(tmp_path / "findings.csv")
    marks = [mark for record in records for mark in record["findings"]]
    assert [float(row["x_mm"]) for row in rows] == [mark["x_mm"] for mark in marks]
    assert sum(int(n) for row in table(tmp_path / "21.grid.csv") for n in list(row.values())[1:]) == int(
        shot["new_holes"]
    )
    for ending in ("overlay.jpg", "marks-1.jpg", "density.png", "sizes.png"):
        assert cv2.imread(str(tmp_path / f"21.{ending}")).std() > 10


def test_the_demo_gives_the_totals(tmp_path):
    result = edge("demo", "plate", "--out", tmp_path)
    assert result.exit_code == 0
    assert int(re.search(r"plate.jpg: (\d+) holes \(", result.stdout)[1]) == pytest.approx(20, abs=3)


def test_a_raw_file_is_refused_by_name(photos, tmp_path):
    (tmp_path / "IMG_1.CR2").write_bytes((photos / "after/21.jpg").read_bytes())
    for call in ([tmp_path / "IMG_1.CR2"], [photos / "after/21.jpg", "--before", tmp_path / "IMG_1.CR2"]):
        result = edge("plate", *call)
        assert result.exit_code and not result.stdout
        assert "IMG_1.CR2" in result.stderr and "RAW" in result.stderr
