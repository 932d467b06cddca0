"""Whole training runs. `make test-training` runs them, since they take minutes."""

import pytest
from typer.testing import CliRunner

from edge.cli import build_app
from edge_export.task import Task, task_for


@pytest.fixture
def edge(monkeypatch):
    """Runs a command in this process, with few crops to calibrate on."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    for kind in (Task, *Task.__subclasses__()):
        monkeypatch.setattr(kind, "calibration_crops", 16)
    return run


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Gives a small set for an instrument."""

    def folder_for(instrument):
        folder = tmp_path_factory.getbasetemp() / f"{instrument} set"
        if not folder.exists():
            folder.mkdir()
            task_for(instrument).simulate(folder, max(task_for(instrument).check_pictures // 25, 2), 1)
        return folder

    return folder_for
