"""`edge sonar` and `edge demo` from end to end, with the shipped model."""

import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pyproj
import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from edge.cli import build_app
from edge.instruments import SAMPLES
from edge.sources.recordings import read_pings
from edge_export.sonar.xtf_writer import write_xtf

SAMPLE = SAMPLES / "sonar.xtf"


def edge(*arguments):
    return CliRunner().invoke(build_app(), [str(argument) for argument in arguments], catch_exceptions=False)


def contacts(result):
    return [contact for line in result.stdout.splitlines() for contact in json.loads(line)["findings"]]


@pytest.fixture(scope="module")
def found():
    result = edge("sonar", SAMPLE, "--json")
    assert result.exit_code == 0 and contacts(result)
    return contacts(result)


def test_the_demo_lists_and_writes_every_contact(tmp_path, found):
    result = edge("demo", "sonar", "--out", tmp_path)
    assert result.exit_code == 0
    rows = result.stdout.splitlines()[1:-3]
    assert [row.split()[4] for row in rows] == [f"{contact['lat']:.6f}" for contact in found]
    with (tmp_path / "findings.csv").open(encoding="utf-8-sig") as table:
        assert [float(row["lon"]) for row in csv.DictReader(table)] == [contact["lon"] for contact in found]
    assert len(list(tmp_path.glob("snippets/sonar.*.png"))) == len(found)
    pings = list(read_pings(SAMPLE))
    pages = [cv2.imread(str(page)) for page in tmp_path.glob("sonar.waterfall*.jpg")]
    assert sum(map(len, pages)) == len(pings)


def test_a_folder_with_a_picture_a_namesake_and_a_broken_file(tmp_path):
    folder = tmp_path / "测线"
    folder.mkdir()
    shutil.copy(SAMPLE, folder / "line.XTF")
    (folder / "broken.xtf").write_bytes(b"{")
    rows = np.array([np.r_[ping.port[::-1], ping.starboard] for ping in read_pings(SAMPLE)][:300])
    cv2.imencode(".png", rows)[1].tofile(folder / "line.png")
    result = edge("sonar", folder, "--json", "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "broken.xtf" in result.stderr
    assert {Path(json.loads(line)["source"]).name for line in result.stdout.splitlines()} == {
        "line.XTF",
        "line.png",
    }
    assert (tmp_path / "out/line-2.overlay.jpg").exists()


def test_positions_in_metres_need_crs_and_one_line_says_so(tmp_path, found):
    crs = f"+proj=tmerc +lat_0={found[0]['lat']} +lon_0={found[0]['lon']} +x_0=5000 +y_0=5000 +ellps=WGS84"
    grid = pyproj.Proj(crs)
    pings = (
        replace(ping, grid_m=grid(ping.lon, ping.lat) if ping.lat else (0, 0)) for ping in read_pings(SAMPLE)
    )
    write_xtf(tmp_path / "grid.xtf", pings)
    without = edge("sonar", tmp_path / "grid.xtf", "--json")
    assert [contact["lat"] for contact in contacts(without)] == [None] * len(found)
    assert without.stderr.count("--crs") == 1
    placed = contacts(edge("sonar", tmp_path / "grid.xtf", "--json", "--crs", crs))
    assert [contact["lat"] for contact in placed] == pytest.approx(
        [contact["lat"] for contact in found], abs=1e-6
    )


def test_a_mounting_option_moves_the_contacts(found):
    moved = contacts(edge("sonar", SAMPLE, "--json", "--forward", "25", "--fix-error", "9"))[0]
    _, _, distance_m = pyproj.Geod(ellps="WGS84").inv(
        moved["lon"], moved["lat"], found[0]["lon"], found[0]["lat"]
    )
    assert distance_m == pytest.approx(25, abs=0.1)
    assert moved["position_error_m"] >= 9


@pytest.mark.parametrize("option", ["--crs", "--model", "--backend"])
def test_a_bad_setting_is_a_wrong_call(option):
    result = edge("sonar", SAMPLE, option, "nonsense")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "nonsense" in result.stderr
