"""No GPU is needed: a stand-in for ONNX Runtime plays one."""

import logging
from types import SimpleNamespace

import pytest

from edge import Sonar
from edge.engine import onnx_runtime
from edge.engine.model_folder import ModelFolder
from edge.errors import SettingError

CUDA, TENSORRT = "CUDAExecutionProvider", "TensorrtExecutionProvider"


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    state = SimpleNamespace(starts=[TENSORRT, CUDA], asked=None, falls_back=True)

    class Session:
        def __init__(self, path, providers):
            state.path, state.asked = path, providers

        def get_providers(self):
            return state.starts

        def get_inputs(self):
            return []

        def disable_fallback(self):
            state.falls_back = False

    runtime = SimpleNamespace(get_available_providers=lambda: [TENSORRT, CUDA], InferenceSession=Session)
    monkeypatch.setattr(onnx_runtime, "import_onnxruntime", lambda: runtime)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return state


def test_a_missing_provider_is_an_error():
    if TENSORRT in onnx_runtime.import_onnxruntime().get_available_providers():
        pytest.skip("this machine has it")
    with pytest.raises(SettingError, match="no tensorrt provider"):
        Sonar(backend="onnxruntime:TensorRT")


def test_one_that_does_not_start_is_an_error(gpu):
    gpu.starts = ["CPUExecutionProvider"]
    with pytest.raises(SettingError, match="did not start"):
        Sonar(backend="onnxruntime:cuda")


def test_tensorrt_gets_the_float_graph_and_announces_only_its_first_build(gpu, tmp_path, caplog):
    caplog.set_level(logging.WARNING, "edge")
    ModelFolder.open("sonar").network("onnxruntime:tensorrt", 1)
    (cache,) = (tmp_path / "edgegauge" / "tensorrt").iterdir()
    assert gpu.path.endswith("float.onnx")
    assert (gpu.asked[0][1]["trt_engine_cache_path"], gpu.falls_back) == (str(cache), False)
    (cache / "built.engine").touch()
    ModelFolder.open("sonar").network("onnxruntime:tensorrt", 1)
    assert caplog.text.count("builds its engine") == 1
