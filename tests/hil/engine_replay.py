"""Runs what engine_record.py wrote, on a board or an emulator, and demands the same bytes.

python engine_replay.py FOLDER ISA...    # The instruction sets that this processor must offer.
"""

import sys
from pathlib import Path

import numpy as np

from edge.engine.network import Network, available_isas


def load(path):
    with np.load(path) as arrays:
        return list(arrays.values())


def main(folder, isas):
    if available_isas() != isas:
        sys.exit(f"this processor offers {available_isas()}, not {isas}")
    paths = sorted(folder.glob("*.onnx"))
    if not paths:
        sys.exit(f"{folder} holds no graphs")
    failures = []
    for number, path in enumerate(paths):
        inputs, expected = load(path.with_suffix(".inputs.npz")), load(path.with_suffix(".outputs.npz"))
        for isa in isas:
            outputs = Network(path, "native", threads=1 + number % 2, isa=isa).run(*inputs)
            if [array.tobytes() for array in outputs] != [array.tobytes() for array in expected]:
                failures.append(f"{path.name} differs on {isa}")
    if failures:
        sys.exit("\n".join(failures))
    print(f"{len(paths)} graphs give the recorded bytes on {', '.join(isas)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
