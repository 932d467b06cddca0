import json

import pytest
from typer.testing import CliRunner

from edge.cli import build_app
from edge.instruments.truth import Truth
from edge.service import selftest
from edge.service.board import temperature_c


def test_it_passes_here_and_covers_every_instrument():
    result = CliRunner().invoke(build_app(), ["selftest", "--json"])
    report = json.loads(result.stdout)
    assert result.exit_code == 0 and report["passed"] and report["isa"], result.stdout
    timed = {check["name"] for check in report["checks"] if check["time_ms"]}
    assert timed >= {"sonar", "impact", "plate", "rings", "sphere", "sonar kernels"}


def test_a_kernel_that_is_one_step_off_fails_it(monkeypatch):
    class Faulty(selftest.Network):
        def run(self, *inputs):
            outputs = super().run(*inputs)
            outputs[0].flat[0] += self._engine.isa != "scalar"
            return outputs

    monkeypatch.setattr(selftest, "Network", Faulty)
    monkeypatch.setattr(selftest, "INSTRUMENTS", ["sonar"])
    result = CliRunner().invoke(build_app(), ["selftest"])
    assert (
        result.exit_code == 1
        and "FAILED  sonar kernels" in result.stdout
        and "ok      sonar  " in result.stdout
    )


@pytest.mark.parametrize(
    ("seen", "passed"),
    [
        ([(0, 1), (10, 0), (20, 0)], True),
        ([], False),
        ([(0, 3), (10, 3), (20, 0)], False),
        ([(0, 0), (10, 0)] * 3, False),
    ],
)
def test_findings_must_be_near_the_truth_and_not_too_many(seen, passed):
    assert Truth([(0, 0), (10, 0), (20, 0)], 2).judge(seen)[0] is passed


def test_the_temperature_is_the_hottest_sensors_or_unknown(tmp_path):
    assert temperature_c(tmp_path) is None
    for number, text in enumerate(["41500\n", "", "63250\n"]):
        (tmp_path / f"thermal_zone{number}").mkdir()
        (tmp_path / f"thermal_zone{number}/temp").write_text(text)
    assert temperature_c(tmp_path) == 63.25
