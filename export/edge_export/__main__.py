"""Follows a recipe: `python -m edge_export RECIPE --data DIR --out MODEL`."""

from __future__ import annotations

import enum
import importlib
import logging
from pathlib import Path
from typing import Annotated

import torch
import typer

from edge.errors import EdgeError
from edge_export.recipe import Recipe


class Step(str, enum.Enum):
    train = "train"
    export = "export"
    score = "score"


def follow(
    recipe: Annotated[Path, typer.Argument(help="A TOML file, such as export/recipes/sonar.toml.")],
    data: Annotated[Path, typer.Option(help="The folder of public data sets.")],
    out: Annotated[Path, typer.Option(help="The model folder. An unfinished run in it goes on.")],
    step: Annotated[list[Step] | None, typer.Option(help="Only these steps.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.001, help="In place of the recipe's.")] = None,
) -> None:
    """Train a model, export it to int8 and score it."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge").setLevel(logging.INFO)
    try:
        plan = Recipe.read(recipe)
        plan.schedule.minutes = minutes or plan.schedule.minutes
        steps = importlib.import_module(f"edge_export.{plan.instrument}.steps")
        if not step or Step.train in step:
            steps.train(plan, data, out, "cuda" if torch.cuda.is_available() else "cpu")
        if not step or Step.export in step:
            steps.export(plan, data, out)
        if not step or Step.score in step:
            steps.score(plan, data, out)
    except (EdgeError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1) from error


if __name__ == "__main__":
    typer.run(follow)
