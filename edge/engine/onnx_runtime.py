"""The ONNX Runtime backend: it runs any graph, and it is the oracle for the native one."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge.errors import InputError, ModelError
from edge.records import Array

FATAL_ONLY = 4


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


class OnnxRuntimeBackend:
    """Runs a model file on ONNX Runtime."""

    name = "onnxruntime"

    def __init__(self, path: Path, threads: int) -> None:
        try:
            self._session = make_session(path, threads)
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
