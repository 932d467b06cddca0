"""The ONNX Runtime backend: it runs any graph, and it is the oracle for the native one."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge.errors import InputError, ModelError, SettingError
from edge.records import Array

FATAL_ONLY = 4
_CUDA, _TENSORRT = "CUDAExecutionProvider", "TensorrtExecutionProvider"


def import_onnxruntime() -> Any:
    """Import ONNX Runtime with its telemetry off. Call this before importing any of its submodules."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def make_session(model: str | Path | bytes, threads: int = 1) -> Any:
    """Return an `InferenceSession` on the CPU whose int8 arithmetic is exact."""
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY  # Errors reach the user as exceptions.
    # Without VNNI, its default x86 kernels saturate on full-range weights and say nothing.
    options.add_session_config_entry("session.x64quantprecision", "1")
    source = model if isinstance(model, bytes) else str(model)
    return runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def _gpu_session(path: Path, provider: str) -> Any:
    runtime = import_onnxruntime()
    wanted = _CUDA if provider == "cuda" else _TENSORRT
    if wanted not in runtime.get_available_providers():
        raise SettingError(f"this ONNX Runtime has no {provider} provider: install a GPU build in its place")
    providers = [_CUDA] if wanted == _CUDA else [(_TENSORRT, _tensorrt_options(path)), _CUDA]
    session = runtime.InferenceSession(str(path), providers=providers)
    # Left alone, it goes on with the CPU when a provider fails to start or to run.
    if wanted not in session.get_providers():
        raise SettingError(f"the {provider} provider did not start: check the GPU's driver and libraries")
    session.disable_fallback()
    return session


def _tensorrt_options(path: Path) -> dict[str, Any]:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    # By content, since it would take an engine built from other weights under the same name.
    cache = home / "edgegauge" / "tensorrt" / hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)
    if not any(cache.glob("*.engine")):
        logging.getLogger("edge").warning(
            "TensorRT builds its engine now, which takes minutes, into %s", cache
        )
    return {"trt_fp16_enable": True, "trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}


class OnnxRuntimeBackend:
    """Runs a model file on ONNX Runtime."""

    name = "onnxruntime"

    def __init__(self, path: Path, threads: int, provider: str = "") -> None:
        try:
            self._session = _gpu_session(path, provider) if provider else make_session(path, threads)
        except SettingError:
            raise
        except Exception as error:  # Its exception types share no base class.
            raise ModelError(f"ONNX Runtime cannot load it: {error}") from error
        self._input_names = [declared.name for declared in self._session.get_inputs()]

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        if len(inputs) != len(self._input_names):
            raise InputError(f"it takes {len(self._input_names)} inputs, not {len(inputs)}")
        try:
            return list(self._session.run(None, dict(zip(self._input_names, inputs, strict=True))))
        except Exception as error:
            raise InputError(f"ONNX Runtime cannot run it on this input: {error}") from error
