import json

import pytest
from typer.testing import CliRunner

from edge.cli import build_app


def test_each_backend_is_timed_by_stage():
    result = CliRunner().invoke(
        build_app(), ["bench", "sonar", "--json", "--seconds", "0"], catch_exceptions=False
    )
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert [line["backend"] for line in lines] == ["native", "onnxruntime", "tflite"]
    for line in lines:
        stages = [line[f"{stage}_ms"] for stage in ("read", "prepare", "network", "measure", "write")]
        assert min(stages) > 0
        assert sum(stages) == pytest.approx(line["median_ms"], abs=0.01)
