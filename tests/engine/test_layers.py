"""Each layer is within one step of ONNX Runtime, and the same on every instruction set."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.layers import LAYERS
from engine.qdq import assert_within_a_step


@pytest.mark.parametrize("kind", LAYERS)
@settings(max_examples=60)
@given(data=st.data())
def test_layer_matches_onnx_runtime(kind, data, tmp_path):
    layer = data.draw(LAYERS[kind])
    path = layer.net.save(tmp_path / "layer.onnx", layer.output)
    assert_within_a_step(path, layer.output.scale, *layer.inputs)
