"""Times the native engine beside ONNX Runtime and OpenVINO, on the same file.

    pip install --no-deps openvino    # Its one other dependency only sends telemetry.
    python tests/bench/engine_speed.py [MODEL.onnx] [--size 416x608] [--threads 1] [--isa avx2]

The engines take turns, so that a busy machine slows them all alike. Each output is compared with ours: an
engine that is fast because it saturates shows a large error.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from edge.engine.native.graph import read_graph
from edge.engine.network import Network, available_isas
from edge.engine.onnx_runtime import import_onnxruntime

SONAR = Path(__file__).resolve().parents[2] / "models" / "sonar" / "int8.onnx"
RUNS_A_TURN = 5  # The first of a turn finds the caches cold.


def onnxruntime_peer(path, threads, setting):
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or it slows the next engine.
    if setting:
        options.add_session_config_entry(setting, "1")
    session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x})


def openvino_peer(path, threads, shape):
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(shape))  # A fixed shape is its fastest case.
    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda x: request.infer([x], share_inputs=True, share_outputs=True).to_tuple()


def make_input(path, size):
    declared = read_graph(path.read_bytes()).inputs[0]
    sizes = iter(size)
    shape = (declared.shape[0] or 1, *(length or next(sizes) for length in declared.shape[1:]))
    levels = np.random.default_rng(0).integers(0, 256, shape)
    return (levels / 255 if declared.dtype == np.float32 else levels).astype(declared.dtype)


def time_in_turns(engines, x, turns):
    seconds = {name: [] for name in engines}
    for _ in range(turns):
        for name, run in engines.items():
            for _ in range(RUNS_A_TURN):
                start = time.perf_counter()
                run(x)
                seconds[name].append(time.perf_counter() - start)
    return seconds


def largest_error(outputs, references):
    """As a share of each output's range."""
    pairs = zip(outputs, references, strict=True)
    return max(
        np.abs(output.astype(float) - wanted).max() / (np.ptp(wanted) or 1) for output, wanted in pairs
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", nargs="?", type=Path, default=SONAR)
    parser.add_argument(
        "--size", default="416x608", help="height and width, where the model leaves them open"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--isa", choices=available_isas(), default=available_isas()[0], help="ours only")
    parser.add_argument("--turns", type=int, default=30)
    arguments = parser.parse_args()
    path, threads = arguments.model, arguments.threads

    x = make_input(path, map(int, arguments.size.split("x")))
    native = Network(path, "native", threads, isa=arguments.isa)
    ours = f"native, {arguments.isa}"
    engines = {
        ours: native.run,
        "ONNX Runtime": onnxruntime_peer(path, threads, None),
        "ONNX Runtime, int8 allowed": onnxruntime_peer(path, threads, "session.qdqisint8allowed"),
        "ONNX Runtime, exact": Network(path, "onnxruntime", threads).run,
        "OpenVINO": openvino_peer(path, threads, x.shape),
    }
    seconds = time_in_turns(engines, x, arguments.turns)
    print(f"{path.name}, input {x.shape}, {threads} thread(s)\n")
    print(
        "| Engine | Best, ms | Median, ms | Best / ours | Largest difference from ours |\n|---|---|---|---|---|"
    )
    for name, run in engines.items():
        best, median = min(seconds[name]), np.median(seconds[name])
        ratio, error = best / min(seconds[ours]), largest_error(run(x), native.run(x))
        print(f"| {name} | {best * 1e3:.2f} | {median * 1e3:.2f} | {ratio:.2f} | {error:.1%} |")


if __name__ == "__main__":
    main()
