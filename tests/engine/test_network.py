"""Network's choice of backend, its errors and its plans."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge.engine.native.backend import MAX_PLANS, NativeBackend
from edge.engine.network import Network
from edge.errors import InputError, ModelError, SettingError
from engine.qdq import Builder, small_detector

PICTURE = np.random.default_rng(2).integers(0, 256, (1, 32, 48, 1), np.uint8)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return small_detector(tmp_path_factory.mktemp("engine") / "detector.onnx")


@pytest.mark.parametrize("operator", ["Softmax", "Resize"])
def test_what_the_engine_lacks_is_named_and_goes_to_onnx_runtime(tmp_path, caplog, operator):
    net = Builder()
    bicubic = {"constants": ["", net.constant([1, 1, 2, 2], "float32")], "mode": "cubic"}
    path = net.save(
        tmp_path / "m.onnx", net.apply(operator, net.input(2), **(bicubic if operator == "Resize" else {}))
    )
    with pytest.raises(ModelError, match=rf"m\.onnx: .*{operator}"):
        Network(path, "native")
    network = Network(path)
    assert network.backend == "onnxruntime"
    assert operator in network.fallback_reason
    assert [(record.name, operator in record.message) for record in caplog.records] == [("edge", True)]
    assert network.run(net.codes(1, 2, 3, 3))[0].dtype == np.float32


def test_the_native_backend_imports_neither_onnx_nor_onnx_runtime(detector):
    script = (
        "import sys; from edge.engine.network import Network; network = Network(sys.argv[1]);"
        "print(network.backend, network.fallback_reason, {'onnx', 'onnxruntime'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-I", "-c", script, detector], text=True)
    assert printed.strip() == "native None set()"


@pytest.mark.parametrize("backend", [None, "native", "onnxruntime"])
@pytest.mark.parametrize("content", [None, b"", b"not a model\n", "half"])
def test_a_file_that_is_no_model(tmp_path, detector, backend, content):
    path = tmp_path / "bad.onnx"
    if content is not None:
        path.write_bytes(detector.read_bytes()[:3000] if content == "half" else content)
    with pytest.raises(ModelError, match=r"bad\.onnx: "):
        Network(path, backend)


@pytest.mark.parametrize("setting", [{"backend": "cuda"}, {"threads": 0}, {"threads": 10**6}, {"isa": "mmx"}])
def test_bad_settings(detector, setting):
    with pytest.raises(SettingError, match=next(iter(setting))):
        Network(detector, **setting)


@pytest.mark.parametrize("backend", ["native", "onnxruntime"])
@pytest.mark.parametrize(
    "inputs",
    [
        (),
        (PICTURE, PICTURE),
        (PICTURE.tolist(),),
        (PICTURE[0],),
        (PICTURE.astype("float32"),),
        (PICTURE.repeat(3, 3),),
        (PICTURE[:, :28],),
    ],
    ids=["none", "two", "list", "rank", "type", "channels", "halves unevenly"],
)
def test_bad_inputs_leave_the_network_usable(detector, backend, inputs):
    network = Network(detector, backend)
    with pytest.raises(InputError, match=r"detector\.onnx: "):
        network.run(*inputs)
    assert network.run(PICTURE)[0].shape == (1, 3, 8, 12)


@pytest.mark.parametrize(
    "shape", [(0, 8, 8, 1), (1, 0, 8, 1), (1, 8, 10**6, 1), (1, 60000, 60000, 1), (10**9, 8, 8, 1)]
)
def test_empty_and_enormous_inputs_are_refused(detector, shape):
    with pytest.raises(InputError):
        Network(detector).run(np.broadcast_to(np.uint8(0), shape))


def test_any_view_gives_the_result_of_its_copy(detector):
    network = Network(detector)
    views = [
        PICTURE[:, ::-1, ::-2],
        PICTURE.transpose(0, 2, 1, 3),
        PICTURE[:, 8:, 8:],
        np.broadcast_to(PICTURE[:, :1], (3, 16, 48, 1)),
    ]
    for view in views:
        assert_array_equal(network.run(view)[0], network.run(view.copy())[0])


def test_calls_from_several_threads_with_several_sizes(detector):
    network = Network(detector)
    crops = [PICTURE[:, : 8 * (1 + index % 4), : 8 * (1 + index % 5)] + index for index in range(60)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(network.run, crops))
    for crop, result in zip(crops, results, strict=True):
        assert_array_equal(result[0], network.run(crop)[0])


def test_plans_are_reused_and_bounded(detector):
    backend = NativeBackend(detector.read_bytes(), "scalar", 1)
    backend.run([PICTURE])
    favourite = backend.plans[PICTURE.shape,]
    for index in range(1, MAX_PLANS + 4):
        backend.run([np.zeros((1, 8, 8 * index, 1), np.uint8)])
        backend.run([PICTURE])
    assert len(backend.plans) == MAX_PLANS
    assert backend.plans[PICTURE.shape,] is favourite
