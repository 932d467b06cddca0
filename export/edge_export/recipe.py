"""A recipe, and the folder that following it fills."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors.torch import load_file, save
from torch import nn

from edge.engine.model_folder import CARD, WEIGHTS, Card, Credit, ModelFolder, checksum
from edge.errors import InputError
from edge_export.feeding import Samples
from edge_export.training import Loss, Schedule, Trainer, write_whole

CHECKPOINT = "checkpoint.safetensors"


class Recipe(msgspec.Struct, forbid_unknown_fields=True):
    instrument: str
    preset: str
    schedule: Schedule
    further: list[Schedule] = []
    """Later stages, each of which starts from the weights of the one before."""
    data: list[Credit] = []
    options: dict[str, Any] = {}
    """The instrument's own."""

    @classmethod
    def read(cls, path: Path) -> Recipe:
        try:
            return msgspec.toml.decode(path.read_text("utf-8-sig"), type=cls)
        except (OSError, ValueError, msgspec.MsgspecError) as error:
            raise InputError(f"{path}: {error}") from error

    def card(self, settings: msgspec.Struct) -> Card:
        plain = msgspec.json.decode(msgspec.json.encode(settings))
        return Card(instrument=self.instrument, preset=self.preset, settings=plain, data=self.data)


def write_card(folder: Path, card: Card, *new_files: str) -> None:
    card.sha256 |= {name: checksum(folder / name) for name in new_files}
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / CARD, msgspec.json.format(msgspec.json.encode(card)) + b"\n")


def write_weights(model: nn.Module, folder: Path) -> None:
    write_whole(
        folder / WEIGHTS, save({name: tensor.contiguous() for name, tensor in model.state_dict().items()})
    )


def summary(trainer: Trainer, schedule: Schedule, device: str) -> dict[str, Any]:
    """What a card says of a run."""
    return {
        "device": device,
        "minutes": round(trainer.seconds / 60, 1),
        "steps": len(trainer.losses),
        "batch": schedule.batch,
        "loss": [round(float(part.mean()), 4) for part in np.array_split(trainer.losses, 10) if len(part)],
    }


def fit(
    model: nn.Module, loss: Loss, samples: Samples, recipe: Recipe, card: Card, out: Path, device: str
) -> None:
    """Train, going on from the checkpoint in `out` if there is one, and leave the weights there."""
    write_card(out, card)
    trainer = Trainer(model, loss, recipe.schedule, out / CHECKPOINT, device)
    trainer.fit(samples)
    write_weights(model, out)
    card.training = summary(trainer, recipe.schedule, device)
    write_card(out, card, WEIGHTS)


def fit_further(
    model: nn.Module, loss: Loss, samples: Samples, recipe: Recipe, card: Card, out: Path, device: str
) -> None:
    """After `fit`, train through the recipe's later stages."""
    for stage, schedule in enumerate(recipe.further, 2):
        trainer = Trainer(model, loss, schedule, out / CHECKPOINT.replace(".", f"{stage}."), device)
        trainer.fit(samples)
        write_weights(model, out)
        card.training.setdefault("further", []).append(summary(trainer, schedule, device))
        write_card(out, card, WEIGHTS)


def load_weights(model: nn.Module, folder: ModelFolder) -> None:
    model.load_state_dict(load_file(folder.file(WEIGHTS)))
    model.eval()
