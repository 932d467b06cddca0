"""What is the same for every instrument, tried on sonar."""

import json
import shutil
import signal
import subprocess
import sys
from copy import deepcopy

import pytest

from edge import Sonar
from edge.engine.model_folder import ModelFolder
from edge_export import publishing
from edge_export.evaluation import Evaluation
from edge_export.sets import read_set
from edge_export.sonar.task import SonarTask

QUICK_EDGE = """
from edge.cli import main
from edge_export import task, training
training._SAVE_EVERY_S, task.Task.calibration_crops = 0.5, 16
main()
"""


@pytest.fixture
def train(simulated, tmp_path):
    """A command that learns the user's own class name."""
    data = shutil.copytree(simulated("sonar"), tmp_path / "data")
    (data / "classes.txt").write_text("沉船\n", "utf-8")
    (tmp_path / "quick.py").write_text(QUICK_EDGE)
    return ["train", "sonar", "--data", data, "--out", tmp_path / "model", "--max-loss", "100"]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(ModelFolder.open("sonar").path, tmp_path / "model")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_killed_run_goes_on(edge, train, tmp_path):
    command = [sys.executable, tmp_path / "quick.py", *train, "--minutes", "60"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        steps = int(next(line for line in run.stderr if " step " in line).split("step ")[1].split(",")[0])
        run.send_signal(signal.SIGKILL)
    assert not (tmp_path / "model").exists()
    assert "add --resume" in edge(*train, status=2).stderr
    assert "ap50" in edge(*train, "--resume", "--minutes", 0.001).stdout
    assert ModelFolder.open("sonar", tmp_path / "model").card.training["steps"] >= steps
    pictures = (example.picture() for example in read_set(tmp_path / "data"))
    assert {f.label for p in pictures for f in Sonar(tmp_path / "model").measure(p).findings} == {"沉船"}

    before = contents(tmp_path / "model")
    assert "exists" in edge(*train, status=2).stderr
    assert contents(tmp_path / "model") == before


def test_two_processes_train_one_model(train, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    run = subprocess.run([*torchrun, tmp_path / "quick.py", *train, "--minutes", "0.02"], capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    assert json.loads((tmp_path / "model/card.json").read_text())["training"]["processes"] == 2
    assert run.stdout.count(b"before") == 1


def test_faulty_labels_stop_a_run_before_it_starts(edge, train, tmp_path):
    next((tmp_path / "data/labels").iterdir()).write_text("0 0.5 0.5\n")
    assert ".txt, line 1" in edge(*train, status=1).stderr
    assert not list(tmp_path.glob("model*"))


@pytest.mark.parametrize("tuned_score", [0.895, 0.8])
def test_a_loss_in_int8_is_mended_or_refused(edge, simulated, copy, monkeypatch, tuned_score):
    scores = iter([0.9, *[0.85] * 3, *[tuned_score] * 3])
    monkeypatch.setattr(SonarTask, "evaluate", lambda *_: Evaluation({"ap50": next(scores)}))
    before, is_mended = contents(copy), tuned_score > 0.89
    said = edge(
        "export", copy, "--data", simulated("sonar"), "--minutes", 0.005, status=0 if is_mended else 1
    )
    assert [path.name for path in copy.parent.iterdir()] == ["model"]
    if is_mended:
        assert ModelFolder.open("sonar", copy).card.export["quantisation_aware"]
        assert contents(copy)["weights.safetensors"] != before["weights.safetensors"]
    else:
        assert "by 10.0 points" in said.stderr
        assert contents(copy) == before


def test_a_graph_that_is_not_the_networks_is_refused(edge, simulated, copy, monkeypatch):
    write_float = publishing.quantise.write_float

    def write_another(model, *rest):
        another = deepcopy(model)
        another.head.geometry[1].bias.data += 0.1
        write_float(another, *rest)

    monkeypatch.setattr(publishing.quantise, "write_float", write_another)
    assert "output 3 of float.onnx" in edge("export", copy, "--data", simulated("sonar"), status=1).stderr


def test_wrong_calls_are_named(edge, train, tmp_path):
    assert "not an instrument" in edge("eval", "sets", "--data", tmp_path, status=2).stderr
    assert "not a folder" in edge("eval", "sonar", "--data", tmp_path / "none", status=1).stderr
    assert "not empty" in edge("simulate", "sonar", "--out", tmp_path, status=2).stderr
    assert "cannot be used" in edge(*train, "--device", "abacus", status=2).stderr
    assert "no unfinished run" in edge(*train, "--resume", status=2).stderr
    assert "needs --out" in edge("sonar", "a.png", "--labels", "yolo", status=2).stderr
