"""The instruments by name. Each has a folder here, a command in `edge.cli` and a sample."""

from importlib import import_module
from pathlib import Path
from typing import Any

INSTRUMENTS = ("sonar", "impact", "plate", "rings", "sphere")
SAMPLES = Path(__file__).parents[1] / "samples"


def instrument_class(name: str) -> Any:
    return getattr(import_module(f"edge.instruments.{name}.instrument"), name.capitalize())


def sample_of(instrument: str) -> Path:
    return next(path for path in SAMPLES.iterdir() if path.stem == instrument)
