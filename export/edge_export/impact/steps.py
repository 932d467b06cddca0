"""How the impact recipe is followed."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import torch

from edge.engine.model_folder import Card, ModelFolder
from edge.instruments.impact.instrument import Impact
from edge.instruments.impact.views import Settings
from edge_export.feeding import Samples
from edge_export.impact import scores as scoring
from edge_export.impact.loss import hybrid_loss, wary_loss
from edge_export.impact.net import ImpactNet
from edge_export.impact.options import Options
from edge_export.impact.thrift import thrifty
from edge_export.photos import read_photos
from edge_export.recipe import Recipe, fit, fit_further, load_weights, write_card
from edge_export.sets import read_set

_TEST_SETS = {
    "flame_model_labelled": ("max_f", "mae", "xe_px", "ye_px", "de_px", "median_de_px", "found"),
    "web_smoke": ("max_f", "mae", "found"),
    "hpwren_smoke": ("max_f", "mae", "found"),
    "negatives": ("empty_with_a_finding",),
}


def samples(recipe: Recipe, card: Card, data: Path) -> Samples:
    return Options.of(recipe).scenes(data).samples


def train(recipe: Recipe, data: Path, out: Path, device: str) -> None:
    options = Options.of(recipe)
    torch.manual_seed(recipe.schedule.seed)
    model, card = ImpactNet(recipe.preset), recipe.card(Settings(options.min_score, options.min_flame_score))
    start = None
    if options.start_from:
        start = ModelFolder.open("impact", None if options.start_from == "shipped" else options.start_from)
        load_weights(model, start)
        card.data = start.card.data + [credit for credit in card.data if credit not in start.card.data]
    shown = samples(recipe, card, data)
    if options.small_share:
        shown = partial(thrifty, shown, recipe.schedule.batch, options.small_share)
    fit(model, wary_loss if start else hybrid_loss, shown, recipe, card, out, device)
    fit_further(model, wary_loss, shown, recipe, card, out, device)
    if start:
        card.training["earlier"] = start.card.training
        write_card(out, card)


def scores(recipe: Recipe, data: Path, model: Path, backend: str) -> dict[str, float]:
    impact, cameras = Impact(model, backend), data / "cameras"
    found: dict[str, float] = {}
    for name, wanted in _TEST_SETS.items():
        figures = scoring.on_stills(impact, read_set(cameras / "plumes" / name).part("test")).scores
        found |= {f"{name}_{figure}": figures[figure] for figure in wanted}
    photos = read_photos(cameras / "backgrounds/outdoor", "test")
    simulated = scoring.on_films(
        impact, scoring.films(photos, scoring.TEST_SEED, Options.of(recipe).test_films)
    )
    found |= {f"simulated_{figure}": value for figure, value in simulated.items()}
    return found | scoring.on_clips(impact, cameras / "plumes/clips")
