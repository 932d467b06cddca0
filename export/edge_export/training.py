"""One training loop for every network: bounded by the clock or by steps, and resumable."""

from __future__ import annotations

import copy
import logging
import math
import os
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from edge.cli.terminal import progress_bar
from edge.errors import ModelError
from edge_export import team
from edge_export.feeding import Batch, Samples, batches
from edge_export.muon import Muon

log = logging.getLogger("edge")

Loss = Callable[..., Tensor]

_SAVE_EVERY_S = 30
_WARM_UP = 0.03
_HELD_OUT_BATCHES = 4


@dataclass(kw_only=True)
class Schedule:
    minutes: float = math.inf
    steps: float = math.inf
    """A run ends with whichever of the two comes first."""
    batch: int
    learning_rate: float
    weight_decay: float = 0.03
    seed: int = 0
    muon: bool = False
    """The optimiser: Muon, or else AdamW."""

    def __post_init__(self) -> None:
        if not 0 < min(self.minutes, self.steps) < math.inf:
            raise ValueError("a schedule needs its minutes or its steps")

    def progress(self, seconds: float, steps: int) -> float:
        return max(seconds / 60 / self.minutes, steps / self.steps)


def write_whole(path: Path, content: bytes) -> None:
    """After a crash or a power cut, the file holds the old content or the new."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


class Trainer:
    """Trains `model`, and leaves in it a running average of its late weights."""

    def __init__(
        self, model: nn.Module, loss: Loss, schedule: Schedule, checkpoint: Path, device: str
    ) -> None:
        self._result, self._loss, self._schedule, self._checkpoint = model, loss, schedule, checkpoint
        self._device = torch.device(device)
        self._model = copy.deepcopy(model).to(self._device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self._average = copy.deepcopy(self._model)
        weights = list(self._model.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": schedule.weight_decay},
            {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
        ]
        optimiser = Muon if schedule.muon else torch.optim.AdamW
        self._optimiser = optimiser(groups, betas=(0.9, 0.99), fused=self._device.type == "cuda")
        self.seconds = 0.0
        self.losses: list[float] = []
        self.held_out_losses: list[list[float]] = []
        """Step and loss, from each time that the state was saved."""
        if saved := team.leaders(lambda: checkpoint.read_bytes() if checkpoint.exists() else None):
            try:
                self._restore(load(saved))
            except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
                raise ModelError(f"{checkpoint} is damaged, or from another network") from error
        self._forward = self._model
        if team.size() > 1:
            self._forward = DistributedDataParallel(self._model, find_unused_parameters=True)

    def fit(self, samples: Samples, held_out: Samples | None = None) -> None:
        torch.backends.cudnn.benchmark = self._device.type == "cuda"
        size, leads = self._schedule.batch, team.rank() == 0
        seed = [self._schedule.seed, len(self.losses), team.rank()]
        checks = (
            list(islice(batches(held_out, size, [0], torch.device("cpu")), _HELD_OUT_BATCHES))
            if held_out
            else []
        )
        pending: list[Tensor] = []
        saved_s, start, done = self.seconds, None, self._schedule.progress(self.seconds, len(self.losses))
        with (
            closing(batches(samples, size, seed, self._device)) as feed,
            progress_bar("training", leads) as show,
        ):
            while done < 1:
                pending.append(self._step(next(feed), done, len(self.losses) + len(pending)))
                # The first step pays for starting the workers, which is not training.
                now = team.leaders(time.monotonic)
                start = start or now - self.seconds
                self.seconds = now - start
                show(done := self._schedule.progress(self.seconds, len(self.losses) + len(pending)))
                if done >= 1 or self.seconds >= saved_s + _SAVE_EVERY_S:
                    self._note(torch.stack(pending).tolist(), checks)
                    pending, saved_s = [], self.seconds
        self._result.load_state_dict(self._average.state_dict())
        self._result.eval()

    def _step(self, batch: Batch, progress: float, step: int) -> Tensor:
        rate = min(progress / _WARM_UP + 0.01, 1) * (0.51 + 0.49 * math.cos(math.pi * progress))
        for group in self._optimiser.param_groups:
            group["lr"] = self._schedule.learning_rate * rate
        pixels, *truth = batch
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._device.type == "cuda"):
            outputs = self._forward(pixels)
        loss = self._loss(outputs, *truth)
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._model.parameters(), 5.0)
        self._optimiser.step()
        if step % 4 == 0:
            means, latest = (
                [t for t in model.state_dict().values() if t.is_floating_point()]
                for model in (self._average, self._model)
            )
            torch._foreach_lerp_(means, latest, max(0.01, min(1.0, 40 / (step + 1))))
        return loss.detach()

    def _note(self, recent: list[float], checks: list[Batch]) -> None:
        self.losses += recent
        step, mean = len(self.losses), sum(recent) / len(recent)
        if team.rank():
            return
        if not math.isfinite(mean):
            raise ModelError(f"the loss is no longer a number, by step {step}")
        done = min(self._schedule.progress(self.seconds, step), 1)
        line = f"{done:.0%} after {self.seconds:.0f} s, step {step}, loss {mean:.4f}"
        if checks:
            self.held_out_losses.append([step, self._mean_loss(checks)])
            line += f", held out {self.held_out_losses[-1][1]:.4f}"
        self._save()
        log.info("%s", line)

    @torch.no_grad()
    def _mean_loss(self, checks: list[Batch]) -> float:
        model = copy.deepcopy(self._average)  # In training mode, which moves its batch norms.
        on_device = ([part.to(self._device) for part in batch] for batch in checks)
        return sum(float(self._loss(model(pixels), *truth)) for pixels, *truth in on_device) / len(checks)

    def _save(self) -> None:
        state = {f"model/{name}": t for name, t in self._model.state_dict().items()}
        state |= {f"average/{name}": t for name, t in self._average.state_dict().items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            state |= {f"{index}/{name}": t for name, t in moments.items()}
        run = {"seconds": self.seconds, "losses": self.losses, "held_out": self.held_out_losses}
        state |= {f"run/{name}": torch.tensor(values, dtype=torch.float64) for name, values in run.items()}
        write_whole(self._checkpoint, save({name: t.cpu().contiguous() for name, t in state.items()}))

    def _restore(self, state: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in state.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = tensor
        self._model.load_state_dict(parts.pop("model"))
        self._average.load_state_dict(parts.pop("average"))
        run = parts.pop("run")
        self.seconds, self.losses = float(run["seconds"]), run["losses"].tolist()
        self.held_out_losses = run["held_out"].tolist()
        moments = {int(index): state for index, state in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        # The fused optimiser wants its moments laid out like the weights.
        for weight, state in self._optimiser.state.items():
            for name in ("exp_avg", "exp_avg_sq"):
                state[name] = torch.empty_like(weight).copy_(state[name])
