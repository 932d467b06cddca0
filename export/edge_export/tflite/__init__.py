"""From int8 QDQ ONNX to full-integer TFLite, with the same weights and ranges."""

from edge_export.tflite.convert import write_tflite

__all__ = ["write_tflite"]
