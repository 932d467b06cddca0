"""The installer, on a bundle whose `edge` is a few lines. `make hil` and `make vm-test` use the real one."""

import hashlib
import importlib.util
import json
import platform
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"
CLI = """
import pathlib, sys
def main():
    sys.exit((pathlib.Path(__file__).parent / "models/sonar/int8.onnx").read_text() == "blind")
"""


def write_sums(bundle):
    files = [path for path in bundle.rglob("*") if path.is_file() and path.name != "SHA256SUMS"]
    lines = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(bundle)}\n" for path in files
    ]
    (bundle / "SHA256SUMS").write_text("".join(lines))


class Installer:
    def __init__(self, folder, monkeypatch):
        self.bundle, self.home, self._monkeypatch = folder / "bundle", folder / "home", monkeypatch
        spec = importlib.util.spec_from_file_location("install", DEPLOY / "install.py")
        self._module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._module)
        self._module.BUNDLE = self.bundle
        monkeypatch.setattr("os.sync", lambda: None)

    def pack(self, graph, machine=None):
        shutil.copytree(DEPLOY, self.bundle, dirs_exist_ok=True)
        self.wheel = (
            self.bundle
            / f"edgegauge-1.0-cp3{sys.version_info.minor}-x-linux_{machine or platform.machine()}.whl"
        )
        with zipfile.ZipFile(self.wheel, "w") as wheel:
            for name, text in {"__init__.py": "", "cli.py": CLI, "models/sonar/int8.onnx": graph}.items():
                wheel.writestr(f"edge/{name}", text)
        write_sums(self.bundle)
        return self

    def run(self, *arguments, emulator=("--emulator", sys.executable)):
        self._monkeypatch.setattr(
            "sys.argv", [*map(str, ["install.py", "--prefix", self.home, *emulator, *arguments])]
        )
        self._module.main()

    @property
    def graph(self):
        return (self.home / "current/site/edge/models/sonar/int8.onnx").read_text()

    @property
    def releases(self):
        return sorted(path.name for path in (self.home / "releases").iterdir())


@pytest.fixture
def installer(tmp_path, monkeypatch):
    installer = Installer(tmp_path, monkeypatch)
    installer.pack("first").run()
    return installer


def model(folder, graph, listed=None):
    folder.mkdir(exist_ok=True)
    (folder / "int8.onnx").write_text(graph)
    sums = {"int8.onnx": hashlib.sha256((listed or graph).encode()).hexdigest()}
    (folder / "card.json").write_text(json.dumps({"instrument": "sonar", "sha256": sums}))
    return folder


def test_code_and_models_are_updated_and_rolled_back(installer, tmp_path):
    with pytest.raises(SystemExit, match="no earlier release"):
        installer.run("--rollback")
    installer.pack("second").run()
    installer.run("--model", model(tmp_path / "model", "tuned"))
    assert (installer.graph, installer.releases) == ("tuned", ["2-1.0", "3-1.0"])
    installer.run("--rollback")
    assert installer.graph == "second"


def test_nothing_is_switched_unless_all_is_well(installer, tmp_path):
    with pytest.raises(SystemExit, match="failed its self-test"):
        installer.pack("blind").run()
    with pytest.raises(SystemExit, match="failed its self-test"):
        installer.run("--model", model(tmp_path / "model", "blind"))
    with pytest.raises(SystemExit, match=r"int8\.onnx is damaged"):
        installer.run("--model", model(tmp_path / "model", "tun", listed="tuned"))
    installer.pack("second").wheel.write_bytes(b"cut")
    with pytest.raises(SystemExit, match="whl is damaged"):
        installer.run()
    installer.wheel.unlink()
    with pytest.raises(SystemExit, match="this bundle"):
        installer.pack("second", "riscv64").run(emulator=())
    assert (installer.graph, installer.releases) == ("first", ["1-1.0"])
