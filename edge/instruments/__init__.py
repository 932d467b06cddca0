"""The instruments by name. Each has a folder here, a command in `edge.cli` and a sample."""

from pathlib import Path

INSTRUMENTS = ("sonar", "impact", "plate", "rings", "sphere")
SAMPLES = Path(__file__).parents[1] / "samples"


def sample_of(instrument: str) -> Path:
    return next(path for path in SAMPLES.iterdir() if path.stem == instrument)
