"""Runs the `edge` commands and the Python that the README and the manual show, on simulated files."""

import re
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from edge.cli import build_app
from edge.engine.model_folder import INT8_ONNX, ModelFolder
from edge.instruments import sample_of
from edge.instruments.rings.panel import Panel
from edge_export.plate.scenes import simulate
from ring_scenes import LEFT, stereo_pair
from sonar_files import usual_jsf_ping

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?ms)^```(sh|python|toml)\n(.*?)^```")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if any(
        kind == "python" or re.search(r"(?m)^edge ", code) for kind, code in BLOCK.findall(page.read_text())
    )
]
# These need a camera, a cluster or a running service, and have their own suites. Here they are only parsed.
NEEDS_A_PEER = re.compile(r"rtsp://|--cluster|^edge (replay|journal|serve(?! --check))")
BRIEFLY = ["--minutes", "0.01", "--max-loss", "100"]


def edge(*arguments):
    result = CliRunner().invoke(build_app(), list(arguments), catch_exceptions=False)
    assert result.exit_code == 0, f"edge {shlex.join(arguments)}\n{result.output}"


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """A folder with each file that the snippets name."""
    folder = tmp_path_factory.mktemp("stock")

    def place(name):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return str(folder / name)

    copies = {
        "sonar": ["line7.xtf", "grid.xtf", "campaign/line1.xtf"],
        "impact": ["shot.mp4", "shot3.mp4"],
        "plate": ["photos/1.jpg", "more-photos/1.jpg"],
        "rings": ["photo.jpg", "waterfall.png"],
    }
    for instrument, names in copies.items():
        for name in names:
            shutil.copy(sample_of(instrument), place(name))
    Path(place("more-photos/1.txt")).write_text("0 0.5 0.5 0.02 0.02\n")
    for name in "line7.jsf", "line8.jsf":
        Path(place(name)).write_bytes(b"".join(usual_jsf_ping(number) for number in range(40)))
    shutil.copy(ModelFolder.open("sonar").file(INT8_ONNX), place("any.onnx"))

    shot = simulate(np.random.default_rng(0), (1560, 1040), holes=20, largest_px=60)
    for name, photo in (
        ("after", shot.after),
        ("shot7/a", shot.after),
        ("before", shot.before),
        ("shot6/a", shot.before),
    ):
        cv2.imwrite(place(f"{name}.jpg"), photo)
    shot.camera.write(folder / "lens.yml")

    video = cv2.VideoWriter(place("bay3.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, LEFT.size)
    for _ in range(3):
        video.write(cv2.imread(str(sample_of("sphere"))))
    video.release()
    LEFT.write(folder / "tracker.yml")

    edge("rings-sheet", "--out", place("printed/sheet.pdf"), "--dot", "8mm", "--paper", "a4")
    printed = Panel.read(folder / "printed/sheet.panel.json").points
    middle = np.mean([*printed.values()], axis=0)
    panel = [(number, point - middle + (100, 75, 0)) for number, point in printed.items()]
    for index, turn in enumerate([(0.5, 0, 0), (-0.5, 0.1, 0.3), (0.1, 0.4, -0.4), (0, -0.6, 1.5)]):
        for side, photo in zip(("left", "right"), stereo_pair(turn, panel, index), strict=True):
            for name in f"{side}/{index}.png", f"{side}.png":
                cv2.imwrite(place(name), photo)
    return folder


def run_command(line):
    _, name, *arguments = shlex.split(line.removesuffix("&"), comments=True)
    if NEEDS_A_PEER.search(line):
        command = typer.main.get_command(build_app()).commands[name]
        command.make_context(name, [argument for argument in arguments if argument != "&"])
    else:
        edge(name, *arguments, *(BRIEFLY if name == "train" else ()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_works_as_typed(page, stock, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(stock, tmp_path / "work"))
    text = page.read_text()
    if re.search(r"(?m)^edge .*\.\./shared/data", text):
        (tmp_path / "shared").symlink_to(request.getfixturevalue("shared_data").parent)
    picture = {"plate": "after.jpg", "sphere": sample_of("sphere")}.get(page.stem, "photo.jpg")
    names = {
        "image": cv2.imread(str(picture)),
        "pairs": [("left.png", "right.png")],
        "your_detector": lambda enlarged: np.array([[10.0, 20.0]]),
        "x": np.zeros((1, 64, 64, 1), np.uint8),
    }
    for kind, code in BLOCK.findall(text):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        elif kind == "toml":
            Path(code.split()[1]).write_text(code)  # Its first line is a comment with its name.
        else:
            for line in re.findall(r"(?m)^edge .*", code):
                run_command(line)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.stem
)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
