"""Gives each channel the whole range of int8, where that costs nothing (after Nagel et al., 2019).

A depthwise filter has a scale for each channel, so it can take any channel larger without loss.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from edge.engine.onnx_runtime import import_onnxruntime
from edge.records import Array

_PASSING = ("Relu", "Add")
"""A channel that enters these larger leaves them as much larger."""
_MOST_GAIN = 16.0


def equalise(model: onnx.ModelProto, batches: Sequence[Array]) -> None:
    """Rescale the weights in place. The outputs stay as they are."""
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    groups = list(_free_groups(graph))
    watched = [node.output[0] for node in graph.node if node.op_type in _PASSING]
    peaks = _peaks(model, [name for name in watched if any(name in group for group in groups)], batches)

    def scale(name: str, gains: Array) -> None:
        values = numpy_helper.to_array(weights[name])
        weights[name].CopyFrom(numpy_helper.from_array((values.T * gains).T, name))

    for group in groups:
        shares = np.max([peak / (peak.max() or 1) for name, peak in peaks.items() if name in group], axis=0)
        gains = 1 / np.maximum(shares, 1 / _MOST_GAIN)
        for node in (node for node in graph.node if node.op_type == "Conv"):
            if node.input[0] in group:
                scale(node.input[1], 1 / gains)
            for name in node.input[1:] if node.output[0] in group else ():
                scale(name, gains)


def _free_groups(graph: onnx.GraphProto) -> Iterator[set[str]]:
    """Tensors that share their gains: only convolutions write them, and only depthwise ones read them."""
    groups: list[set[str]] = []
    for node in (node for node in graph.node if node.op_type in _PASSING):
        ends = {*node.input, *node.output}
        groups = [each for each in groups if not each & ends] + [ends.union(*(g for g in groups if g & ends))]
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    uses = [name for node in graph.node for name in node.input]
    written, held = set(), {output.name for output in graph.output}
    for node in graph.node:
        is_conv = node.op_type == "Conv" and all(
            name in shapes and uses.count(name) == 1 for name in node.input[1:]
        )
        count = next((attribute.i for attribute in node.attribute if attribute.name == "group"), 1)
        if is_conv or node.op_type in _PASSING:
            written.update(node.output)
        if node.op_type not in _PASSING and not (is_conv and shapes[node.input[1]][:2] == [count, 1]):
            held.update(node.input)
    return (group for group in groups if group <= written and not group & held)


def _peaks(model: onnx.ModelProto, names: Sequence[str], batches: Sequence[Array]) -> dict[str, Array]:
    """Each channel's largest magnitude."""
    if not names:
        return {}
    probe = copy.deepcopy(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = import_onnxruntime().InferenceSession(
        probe.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    runs = [[abs(x).max(axis=(0, 2, 3)) for x in session.run(names, {"pixels": batch})] for batch in batches]
    return {name: np.max(peaks, axis=0) for name, peaks in zip(names, zip(*runs, strict=True), strict=True)}
