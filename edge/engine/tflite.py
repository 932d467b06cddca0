"""The TFLite backend, on LiteRT or on the older `tflite-runtime` that some boards have."""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import InputError, ModelError, SettingError
from edge.records import Array

PACKAGES = ("ai_edge_litert", "tflite_runtime")
_KEPT_SIZES = 16


class TfliteBackend:
    """Takes inputs as the file declares them, and gives its quantised outputs as floats."""

    name = "tflite"

    def __init__(self, path: Path, threads: int, delegate: str = "") -> None:
        package = next(filter(importlib.util.find_spec, PACKAGES), None)
        if package is None:
            raise SettingError("the tflite backend needs LiteRT: pip install ai-edge-litert")
        self._library = importlib.import_module(f"{package}.interpreter")
        self._content, self._threads, self._delegate = path.read_bytes(), threads, delegate
        try:
            self._inputs = self._interpreter().get_input_details()
        except SettingError:
            raise
        except (ValueError, RuntimeError, SystemError) as error:
            raise ModelError(f"TFLite cannot load it: {error}") from error
        # A delegate compiles for one size, so each size has an interpreter of its own.
        self._sized = lru_cache(_KEPT_SIZES)(self._prepare)

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        if len(inputs) != len(self._inputs):
            raise InputError(f"it takes {len(self._inputs)} inputs, not {len(inputs)}")
        try:
            interpreter, outputs = self._sized(tuple(array.shape for array in inputs))
            for declared, array in zip(self._inputs, inputs, strict=True):
                interpreter.set_tensor(declared["index"], array)
            interpreter.invoke()
        except (ValueError, RuntimeError) as error:
            raise InputError(f"TFLite cannot run it on this input: {error}") from error
        return [_real(interpreter.get_tensor(output["index"]), *output["quantization"]) for output in outputs]

    def _interpreter(self) -> Any:
        delegates = None
        try:
            if self._delegate:
                ctypes.CDLL(self._delegate)  # If LiteRT's own loader fails, it prints a traceback.
                delegates = [self._library.load_delegate(self._delegate)]
        except (OSError, ValueError, AttributeError) as error:
            raise SettingError(f"the delegate {self._delegate} cannot be loaded: {error}") from None
        return self._library.Interpreter(
            model_content=self._content, num_threads=self._threads, experimental_delegates=delegates
        )

    def _prepare(self, shapes: tuple[tuple[int, ...], ...]) -> tuple[Any, list[dict[str, Any]]]:
        interpreter = self._interpreter()
        for declared, shape in zip(self._inputs, shapes, strict=True):
            interpreter.resize_tensor_input(declared["index"], shape, strict=True)
        interpreter.allocate_tensors()
        return interpreter, interpreter.get_output_details()


def _real(levels: Array, scale: float, zero_point: int) -> Array:
    return (levels.astype(np.float32) - zero_point) * np.float32(scale) if scale else levels
