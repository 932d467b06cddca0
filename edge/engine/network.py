"""A neural network in an ONNX file, on the backend that suits it."""

from __future__ import annotations

from pathlib import Path

from edge.engine.onnx_runtime import OnnxRuntimeBackend
from edge.records import Array


class Network:
    """Runs an ONNX graph."""

    def __init__(self, path: str | Path, backend: str | None = None, threads: int = 1) -> None:
        self._engine = OnnxRuntimeBackend(Path(path), threads)
        self.backend = self._engine.name
        self.fallback_reason: str | None = None

    def run(self, *inputs: Array) -> list[Array]:
        """Return the graph's outputs, in the order, types and shapes that it declares."""
        return self._engine.run(inputs)
