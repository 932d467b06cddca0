"""How the recipe for the rings' super-resolution is followed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import torch

from edge.engine.model_folder import Card
from edge.instruments.rings.families import named
from edge.instruments.rings.super_resolution import NetworkSettings
from edge_export.feeding import Samples
from edge_export.recipe import CHECKPOINT, Recipe, fit, summary, write_card
from edge_export.rings import pairs
from edge_export.rings.loss import Loss, Perceptual
from edge_export.rings.net import PRESETS, Edsr
from edge_export.rings.targets import grid_shot
from edge_export.rings.truth import Ring, Shot, TruthFile
from edge_export.training import Trainer

_TEST_SEED = 9_000_001


class Options(msgspec.Struct, forbid_unknown_fields=True):
    scales: list[int]
    real_set: str
    real_pairs: list[str]
    """These are learned from, and the set's other pairs are scored."""
    plain_share: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.0
    """Of the minutes, spent on L1 alone."""
    perceptual: Perceptual = "vgg19"
    perceptual_file: str | None = None
    """Its weights, within the data folder. Otherwise they are downloaded from Hugging Face."""


def _real_shots(options: Options, data: Path, to_learn: bool) -> Iterator[Shot]:
    truth = TruthFile.read(data / options.real_set)
    learned = tuple(f"_{pair}.png" for pair in options.real_pairs)
    return truth.shots([name for name in truth.targets if name.endswith(learned) == to_learn])


def samples(recipe: Recipe, card: Card, data: Path) -> Samples:
    options = msgspec.convert(recipe.options, Options)
    return partial(pairs.samples, pairs.cut_scenes(_real_shots(options, data, to_learn=True)))


def train(recipe: Recipe, data: Path, out: Path, device: str) -> None:
    """First on L1 alone, whose steps cost under half as much, and then more gently on the whole loss."""
    options, whole = msgspec.convert(recipe.options, Options), recipe.schedule
    torch.manual_seed(whole.seed)
    loss = Loss(options.perceptual, data / options.perceptual_file if options.perceptual_file else None)
    card = recipe.card(NetworkSettings(options.scales, PRESETS[recipe.preset].reach))
    model, pair_stream = Edsr(recipe.preset, options.scales), samples(recipe, card, data)
    first = replace(whole, minutes=whole.minutes * options.plain_share)
    second = replace(
        whole,
        minutes=whole.minutes - first.minutes,
        learning_rate=whole.learning_rate * (1 - options.plain_share),
        seed=whole.seed + 1,
    )
    out.mkdir(parents=True, exist_ok=True)
    plain = Trainer(model, Loss("none"), first, out / f"plain-{CHECKPOINT}", device)
    plain.fit(pair_stream)
    fit(model, loss, pair_stream, msgspec.structs.replace(recipe, schedule=second), card, out, device)
    card.training |= {"perceptual": options.perceptual, "first_on_l1_alone": summary(plain, first, device)}
    write_card(out, card)


def scores(recipe: Recipe, data: Path, model: Path, backend: str) -> dict[str, float]:
    from edge_export.rings.scoring import count, rings_for  # Training needs no compiled kernel.

    options, rng = msgspec.convert(recipe.options, Options), np.random.default_rng(_TEST_SEED)
    real = rings_for(TruthFile.read(data / options.real_set).ring, model=model, backend=backend)
    shots = list(_real_shots(options, data, to_learn=False))
    counts = {f"real_reduced_{n}": count(real, (shot.reduced(n) for shot in shots)) for n in (4, 6)}
    family = named("schneider12")
    far = (grid_shot(rng, family, radius, tilt) for radius in (1.5, 2, 2.5) for tilt in (0, 30, 45, 60))
    counts["simulated_far"] = count(
        rings_for(Ring(*family.layout, family.name), model=model, backend=backend), far
    )
    figures: dict[str, float] = {}
    for name, counted in counts.items():
        figures |= {f"{name}_decoded": counted.decoded, f"{name}_wrong": len(counted.wrong)}
    return figures
