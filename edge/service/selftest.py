"""Shows that this installation computes the right answers on this processor."""

from __future__ import annotations

import os
import platform
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from edge import _sonar
from edge.engine.model_folder import INT8_ONNX, ModelFolder
from edge.engine.native.graph import read_graph
from edge.engine.network import Network, available_isas
from edge.errors import EdgeError
from edge.instruments import INSTRUMENTS, instrument_class, sample_of
from edge.instruments.truth import Truth

_REFERENCE = "scalar"
_TRIAL_SIDE = 64
_ARM_CORES = {"d03": "A53", "d07": "A57", "d08": "A72", "d0b": "A76", "d41": "A78", "d42": "A78AE"}


class Check(msgspec.Struct):
    name: str
    passed: bool
    detail: str
    time_ms: float | None = None


def processor() -> dict[str, Any]:
    listing = Path("/proc/cpuinfo").read_text()
    parts = sorted(set(re.findall(r"CPU part\s*: 0x(\w+)", listing)))
    names = [f"Cortex-{_ARM_CORES[part]}" if part in _ARM_CORES else f"part 0x{part}" for part in parts]
    return {
        "cpu": ", ".join(names or re.findall(r"model name\s*: (.*)", listing)[:1]) or None,
        "machine": platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "isa": available_isas()[0],
        "python": platform.python_version(),
    }


def checks() -> Iterator[Check]:
    trials: dict[str, Callable[[], tuple[bool, str, float | None]]] = {"imaging kernels": _imaging_kernels}
    trials |= {f"{name} kernels": partial(_network_kernels, name) for name in INSTRUMENTS}
    trials |= {name: partial(_known_answers, name) for name in INSTRUMENTS}
    for name, trial in trials.items():
        try:
            passed, detail, seconds = trial()
            yield Check(name, passed, detail, seconds and round(seconds * 1000, 1))
        except (EdgeError, OSError, ImportError, msgspec.DecodeError) as error:
            yield Check(name, False, str(error))


def _imaging_kernels() -> tuple[bool, str, None]:
    samples = np.random.default_rng(0).random(1000, np.float32)
    cells = _sonar.rebin_pings([(samples, 0, 250)], 250)
    error = float(np.abs(cells - samples.reshape(250, 4).mean(axis=1)).max())
    return error < 1e-4, f"within {error:.0e} of NumPy", None


def _network_kernels(instrument: str) -> tuple[bool, str, float]:
    """The shipped graph on noise: each instruction set must give the bytes of the plain C++ kernels."""
    folder = ModelFolder.open(instrument)
    for name in folder.card.sha256:
        folder.file(name)
    path, rng = folder.path / INT8_ONNX, np.random.default_rng(0)
    inputs = []
    for declared in read_graph(path.read_bytes()).inputs:
        batch, *sizes = declared.shape
        shape = (batch or 1, *(size or _TRIAL_SIDE for size in sizes))
        inputs.append(rng.integers(0, 256, shape).astype(declared.dtype))
    outputs, seconds = {}, {}
    for isa in available_isas():
        network = Network(path, "native", isa=isa)
        start_s = time.perf_counter()
        outputs[isa] = [array.tobytes() for array in network.run(*inputs)]
        seconds[isa] = time.perf_counter() - start_s
    wrong = [isa for isa in outputs if outputs[isa] != outputs[_REFERENCE]]
    fast = [isa for isa in outputs if isa != _REFERENCE]
    detail = f"{', '.join(wrong or fast)} {'differ from' if wrong else 'equal'} the reference"
    return not wrong, f"{detail}, model {folder.identity}", seconds[available_isas()[0]]


def _known_answers(instrument: str) -> tuple[bool, str, float]:
    gauge, sample = instrument_class(instrument)(), sample_of(instrument)
    start_s = time.perf_counter()
    seen = [(finding.x, finding.y) for record in gauge.run(sample) for finding in record.findings]
    seconds = time.perf_counter() - start_s
    return *Truth.of(sample).judge(seen), seconds
