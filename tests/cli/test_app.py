import subprocess
import sys
from importlib.metadata import EntryPoint, version

import pytest
from typer.testing import CliRunner

import edge.cli


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "edge", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "sonar" in result.stdout and "demo" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "cv2", "pyproj", "onnxruntime", "torch"}


@pytest.mark.parametrize(
    "arguments", [["sonar"], ["radar"], ["demo", "radar"], ["sonar", "a.xtf", "--threads", "0"]]
)
def test_wrong_calls(arguments):
    result = CliRunner().invoke(edge.cli.build_app(), arguments)
    assert (result.exit_code, result.stdout) == (2, "")


def test_other_packages_add_commands(monkeypatch):
    entry = EntryPoint("scripted", "scripted_job:command", "edgegauge.commands")
    monkeypatch.setattr(
        "importlib.metadata.entry_points", lambda group: [entry] if group == entry.group else []
    )
    result = CliRunner().invoke(edge.cli.build_app(), ["scripted", "gone.txt"])
    assert "gone.txt: No such file" in result.stderr


def test_the_version_and_whole_lines_of_help():
    assert (
        CliRunner().invoke(edge.cli.build_app(), ["--version"]).stdout
        == f"EdgeGauge {version('edgegauge')}\n"
    )
    assert (
        "...\n" not in CliRunner().invoke(edge.cli.build_app(), ["--help"]).stdout.partition("Commands:")[2]
    )
