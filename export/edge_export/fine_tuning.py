"""From a user's labelled pictures to a model folder."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from edge.engine.model_folder import CARD, WEIGHTS, Card, Credit, ModelFolder
from edge.errors import InputError, SettingError
from edge_export import plots, team
from edge_export.evaluation import Evaluation
from edge_export.publishing import Allowance, publish, simulated_check
from edge_export.recipe import CHECKPOINT, summary, write_card, write_weights
from edge_export.sets import LabelledSet, read_set
from edge_export.sets.splitting import split
from edge_export.task import Task, task_for
from edge_export.training import Schedule, Trainer

log = logging.getLogger("edge")

CURVES = "curves.png"
PRESETS = ("edge", "paper")
_CHECKED_PICTURES = 400
_DEFAULT_MINUTES = 10.0
_SCRATCH_RATE = 2.5
"""Fresh weights learn this much faster than trained ones may."""


@dataclass
class Run:
    instrument: str
    data: Path
    out: Path
    start: Path | None = None
    """The shipped model, if None."""
    preset: str | None = None
    from_scratch: bool = False
    minutes: float | None = None
    resume: bool = False

    @property
    def workshop(self) -> Path:
        """Where the model lies until it is whole."""
        return self.out.resolve().with_name(f"{self.out.resolve().name}.partial")


def load_set(folder: Path) -> LabelledSet:
    data = read_set(folder)
    for note in data.notes if team.rank() == 0 else ():
        log.warning("%s: %s", folder, note)
    return data


def train(run: Run, allowance: Allowance, device: str) -> tuple[Evaluation, Evaluation] | None:
    """Return the scores of the model that it started from and of the new one, to a team's first process."""
    task, start = task_for(run.instrument), ModelFolder.open(run.instrument, run.start)
    team.leaders(lambda: _check_place(run))
    learned, held_out = _parts(task, run.data)
    card = team.leaders(lambda: _card(run, task, start, learned))
    torch.manual_seed(0)
    model, is_fresh = task.network(card), card.training["started_from"] is None
    if not is_fresh:
        _carry_over(task, start, model, card)
    rate = task.learning_rate * (_SCRATCH_RATE if is_fresh else 1)
    batch = task.batch * (1 if device == "cpu" else 4)
    schedule = Schedule(minutes=card.training["planned_minutes"], batch=batch, learning_rate=rate)
    trainer = Trainer(model, task.loss(card), schedule, run.workshop / CHECKPOINT, device)
    samples = task.samples(card, learned)
    trainer.fit(samples, task.samples(card, held_out) if held_out and team.rank() == 0 else None)
    leads, card.training["processes"] = team.rank() == 0, team.size()
    team.disband()
    if not leads:
        return None

    write_weights(model, run.workshop)
    card.training |= summary(trainer, schedule, device) | {
        "pictures": len(learned),
        "held_out": len(held_out),
    }
    write_card(run.workshop, card, WEIGHTS)
    log.info("exporting and checking")
    _publish(task, run.workshop, learned, allowance, device)
    before, after = (
        task.evaluate(folder, None, held_out or learned) for folder in (start.path, run.workshop)
    )
    card = ModelFolder.open(None, run.workshop).card
    card.scores = {"started_from": before.rounded(), "native": after.rounded()}
    write_card(run.workshop, card)
    plots.save_curves(run.workshop / CURVES, trainer, {"before": before, "after": after})
    run.workshop.replace(run.out.resolve())
    return before, after


def export(folder: Path, data: Path | None, allowance: Allowance, device: str) -> None:
    """On `data`, or on the set that the model learned from, or on the simulator if it learned from none."""
    card = ModelFolder.open(None, folder).card
    task = task_for(card.instrument)
    if data is None and "data" in card.training:
        data = Path(os.path.normpath(folder.resolve() / card.training["data"]))
        if not data.is_dir():
            raise SettingError(f"{folder} learned from {data}, which is gone: name pictures with --data")
    if data is not None:
        return _publish(task, folder, _parts(task, data)[0], allowance, device)
    log.info("calibrating on simulated pictures; --data names real ones")
    with simulated_check(task) as check:
        publish(task, folder, task.samples(card, check), check, allowance, device)


def _publish(task: Task, folder: Path, learned: LabelledSet, allowance: Allowance, device: str) -> None:
    # Not on the held-out pictures, which must steer nothing.
    samples = task.samples(ModelFolder.open(None, folder).card, learned)
    publish(task, folder, samples, learned.thinned(_CHECKED_PICTURES), allowance, device)


def _parts(task: Task, folder: Path) -> tuple[LabelledSet, LabelledSet]:
    learned, held_out = split(load_set(folder))
    if not learned:
        raise InputError(f"{folder} holds no pictures to train on")
    if task.needs_objects and not any(example.shapes for example in learned):
        raise InputError(f"{folder}: none of its {len(learned)} training pictures has a labelled object")
    if team.rank() == 0:
        log.info(
            "%d pictures to learn from, %d held out: %s",
            len(learned),
            len(held_out),
            ", ".join(learned.class_names),
        )
        if not held_out:
            log.warning(
                "no picture differs enough to be held out, so the scores are on the training pictures"
            )
    return learned, held_out


def _check_place(run: Run) -> None:
    if run.out.exists() and not (run.out.is_dir() and not any(run.out.iterdir())):
        raise SettingError(f"{run.out} exists: name a new folder for the model")
    if run.resume and not (run.workshop / CARD).exists():
        raise SettingError(f"there is no unfinished run in {run.workshop} to resume")
    if not run.resume and ((run.workshop / CHECKPOINT).exists() or (run.workshop / WEIGHTS).exists()):
        raise SettingError(f"{run.workshop} holds an unfinished run: add --resume, or delete it")


def _card(run: Run, task: Task, start: ModelFolder, learned: LabelledSet) -> Card:
    preset = (run.preset or start.card.preset).lower()
    if preset not in PRESETS:
        raise SettingError(f"preset must be edge or paper, not {run.preset!r}")
    if run.resume:
        card = ModelFolder.open(run.instrument, run.workshop).card
        if card.training["classes"] != learned.class_names:
            raise SettingError(f"the run in {run.workshop} learns {', '.join(card.training['classes'])}")
        if card.training["started_from"] not in (None, start.identity) or (
            run.preset and preset != card.preset
        ):
            raise SettingError(f"the run in {run.workshop} began with another --model or --preset")
    else:
        is_fresh = run.from_scratch or preset != start.card.preset
        if is_fresh and not run.from_scratch:
            log.info("the model to start from is not of preset %s, so this one starts from scratch", preset)
        own = Credit(run.data.resolve().name, "the model's maker", "not stated")
        card = Card(instrument=run.instrument, preset=preset, settings=dict(start.card.settings))
        card.settings, card.data = (
            task.settings(card, learned),
            [own] if is_fresh else [*start.card.data, own],
        )
        card.training = {"started_from": None if is_fresh else start.identity, "classes": learned.class_names}
    card.training["data"] = os.path.relpath(run.data.resolve(), run.workshop)
    card.training["planned_minutes"] = run.minutes or card.training.get("planned_minutes", _DEFAULT_MINUTES)
    write_card(run.workshop, card)
    return card


def _carry_over(task: Task, start: ModelFolder, model: nn.Module, card: Card) -> None:
    state = model.state_dict()
    for name, old in load_file(start.file(WEIGHTS)).items():
        carried = task.carried_over(name, old, start.card, card)
        if name in state and state[name].shape == carried.shape:
            state[name].copy_(carried)
