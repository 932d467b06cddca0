"""The names of the backends. Light to import, for the command line."""

from __future__ import annotations

from typing import NamedTuple

from edge.errors import SettingError

NATIVE, ONNX_RUNTIME, TFLITE = BACKENDS = ("native", "onnxruntime", "tflite")
PROVIDERS = ("cpu", "cuda", "tensorrt")


class Choice(NamedTuple):
    name: str | None
    device: str
    """ONNX Runtime's provider or the path of TFLite's delegate. Empty for the CPU."""

    @classmethod
    def parse(cls, backend: str | None) -> Choice:
        """Read "native", "onnxruntime", "onnxruntime:cuda", "tflite" or "tflite:libdelegate.so"."""
        if backend is None:
            return cls(None, "")
        name, _, device = str(backend).partition(":")
        name = name.lower()
        if name not in BACKENDS or (name == NATIVE and device):
            raise SettingError(f"backend must be native, onnxruntime or tflite, not {backend!r}")
        if name == ONNX_RUNTIME:
            device = device.lower()
            if device not in ("", *PROVIDERS):
                raise SettingError(f"provider must be cpu, cuda or tensorrt, not {device!r}")
            device = device.removeprefix("cpu")
        return cls(name, device)
