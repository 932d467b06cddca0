"""From a PyTorch module to int8 QDQ ONNX."""

from __future__ import annotations

import logging
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from edge.engine.onnx_runtime import import_onnxruntime
from edge.records import Array
from edge_export.equalising import equalise

WEIGHT_LEVELS = 64
"""To each side of zero, in the quantiser's reduced range."""


class _Feed:
    def __init__(self, batches: Iterable[Array]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Array] | None:
        batch = next(self._batches, None)
        return None if batch is None else {"pixels": batch}


def write_float(
    model: nn.Module, example: Array, outputs: Sequence[str], path: Path, any_size: bool = True
) -> None:
    """Export for uint8 NHWC pictures."""
    axes = {name: {0: "batch"} for name in ("pixels", *outputs)}
    for name, height in dict.fromkeys(outputs, 2).items() | {("pixels", 1)} if any_size else ():
        axes[name] |= {height: f"{name}_height", height + 1: f"{name}_width"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # this exporter is deprecated, but it records no source paths
        torch.onnx.export(
            model.eval(),
            (torch.from_numpy(example),),
            path,
            input_names=["pixels"],
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=18,
            dynamo=False,
        )


def write_int8(float_path: Path, calibration: Sequence[Array], path: Path) -> None:
    """Each tensor's range is the mean of the batches' ranges."""
    import_onnxruntime()
    from onnxruntime.quantization import CalibrationMethod, QuantFormat, QuantType, quantize_static

    with tempfile.TemporaryDirectory() as scratch:
        inferred = Path(scratch, "inferred.onnx")
        model = onnx.shape_inference.infer_shapes(onnx.load(float_path))
        equalise(model, calibration)
        _round_weights(model.graph)
        onnx.save(model, inferred)
        logging.disable(logging.WARNING)  # it asks for a pre-processing step that our graphs do not need
        try:
            quantize_static(
                inferred,
                path,
                _Feed(calibration),
                quant_format=QuantFormat.QDQ,
                per_channel=True,
                reduce_range=True,  # Seven bits cannot saturate the AVX2 multiply that other engines rely on.
                activation_type=QuantType.QUInt8,
                weight_type=QuantType.QInt8,
                calibrate_method=CalibrationMethod.MinMax,
                extra_options={"CalibMovingAverage": True},
            )
        finally:
            logging.disable(logging.NOTSET)
    _shorten_names(path)


def _round_weights(graph: onnx.GraphProto) -> None:
    """Round each filter so that its errors cancel. On positive inputs they would add up to a bias."""
    filters = {node.input[1] for node in graph.node if node.op_type == "Conv"}
    for tensor in (tensor for tensor in graph.initializer if tensor.name in filters):
        weights = numpy_helper.to_array(tensor).reshape(tensor.dims[0], -1)
        step = np.maximum(abs(weights).max(axis=1, keepdims=True) / WEIGHT_LEVELS, np.float32(1e-30))
        levels = (weights / step).round()
        errors = weights / step - levels
        owed = errors.sum(axis=1, keepdims=True).round()
        ranks = (-errors * owed).argsort(axis=1).argsort(axis=1)
        levels += np.sign(owed) * (ranks < abs(owed))
        tensor.CopyFrom(numpy_helper.from_array((levels * step).reshape(tensor.dims), tensor.name))


def _shorten_names(path: Path) -> None:
    """The quantiser's names would be half of the file."""
    model = onnx.load(path)
    graph = model.graph
    names = {"": ""} | {value.name: value.name for value in (*graph.input, *graph.output)}
    del graph.value_info[:]
    for number, node in enumerate(graph.node):
        node.name = f"n{number}"
        for ends in (node.input, node.output):
            ends[:] = [names.setdefault(name, str(len(names))) for name in ends]
    for tensor in graph.initializer:
        tensor.name = names.setdefault(tensor.name, str(len(names)))
    onnx.save(model, path)
