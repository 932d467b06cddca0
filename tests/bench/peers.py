"""Other engines, each with the settings that may be its fastest. Each gives functions that run one case."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from edge.engine.model_folder import FLOAT_ONNX, INT8_ONNX, INT8_TFLITE
from edge.engine.onnx_runtime import import_onnxruntime

_RUNTIME_SETTINGS = ("session.qdqisint8allowed", "session.x64quantprecision")


def onnx_runtime(case, threads):
    yield runtime_session(case, threads, FLOAT_ONNX)
    for setting in (None, *_RUNTIME_SETTINGS):
        yield runtime_session(case, threads, INT8_ONNX, setting)


def runtime_session(case, threads, graph, setting=None):
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # Errors only.
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or it slows the next engine.
    if setting:
        options.add_session_config_entry(setting, "1")
    session = runtime.InferenceSession(case.folder / graph, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, {"pixels": case.pixels})


def openvino(case, threads):
    import openvino

    if case.name == "plate, paper":  # OpenVINO 2026.5 crashes while it compiles this graph.
        return
    core = openvino.Core()
    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
    for graph in INT8_ONNX, FLOAT_ONNX:
        model = core.read_model(case.folder / graph)
        model.reshape(list(case.pixels.shape))  # A fixed shape is its fastest case.
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        yield lambda r=request: r.infer([case.pixels], share_inputs=True, share_outputs=True).to_tuple()


def litert(case, threads):
    """With XNNPACK, its default. It is not charged for turning its outputs into floats."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(case.folder / INT8_TFLITE), num_threads=threads)
    index = interpreter.get_input_details()[0]["index"]
    interpreter.resize_tensor_input(index, case.pixels.shape)
    interpreter.allocate_tensors()
    outputs = [(output["index"], *output["quantization"]) for output in interpreter.get_output_details()]

    def run():
        interpreter.set_tensor(index, case.pixels)
        interpreter.invoke()
        return ((interpreter.get_tensor(i).astype(np.float32) - zero) * scale for i, scale, zero in outputs)

    yield run


def ncnn(case, threads):
    """In float, since its wheel has no quantiser. Its time starts at the first convolution."""
    import ncnn
    import pnnx

    model = onnx.version_converter.convert_version(case.sized_graph(), 17)  # The last that pnnx reduces in.
    for node in model.graph.node:  # pnnx knows no other maximum over the picture.
        if node.op_type == "ReduceMax" and [2, 3] in (list(each.ints) for each in node.attribute):
            node.op_type = "GlobalMaxPool"
            del node.attribute[:]
    scaled = next(node.input[0] for node in model.graph.node if node.op_type == "Conv")
    layout = onnx.utils.Extractor(model).extract_model(["pixels"], [scaled]).SerializeToString()
    planes = import_onnxruntime().InferenceSession(layout).run(None, {"pixels": case.pixels})[0][0]
    outputs = [output.name for output in model.graph.output]
    net = ncnn.Net()
    net.opt.num_threads, net.opt.use_vulkan_compute, net.opt.openmp_blocktime = threads, False, 0
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(onnx.utils.Extractor(model).extract_model([scaled], outputs), Path(scratch, "net.onnx"))
        command = [
            Path(pnnx.__file__).with_name("pnnx"),
            "net.onnx",
            f"inputshape={[1, *planes.shape]}",
            "fp16=0",
        ]
        subprocess.run(command, cwd=scratch, capture_output=True, check=True)
        if net.load_param(f"{scratch}/net.ncnn.param") or net.load_model(f"{scratch}/net.ncnn.bin"):
            print(f"ncnn cannot load {case.name}", file=sys.stderr)
            return

    def run():
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(planes))
            results = [extractor.extract(f"out{index}")[1] for index in range(len(outputs))]
        return (np.array(result)[None] for result in results)

    yield run


PEERS = {"ONNX Runtime": onnx_runtime, "OpenVINO": openvino, "LiteRT": litert, "ncnn": ncnn}
