"""Times the native engine beside ONNX Runtime and OpenVINO, on the same file and input.

    pip install --no-deps openvino    # Its one other dependency only sends telemetry.
    python tests/bench/engine_speed.py [INSTRUMENT | MODEL.onnx ...] [--size 416x608] [--threads 1]

A shipped network gets the largest input that its instrument gives it on the demo's sample. A file gets smooth
noise. The engines take turns, so that a busy machine slows them all alike. ONNX Runtime's time is the best of
three settings. Outputs are compared with its exact setting's: an engine that saturates shows a large error.
"""

import argparse
import time
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

import edge
from edge.engine.native.graph import read_graph
from edge.engine.network import Network, available_isas
from edge.engine.onnx_runtime import import_onnxruntime

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = sorted(path.parent.name for path in ROOT.glob("models/*/int8.onnx"))
RUNS_A_TURN = 5  # The first of a turn finds the caches cold.


def onnxruntime_peer(path, threads, setting):
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # Errors only.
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


def demo_input(instrument):
    (sample,) = (path for path in ROOT.glob(f"edge/samples/{instrument}.*") if path.suffix != ".json")
    if instrument == "rings":  # Its sample needs no enlarging, so take the patch round its first target.
        first = next(iter(edge.Rings().run(sample))).findings[0]
        return cv2.getRectSubPix(cv2.imread(str(sample), cv2.IMREAD_GRAYSCALE), (32, 32), (first.x, first.y))[
            None, ..., None
        ]
    inputs, run = [], Network.run

    def record(network, pixels):
        inputs.append(pixels[:1].copy())
        return run(network, pixels)

    with mock.patch.object(Network, "run", record):
        list(getattr(edge, instrument.capitalize())().run(sample))
    return max(inputs, key=np.size)


def smooth_noise(path, size):
    declared, sizes = read_graph(path.read_bytes()).inputs[0], iter(size)
    shape = (declared.shape[0] or 1, *(length or next(sizes) for length in declared.shape[1:]))
    noise = np.random.default_rng(0).normal(size=(shape[0] * shape[1], shape[2] * shape[3]))
    smooth = cv2.GaussianBlur(noise, (0, 0), 3).reshape(shape)
    levels = (128 + 40 * smooth / smooth.std()).clip(0, 255)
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


def mean_error(outputs, references):
    """In the worst output, as a share of its range."""
    pairs = zip(outputs, references, strict=True)
    return max(
        np.abs(output.astype(float) - wanted).mean() / (np.ptp(wanted) or 1) for output, wanted in pairs
    )


def compare(path, x, arguments):
    threads = arguments.threads
    engines = {
        "native": Network(path, "native", threads, isa=arguments.isa).run,
        "openvino": openvino_peer(path, threads, x.shape),
        "default": onnxruntime_peer(path, threads, None),
        "int8 allowed": onnxruntime_peer(path, threads, "session.qdqisint8allowed"),
        "exact": Network(path, "onnxruntime", threads).run,
    }
    ours, openvino, *runtime = (
        1e3 * min(seconds) for seconds in time_in_turns(engines, x, arguments.turns).values()
    )
    errors = (f"{mean_error(engines[name](x), engines['exact'](x)):.2%}" for name in ("native", "openvino"))
    times = (f"{milliseconds:.2f}" for milliseconds in (ours, min(runtime), openvino))
    return "x".join(map(str, x.shape[1:])), *times, f"{min(openvino, *runtime) / ours:.2f}", *errors


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=SHIPPED)
    parser.add_argument("--size", default="416x608", help="height and width, where a file leaves them open")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--isa", choices=available_isas(), default=available_isas()[0], help="ours only")
    parser.add_argument("--turns", type=int, default=20)
    arguments = parser.parse_args()

    print(f"{arguments.isa}, {arguments.threads} thread(s), best times in ms\n")
    print("| Network | Input | Native | ONNX Runtime | OpenVINO | Peer / native | Our error | OpenVINO's |")
    print("|---" * 8 + "|")
    for model in arguments.models:
        path = ROOT / "models" / model / "int8.onnx" if model in SHIPPED else Path(model)
        x = demo_input(model) if model in SHIPPED else smooth_noise(path, map(int, arguments.size.split("x")))
        print("|", " | ".join([Path(model).stem, *compare(path, x, arguments)]), "|")


if __name__ == "__main__":
    main()
