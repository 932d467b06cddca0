"""From a PyTorch module to int8 QDQ ONNX."""

from __future__ import annotations

import logging
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import onnx
import torch
from torch import nn

from edge.engine.onnx_runtime import import_onnxruntime
from edge.records import Array


class _Feed:
    def __init__(self, batches: Iterable[Array]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Array] | None:
        batch = next(self._batches, None)
        return None if batch is None else {"pixels": batch}


def write_float(model: nn.Module, example: Array, outputs: Sequence[str], path: Path) -> None:
    """Export for one uint8 NHWC picture of any height and width."""
    sizes = {name: {2: f"{name}_height", 3: f"{name}_width"} for name in outputs}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # this exporter is deprecated, but it records no source paths
        torch.onnx.export(
            model.eval(),
            (torch.from_numpy(example),),
            path,
            input_names=["pixels"],
            output_names=list(outputs),
            dynamic_axes={"pixels": {1: "height", 2: "width"}} | sizes,
            opset_version=18,
            dynamo=False,
        )


def write_int8(
    float_path: Path, calibration: Iterable[Array], path: Path, seven_bit_weights: bool = True
) -> None:
    """Seven-bit weights cannot saturate the AVX2 multiply that other engines rely on."""
    import_onnxruntime()
    from onnxruntime.quantization import CalibrationMethod, QuantFormat, QuantType, quantize_static

    with tempfile.TemporaryDirectory() as scratch:
        inferred = Path(scratch, "inferred.onnx")
        onnx.save(onnx.shape_inference.infer_shapes(onnx.load(float_path)), inferred)
        logging.disable(logging.WARNING)  # it asks for a pre-processing step that our graphs do not need
        try:
            quantize_static(
                inferred,
                path,
                _Feed(calibration),
                quant_format=QuantFormat.QDQ,
                per_channel=True,
                reduce_range=seven_bit_weights,
                activation_type=QuantType.QUInt8,
                weight_type=QuantType.QInt8,
                calibrate_method=CalibrationMethod.MinMax,
                extra_options={"CalibMovingAverage": True},
            )
        finally:
            logging.disable(logging.NOTSET)
