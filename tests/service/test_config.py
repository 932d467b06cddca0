import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from edge.cli import build_app
from edge.service.config import read_config

EXAMPLES = Path(__file__).parents[2] / "deploy" / "examples"
SONAR = '[sources.a]\ninstrument = "sonar"\nstream = "tcp://127.0.0.1:1901"\n'
SPHERE = '[sources.b]\ninstrument = "sphere"\ncamera = "rtsp://me:s3cret@127.0.0.1/a"\n'


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text):
        (tmp_path / "edge.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return CliRunner().invoke(build_app(), ["serve", "--check", "edge.toml"])

    return run


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name = 'a/b'\n" + SONAR, "name: it is empty, or holds a character"),
        ("thraeds = 2\n" + SONAR, "thraeds: unknown key; did you mean threads?"),
        (SONAR + "[journal]\nquota = 50", "journal.quota: unknown key; did you mean quota_mb?"),
        (SONAR + "[journal]\nquota_mb = 1", "journal.quota_mb: expected int >= 10"),
        (SONAR + "Nmea = 'x'", "sources.a.Nmea: unknown key; did you mean nmea?"),
        (SONAR + "nmea = 'COM3'", "sources.a.nmea: it must be like udp://"),
        (SONAR + "folder = 'in'", "sources.a.folder: sonar takes exactly one of"),
        (SONAR + "settings.yaw = 1", "sources.a.settings.yaw: unknown key; did you mean yaw_deg?"),
        (SONAR + "settings.yaw_deg = '1'", "sources.a.settings.yaw_deg: expected float, got str"),
        (SONAR + "settings = {layback_m = 3, yaw_deg = 400}", "sources.a.settings.yaw_deg: yaw_deg must be"),
        (SONAR + "settings.frequency_khz = 0", "sources.a.settings.frequency_khz: expected float > 0"),
        (SONAR + "settings.model = 'nowhere'", "sources.a.settings.model: nowhere is not a model folder"),
        (SONAR + "[status]\naddress = '0.0.0.0:8750'", "status.token: an address that other computers"),
        (SONAR + "[mqtt]\nport = 1883", "mqtt.host: it is missing"),
        (SONAR + "[mqtt]\nhost = '127.0.0.1'\nca_file = 'ca.pem'", "mqtt.ca_file: "),
        (SONAR + "[tll]\nto = '127.0.0.1'", "tll.to: it must be like"),
        (
            SONAR.replace('"sonar"', '"sonnar"'),
            "sources.a.instrument: unknown instrument; did you mean sonar?",
        ),
        (SONAR.replace(":1901", ""), "sources.a.stream: it must be like tcp://"),
        (SONAR.replace("sources.a", 'sources."../a"'), "a name may hold only"),
        (SONAR.replace("sources", "source"), "source: unknown key; did you mean sources?"),
        (SPHERE + "nmea = '/dev/ttyS0'", "sources.b.nmea: it goes only with stream"),
        (SPHERE + "raw = '640x480'", "sources.b.raw: the raw format must be like"),
        (SPHERE.replace('"rtsp', "rtsp"), "it is not TOML in UTF-8: Invalid value (at line 3"),
        (SONAR.encode("utf-16"), "it is not TOML in UTF-8"),
        ("", "sources: there must be at least one"),
    ],
)
def test_check_names_the_key_that_is_wrong(check, text, words):
    result = check(text)
    assert result.exit_code == 2
    assert result.stderr.startswith("edge: error: edge.toml: ") and words in result.stderr
    assert "s3cret" not in result.output


def test_a_file_from_windows_is_valid_and_checking_writes_nothing(check, tmp_path):
    result = check(
        ("\ufeff" + SONAR.replace("sonar", "Sonar") + "settings.yaw_deg = 2\n").replace("\n", "\r\n")
    )
    assert (result.exit_code, result.stdout) == (0, "edge.toml is valid: a\n")
    assert [path.name for path in tmp_path.iterdir()] == ["edge.toml"]


@pytest.mark.parametrize("example", ["auv.toml", "range.toml"])
def test_the_examples_are_valid(check, example):
    result = check((EXAMPLES / example).read_text())
    assert result.exit_code == 0, result.output


def test_paths_count_from_the_file(tmp_path):
    (tmp_path / "edge.toml").write_text('[sources.a]\ninstrument = "sonar"\nfolder = "in"\n')
    config = read_config(tmp_path / "edge.toml")
    assert (config.state, config.sources["a"].folder) == (tmp_path / "journal", str(tmp_path / "in"))


def test_the_main_process_needs_no_numpy():
    code = "import sys, edge.service.loop; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
