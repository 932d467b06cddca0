"""Follows a recipe: `python -m edge_export RECIPE --data DIR --out MODEL`."""

from __future__ import annotations

import enum
import importlib
import math
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer

from edge.engine.backends import BACKENDS
from edge.engine.model_folder import ModelFolder
from edge_export.commands import MaxLoss, reporting
from edge_export.publishing import FLOAT, Allowance, publish, record_scores, simulated_check
from edge_export.recipe import Recipe
from edge_export.task import task_for


class Step(str, enum.Enum):
    train = "train"
    export = "export"
    score = "score"


def follow(
    recipe: Annotated[Path, typer.Argument(help="A TOML file, such as export/recipes/sonar.toml.")],
    data: Annotated[Path, typer.Option(help="The folder of public data sets.")],
    out: Annotated[Path, typer.Option(help="The model folder. An unfinished run in it goes on.")],
    step: Annotated[list[Step] | None, typer.Option(help="Only these steps.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="For each stage, instead of its steps.")
    ] = None,
    backend: Annotated[list[str] | None, typer.Option(help="Score only on these, or in float.")] = None,
    max_loss: MaxLoss = 1.0,
) -> None:
    """Train a model, export it and score it."""
    with reporting(": the same command goes on"):
        plan, device = Recipe.read(recipe), "cuda" if torch.cuda.is_available() else "cpu"
        if minutes:
            for schedule in plan.schedule, *plan.further:
                schedule.minutes, schedule.steps = minutes, math.inf
        steps = importlib.import_module(f"edge_export.{plan.instrument}.steps")
        if not step or Step.train in step:
            steps.train(plan, data, out, device)
        if not step or Step.export in step:
            task, card = task_for(plan.instrument), ModelFolder.open(plan.instrument, out).card
            with simulated_check(task) as check:
                publish(task, out, steps.samples(plan, card, data), check, Allowance(max_loss), device)
        if not step or Step.score in step:
            record_scores(out, partial(steps.scores, plan, data), backend or [FLOAT, *BACKENDS])


if __name__ == "__main__":
    typer.run(follow)
