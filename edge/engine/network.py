"""A neural network in an ONNX or TFLite file, on the backend that suits it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from edge import _nn
from edge.engine.backends import ONNX_RUNTIME, TFLITE, Choice
from edge.engine.native.backend import NativeBackend
from edge.engine.native.graph import UnsupportedError
from edge.engine.onnx_runtime import OnnxRuntimeBackend
from edge.engine.tflite import TfliteBackend
from edge.errors import InputError, ModelError, SettingError
from edge.records import Array

MAX_FILE_BYTES = 1 << 31  # Protobuf's own limit.


class Backend(Protocol):
    name: str

    def run(self, inputs: Sequence[Array]) -> list[Array]: ...


def available_isas() -> list[str]:
    """Return the instruction sets that the native backend can use on this processor, fastest first."""
    return _nn.available_isas()


class Network:
    """Runs a graph. Calls from several threads take turns. `Choice.parse` lists the backends.

    With no `backend`, a graph that the native engine cannot run goes to ONNX Runtime, and `fallback_reason`
    says why. `isa` makes the native engine use one of `available_isas()`; all give the same bytes.
    `is_proven` skips the trial by which it finds out at once whether it can run the graph.
    """

    def __init__(
        self,
        path: str | Path,
        backend: str | None = None,
        threads: int = 1,
        *,
        isa: str | None = None,
        is_proven: bool = False,
    ) -> None:
        _check_settings(threads, isa)
        self.path = Path(path)
        choice = Choice.parse(backend or (TFLITE if self.path.suffix.lower() == ".tflite" else None))
        self.fallback_reason: str | None = None
        self._lock = threading.Lock()
        try:
            self._engine = self._open(choice, threads, isa or available_isas()[0], is_proven)
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from error

    @property
    def backend(self) -> str:
        """The name of the backend in use."""
        return self._engine.name

    def run(self, *inputs: Array) -> list[Array]:
        """Return the graph's outputs, in the order, types and shapes that it declares."""
        try:
            if not all(isinstance(array, np.ndarray) for array in inputs):
                raise InputError("inputs must be NumPy arrays")
            with self._lock:
                return self._engine.run(inputs)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error

    def _open(self, choice: Choice, threads: int, isa: str, is_proven: bool) -> Backend:
        if self.path.stat().st_size >= MAX_FILE_BYTES or not self.path.is_file():
            raise ModelError(f"it is not {'a TFLite' if choice.name == TFLITE else 'an ONNX'} file")
        if choice.name == TFLITE:
            return TfliteBackend(self.path, threads, choice.device)
        if choice.name != ONNX_RUNTIME:
            try:
                native = NativeBackend(self.path.read_bytes(), isa, threads)
                if not is_proven:
                    native.try_out()
                return native
            except UnsupportedError as error:
                if choice.name is not None:
                    raise
                self.fallback_reason = str(error)
        engine = OnnxRuntimeBackend(self.path, threads, choice.device)
        if self.fallback_reason:
            logging.getLogger("edge").warning("%s runs on ONNX Runtime: %s", self.path, self.fallback_reason)
        return engine


def _check_settings(threads: int, isa: str | None) -> None:
    if not isinstance(threads, int) or not 1 <= threads <= _nn.MAX_THREADS:
        raise SettingError(f"threads must be from 1 to {_nn.MAX_THREADS}, not {threads!r}")
    if isa not in (None, *available_isas()):
        raise SettingError(f"isa must be one of {', '.join(available_isas())} on this processor, not {isa!r}")
