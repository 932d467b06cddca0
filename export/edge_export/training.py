"""One training loop for every network: bounded by the clock, and resumable."""

from __future__ import annotations

import copy
import logging
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from edge_export.feeding import Batch, Samples, batches

log = logging.getLogger("edge")

Loss = Callable[..., Tensor]

_SAVE_EVERY_S = 30
_WARM_UP = 0.03


@dataclass
class Schedule:
    minutes: float
    batch: int
    learning_rate: float
    weight_decay: float = 0.03
    seed: int = 0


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
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=self._device.type == "cuda")
        self.seconds = 0.0
        self.losses: list[float] = []
        if checkpoint.exists():
            self._restore()

    def fit(self, samples: Samples) -> None:
        torch.backends.cudnn.benchmark = self._device.type == "cuda"
        total_s, saved_s, start = self._schedule.minutes * 60, self.seconds, None
        seed = [self._schedule.seed, len(self.losses)]
        pending: list[Tensor] = []
        with closing(batches(samples, self._schedule.batch, seed, self._device)) as feed:
            while self.seconds < total_s:
                pending.append(self._step(next(feed), self.seconds / total_s, len(self.losses) + len(pending)))
                # The first step pays for starting the workers, which is not training.
                start = start or time.monotonic() - self.seconds
                self.seconds = time.monotonic() - start
                if self.seconds >= min(total_s, saved_s + _SAVE_EVERY_S):
                    recent = torch.stack(pending).tolist()
                    self.losses += recent
                    step, loss = len(self.losses), sum(recent) / len(recent)
                    log.info("%.0f of %.0f s, step %d, loss %.4f", self.seconds, total_s, step, loss)
                    pending, saved_s = [], self.seconds
                    self._save()
        self._result.load_state_dict(self._average.state_dict())
        self._result.eval()

    def _step(self, batch: Batch, progress: float, step: int) -> Tensor:
        rate = min(progress / _WARM_UP + 0.01, 1) * (0.51 + 0.49 * math.cos(math.pi * progress))
        for group in self._optimiser.param_groups:
            group["lr"] = self._schedule.learning_rate * rate
        pixels, *truth = batch
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._device.type == "cuda"):
            outputs = self._model(pixels)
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

    def _save(self) -> None:
        state = {f"model/{name}": t for name, t in self._model.state_dict().items()}
        state |= {f"average/{name}": t for name, t in self._average.state_dict().items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            state |= {f"{index}/{name}": t for name, t in moments.items()}
        state |= {"run/seconds": torch.tensor(self.seconds), "run/losses": torch.tensor(self.losses)}
        partial = self._checkpoint.with_suffix(".partial")
        save_file({name: t.cpu().contiguous() for name, t in state.items()}, partial)
        partial.replace(self._checkpoint)

    def _restore(self) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(self._checkpoint).items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = tensor
        self._model.load_state_dict(parts.pop("model"))
        self._average.load_state_dict(parts.pop("average"))
        run = parts.pop("run")
        self.seconds, self.losses = float(run["seconds"]), run["losses"].tolist()
        moments = {int(index): state for index, state in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        # The fused optimiser wants its moments laid out like the weights.
        for weight, state in self._optimiser.state.items():
            for name in ("exp_avg", "exp_avg_sq"):
                state[name] = torch.empty_like(weight).copy_(state[name])
