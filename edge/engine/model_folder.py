"""A model folder: `card.json` and the files that it names."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from edge.engine.backends import NATIVE, TFLITE, Choice
from edge.errors import ModelError

if TYPE_CHECKING:
    from edge.engine.network import Network

FORMAT = 1
CARD = "card.json"
INT8_ONNX = "int8.onnx"
INT8_TFLITE = "int8.tflite"
FLOAT_ONNX = "float.onnx"
WEIGHTS = "weights.safetensors"

Settings = TypeVar("Settings")


class Credit(msgspec.Struct):
    """Data that the weights learned from."""

    name: str
    credit: str
    licence: str


class Card(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    instrument: str
    preset: str
    sha256: dict[str, str] = {}
    settings: dict[str, Any]
    """What the instrument needs besides the graph, such as anchors and class names."""
    data: list[Credit] = []
    training: dict[str, Any] = {}
    export: dict[str, Any] = {}
    """How closely each graph follows the weights."""
    scores: dict[str, dict[str, float | None]] = {}
    """By backend or "float", then by name."""


class _Versioned(msgspec.Struct):
    format: int


def checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    card: Card

    @classmethod
    def open(cls, instrument: str | None, path: str | Path | None = None) -> ModelFolder:
        """Open the user's folder, or else the shipped one. With no `instrument`, it may be for any."""
        folder = Path(str(resources.files("edge") / "models" / str(instrument)) if path is None else path)
        try:
            text = (folder / CARD).read_text("utf-8-sig")
            version = msgspec.json.decode(text, type=_Versioned).format
            if version > FORMAT:
                raise ModelError(f"{folder}: model format {version} needs a newer EdgeGauge")
            card = msgspec.json.decode(text, type=Card)
        except OSError as error:
            raise ModelError(f"{folder} is not a model folder: {CARD}: {error.strerror}") from error
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ModelError(f"{folder / CARD} is damaged: {error}") from error
        if instrument not in (None, card.instrument):
            raise ModelError(f"{folder} holds a model for {card.instrument}, not for {instrument}")
        return cls(folder, card)

    @property
    def identity(self) -> str:
        """The short checksum that records carry. It covers the graph and the settings."""
        parts = msgspec.json.encode([self.card.sha256.get(INT8_ONNX), self.card.settings], order="sorted")
        return hashlib.sha256(parts).hexdigest()[:8]

    def file(self, name: str) -> Path:
        """Return a file's path, once it is seen to be the one that the card names."""
        path = self.path / name
        if name not in self.card.sha256:
            raise ModelError(f"{self.path} has no {name}: `edge export` writes the graphs")
        try:
            intact = checksum(path) == self.card.sha256.get(name)
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
        if not intact:
            raise ModelError(f"{path} is damaged: its checksum is not the one in {CARD}")
        return path

    def settings(self, kind: type[Settings]) -> Settings:
        try:
            return msgspec.convert(self.card.settings, kind)
        except msgspec.ValidationError as error:
            raise ModelError(f"{self.path / CARD} has wrong settings: {error}") from error

    def network(self, backend: str | None, threads: int) -> Network:
        from edge.engine.network import Network

        choice = Choice.parse(backend)
        name = INT8_TFLITE if choice.name == TFLITE else FLOAT_ONNX if choice.device else INT8_ONNX
        return Network(self.file(name), backend, threads, is_proven=NATIVE in self.card.scores)
