"""What training, exporting and scoring need to know of an instrument."""

from __future__ import annotations

import importlib
import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from torch import Tensor, nn

from edge.engine.model_folder import Card
from edge.errors import SettingError
from edge_export.evaluation import Evaluation
from edge_export.feeding import Samples
from edge_export.sets import LabelledSet
from edge_export.training import Loss


class Task(ABC):
    """Each instrument has one, as `TASK` in `edge_export/<instrument>/task.py`."""

    batch: ClassVar[int]
    learning_rate: ClassVar[float]
    """Both for fine-tuning on a CPU."""
    check_pictures: ClassVar[int]
    """How many simulated pictures tell a loss of one point from chance."""
    takes_any_size: ClassVar[bool] = True
    needs_objects: ClassVar[bool] = True
    """Whether a set with no labelled object has nothing to teach."""
    calibration_crops: ClassVar[int] = 384

    @abstractmethod
    def network(self, card: Card) -> nn.Module:
        """With fresh weights. It takes uint8 NHWC and returns a sequence of tensors."""

    @abstractmethod
    def output_names(self, card: Card) -> Sequence[str]: ...

    @abstractmethod
    def loss(self, card: Card) -> Loss: ...

    @abstractmethod
    def samples(self, card: Card, data: LabelledSet) -> Samples:
        """Crops of a user's pictures. A simulator may add some, if it needs no other file."""

    @abstractmethod
    def evaluate(self, model: Path | None, backend: str | None, data: LabelledSet) -> Evaluation:
        """Run the whole instrument. Truth of its own kind, such as `pairs.csv`, lies in `data.folder`."""

    @abstractmethod
    def simulate(self, out: Path, count: int, seed: int, backgrounds: Path | None = None) -> None:
        """Write a set that `read_set` reads. `backgrounds` is a folder of photos to draw on."""

    def settings(self, card: Card, data: LabelledSet) -> dict[str, Any]:
        """Those of a model that is about to learn `data`. `card` has the old ones, and the new preset."""
        return card.settings

    def carried_over(self, name: str, old: Tensor, old_card: Card, card: Card) -> Tensor:
        """An old weight as the new network should start with it. One of the wrong shape is dropped."""
        return old


def task_for(instrument: str) -> Task:
    module = f"edge_export.{instrument}"
    if not (instrument.isidentifier() and importlib.util.find_spec(module) and _is_instrument(module)):
        raise SettingError(f"{instrument!r} is not an instrument")
    task: Task = importlib.import_module(f"{module}.task").TASK
    return task


def _is_instrument(module: str) -> bool:
    return hasattr(importlib.import_module(module), "__path__") and bool(
        importlib.util.find_spec(f"{module}.task")
    )
