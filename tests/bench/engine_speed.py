"""Times the native engine beside its peers. `make bench` installs them, and has this rewrite the manual.

The engines take turns, so that a busy machine slows them all alike. A peer's time is the best of its settings
whose outputs are right.
"""

import argparse
import math
import os
import re
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import networks
import numpy as np
from matplotlib.figure import Figure
from peers import PEERS, runtime_session

from edge.engine.model_folder import FLOAT_ONNX, INT8_ONNX
from edge.engine.network import Network, available_isas
from edge.instruments import INSTRUMENTS
from edge.service.selftest import processor

PAGE = Path(__file__).resolve().parents[2] / "docs" / "benchmarks.md"
NATIVE = "Native"
TURN_S = 0.04
HOPELESS = 2.0
"""A setting so many times slower than its engine's best gets no further turns."""


class Row(NamedTuple):
    name: str
    threads: int
    weights: int
    work: int
    seconds: dict

    @property
    def fastest_peer(self):
        return min(self.seconds[name] for name in PEERS)

    @property
    def ratio(self):
        return self.fastest_peer / self.seconds[NATIVE]


def mean_error(outputs, references):
    """In the worst output, as a share of its range."""
    pairs = list(zip(outputs, references, strict=True))
    if any(got.size != wanted.size for got, wanted in pairs):
        return math.inf
    return max(
        abs(got.reshape(wanted.shape) - wanted).mean() / (np.ptp(wanted) or 1) for got, wanted in pairs
    )


def best_of_a_turn(run):
    """The first run finds the caches cold, and other engines' threads still spinning."""
    best, end = math.inf, time.perf_counter() + TURN_S
    while (start := time.perf_counter()) < end:
        run()
        best = min(best, time.perf_counter() - start)
    return best


def timed(case, threads, given):
    native = Network(case.folder / INT8_ONNX, "native", threads, isa=given.isa)
    runs = [(NATIVE, partial(native.run, case.pixels))]
    runs += [(name, run) for name, peer in PEERS.items() for run in peer(case, threads)]
    exact = runtime_session(case, threads, FLOAT_ONNX)()
    rounding = mean_error(Network(case.folder / INT8_ONNX, "onnxruntime").run(case.pixels), exact)
    best = {(name, run): math.inf for name, run in runs if mean_error(run(), exact) <= 2 * rounding + 0.005}
    assert runs[0] in best, f"{case.name}: our own outputs are wrong"
    seconds, end = dict.fromkeys([NATIVE, *PEERS], math.inf), time.perf_counter() + given.seconds
    while time.perf_counter() < end:
        for name, run in best:
            if best[name, run] == math.inf or best[name, run] < HOPELESS * seconds[name]:
                best[name, run] = min(best[name, run], best_of_a_turn(run))
                seconds[name] = min(seconds[name], best[name, run])
    return Row(case.name, threads, *case.size(), seconds)


def int8_peak(isa):
    with tempfile.TemporaryDirectory() as scratch:
        source, target = (
            Path(__file__).with_name("int8_peak.c"),
            "-mavx2" if isa == "avx2" else "-march=native",
        )
        subprocess.run(["cc", "-O2", target, source, "-o", f"{scratch}/peak"], check=True)
        return float(subprocess.check_output(f"{scratch}/peak"))


def line(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def speed_line(row, peak):
    times = (
        "-" if each == math.inf else f"{1e3 * each:.{2 if each < 0.1 else 0}f}"
        for each in row.seconds.values()
    )
    share = row.work / row.seconds[NATIVE] / row.threads / peak
    return line(
        row.name, row.threads, f"{row.work / 1e9:.2f}", *times, f"**{row.ratio:.2f}**", f"{share:.0%}"
    )


def preset_lines(rows):
    alone = {row.name: row for row in rows if row.threads == 1}
    yield line("Instrument", "Weights, M: `edge`", "`paper`", "`paper` on its fastest peer / `edge` on ours")
    yield "|---" * 4 + "|"
    for name in INSTRUMENTS:
        small, large = alone[name], alone[f"{name}, paper"]
        ratio = large.fastest_peer / small.seconds[NATIVE]
        yield line(name, f"{small.weights / 1e6:.2f}", f"{large.weights / 1e6:.1f}", f"{ratio:.0f}")


def draw_chart(rows, path):
    rows = [row for row in rows if row.threads == 1 and not row.name.endswith("paper")]
    figure = Figure((9, 3), layout="constrained")
    axes = figure.subplots()
    for index, name in enumerate([NATIVE, *PEERS]):
        speeds = [row.fastest_peer / row.seconds[name] for row in rows]
        axes.bar(np.arange(len(rows)) + (index - 2) * 0.17, speeds, 0.17, label=name)
    axes.set_xticks(range(len(rows)), [row.name for row in rows], fontsize=8)
    axes.set_ylabel("Speed, with the fastest peer as 1")
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instruments", nargs="*", help="only these shipped networks, and leave the manual")
    parser.add_argument("--isa", choices=available_isas(), default=available_isas()[0])
    parser.add_argument("--seconds", type=float, default=4, help="for each row")
    given = parser.parse_args()
    if given.isa == "avx2":
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"  # Of the peers, only OpenVINO can be held back.

    cases = [
        (networks.shipped(name), threads) for threads in (1, 2) for name in given.instruments or INSTRUMENTS
    ]
    if not given.instruments:
        cases += [(case, 1) for case in (*networks.others(), *map(networks.paper, INSTRUMENTS))]
    peak, rows = int8_peak(given.isa), []
    table = [
        f"{processor()['cpu']}, `{given.isa}` kernels. "
        f"One core's int8 peak is {peak / 1e9:.0f} GMAC/s. Times are in ms.\n",
        line("Network", "Threads", "GMAC", NATIVE, *PEERS, "Fastest peer / native", "Our share of the peak"),
        "|---" * (6 + len(PEERS)) + "|",
    ]
    print(*table, sep="\n")
    for case, threads in cases:
        rows.append(timed(case, threads, given))
        table.append(speed_line(rows[-1], peak))
        print(table[-1], flush=True)
    if not given.instruments:
        text = "\n".join([*table, "", *preset_lines(rows)])
        PAGE.write_text(
            re.sub(r"(?s)(<!-- make bench -->\n).*?(\n<!-- end -->)", rf"\g<1>{text}\2", PAGE.read_text())
        )
        draw_chart(rows, PAGE.with_suffix(".png"))


if __name__ == "__main__":
    main()
