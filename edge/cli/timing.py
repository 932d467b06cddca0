"""Times an instrument on its sample, stage by stage."""

from __future__ import annotations

import re
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
from loky import ProcessPoolExecutor

from edge.engine.backends import NATIVE, ONNX_RUNTIME, TFLITE
from edge.engine.network import Network
from edge.engine.tflite import PACKAGES
from edge.instruments import instrument_class, sample_of
from edge.records import Array
from edge.service.selftest import processor
from edge.sinks.record_files import as_json
from edge.sources.frames import Reading, find_sources
from edge.sources.recordings import RECORDING_SUFFIXES, read_pings

_STAGES = ("read_ms", "prepare_ms", "network_ms", "measure_ms", "write_ms")


def installed_backends() -> list[str]:
    packages = {NATIVE: ["edge"], ONNX_RUNTIME: ["onnxruntime"], TFLITE: PACKAGES}
    return [backend for backend, names in packages.items() if any(map(find_spec, names))]


def timed_alone(instrument: str, backend: str, threads: int, seconds: float) -> dict[str, Any]:
    """In a fresh process, whose peak memory is then this instrument's own."""
    with ProcessPoolExecutor(1) as pool:
        figures: dict[str, Any] = pool.submit(_timed, instrument, backend, threads, seconds).result()
    return figures


def _timed(instrument: str, backend: str, threads: int, seconds: float) -> dict[str, Any]:
    cv2.setNumThreads(threads)
    gauge, sample = instrument_class(instrument)(backend=backend, threads=threads), sample_of(instrument)
    stage_times(gauge, sample)  # The first run builds the plans.
    runs: list[list[float]] = []
    end_s = time.monotonic() + seconds
    while not runs or time.monotonic() < end_s:
        runs.append(stage_times(gauge, sample))
    times = 1000 * np.array(runs)
    figures = dict(zip(_STAGES, np.median(times, axis=0), strict=True))
    figures["median_ms"], figures["p99_ms"] = np.percentile(times.sum(axis=1), (50, 99))
    figures["peak_mb"] = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    call = {"instrument": instrument, "backend": backend, "threads": threads, "sample": sample.name}
    return (
        call
        | {name: round(float(value), 3) for name, value in figures.items()}
        | {"runs": len(runs)}
        | processor()
    )


def stage_times(gauge: Any, sample: Path) -> list[float]:
    """What comes before the network's first call is preparing, and all else outside it is measuring."""
    calls: list[tuple[float, float]] = []
    run_network = Network.run

    def timed_run(network: Network, *inputs: Array) -> list[Array]:
        began = time.perf_counter()
        outputs = run_network(network, *inputs)
        calls.append((began, time.perf_counter() - began))
        return outputs

    with patch.object(Network, "run", timed_run):
        start = time.perf_counter()
        if sample.suffix in RECORDING_SUFFIXES:
            records = gauge.run_pings(list(read_pings(sample)))
        else:
            source = next(find_sources([sample], Reading()))
            frames = list(source.frames())
            records = gauge.run_frames(frames) if source.is_sequence else map(gauge.measure, frames)
        read = time.perf_counter()
        records = list(records)
        measured = time.perf_counter()
    for record in records:
        as_json(record)
    prepare, network = calls[0][0] - read if calls else 0, sum(length for _, length in calls)
    return [
        read - start,
        prepare,
        network,
        measured - read - prepare - network,
        time.perf_counter() - measured,
    ]
