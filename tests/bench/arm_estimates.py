"""Estimates for ARM: instructions an inference under qemu, and llvm-mca on the inner loops.

`make bench-arm` builds the bundle that this runs.
"""

import os
import re
import subprocess
import sys
import tempfile
from operator import methodcaller
from pathlib import Path

import networks
import numpy as np

from edge.engine.backends import BACKENDS
from edge.instruments import INSTRUMENTS

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build/arm/pios"
PLATFORMS = ["linux_aarch64", "manylinux2014_aarch64", *(f"manylinux_2_{n}_aarch64" for n in range(17, 37))]
# Each is the loop with the most of its mark. The model of a Neoverse N1 issues 2 sdot or 1 smlal a cycle.
LOOPS = [
    ("pointwise", "neon_dot", "sdot", "sdot", 2),
    ("depthwise", "neon_dot", "zip1", "sdot", 2),
    ("pointwise", "neon", "sadalp", "smull|smlal", 1),
    ("depthwise", "neon", "saddw2", "smull|smlal", 1),
]
GUEST = f"""
import os, sys, numpy
from edge.engine.model_folder import ModelFolder
for name in {INSTRUMENTS}:
    pixels = numpy.load(f"{{sys.argv[1]}}/{{name}}.npy")
    for backend in {BACKENDS}:
        network = ModelFolder.open(name).network(backend, 1)
        network.run(pixels)
        os.getppid()
        network.run(pixels)
        os.getppid()
"""


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout + done.stderr


def instruction_counts(scratch):
    wheels = WORK / "edgegauge-pios/wheels"
    install = [sys.executable, "-m", "pip", "install", "--target", scratch / "site", "--only-binary", ":all:"]
    install += [f"--platform={platform}" for platform in PLATFORMS] + ["--python-version", "3.11"]
    output(*install, *wheels.glob("edgegauge-*.whl"), "ai-edge-litert")
    output(
        "cc", "-shared", "-fPIC", Path(__file__).with_name("count_instructions.c"), "-o", scratch / "count.so"
    )
    for name in INSTRUMENTS:
        np.save(scratch / name, networks.shipped(name).pixels)
    environment = os.environ | {"PYTHONPATH": str(scratch / "site"), "QEMU_PLUGIN": str(scratch / "count.so")}
    environment["OPENBLAS_NUM_THREADS"] = "1"
    for cpu in "cortex-a72", "cortex-a76":
        output(ROOT / "deploy/emulator", cpu, WORK / "sysroot", scratch / cpu)
        log = output(scratch / cpu / "python", "-c", GUEST, scratch, env=environment, cwd=scratch)
        marks = np.array(re.findall(r"instructions (\d+)", log), float).reshape(-1, len(BACKENDS), 2)
        print(f"{cpu}, millions of instructions: {', '.join(BACKENDS)}")
        for name, counts in zip(INSTRUMENTS, np.diff(marks)[..., 0] / 1e6, strict=True):
            print(f"  {name}:", *(f"{count:.1f}" for count in counts), flush=True)


def inner_loops(isa):
    """Those without a branch inside."""
    (kernels,) = (WORK / "cmake").rglob(f"nn_{isa}.dir/kernels.cpp.o")
    listing = output("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", kernels)
    loops, run = [], []
    for address, text in re.findall(r"(?m)^ +([0-9a-f]+):\t(.*)$", listing):
        if not (branch := re.match(r"(?:b|b\.\w+|bl|[ct]bn?z|ret)\b(?:.*?(\w+) <)?", text)):
            run.append((address, text))
            continue
        if branch[1] in (addresses := [address for address, _ in run]):
            loops.append([text for _, text in run[addresses.index(branch[1]) :]])
        run = []
    return ["\n".join([*loop, "b.ne .", ""]) for loop in loops]


def main():
    for name, isa, mark, multiply, a_cycle in LOOPS:
        loop = max(
            (each for each in inner_loops(isa) if re.search(multiply, each)), key=methodcaller("count", mark)
        )
        report = output("llvm-mca-19", "-mtriple=aarch64", "-mcpu=neoverse-n1", "-iterations=100", input=loop)
        count, cycles = (
            len(re.findall(multiply, loop)),
            int(re.search(r"Total Cycles: +(\d+)", report)[1]) / 100,
        )
        print(f"{isa}, {name}: {count} multiplies in {cycles} cycles, {count / cycles / a_cycle:.0%} of peak")
    with tempfile.TemporaryDirectory() as scratch:
        instruction_counts(Path(scratch))


if __name__ == "__main__":
    main()
