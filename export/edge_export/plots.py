"""Pictures of a training run and of a model's faults."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edge.sinks.overlay import snippet
from edge.sources.pictures import as_bgr8
from edge_export.evaluation import Evaluation, Fault
from edge_export.training import Trainer

_COLUMNS, _MOST_FAULTS = 6, 24
_CURVE_POINTS = 100


def save_curves(path: Path, trainer: Trainer, evaluations: Mapping[str, Evaluation]) -> None:
    figure = Figure((11, 4.2), layout="constrained")
    losses, ranking = figure.subplots(1, 2)
    steps = np.array_split(np.arange(len(trainer.losses)), min(len(trainer.losses), _CURVE_POINTS))
    values = np.array(trainer.losses)
    losses.plot(
        [part.mean() + 1 for part in steps], [values[part].mean() for part in steps], label="training"
    )
    if trainer.held_out_losses:
        losses.plot(*np.transpose(trainer.held_out_losses), "o-", label="held out")
    losses.set(xlabel="step", ylabel="loss", ylim=(0, None))
    losses.legend()
    _plot_ranking(ranking, evaluations)
    _save(figure, path)


def save_ranking(path: Path, evaluation: Evaluation) -> None:
    figure = Figure((5.5, 4.5), layout="constrained")
    _plot_ranking(figure.subplots(), {"": evaluation})
    _save(figure, path)


def _plot_ranking(axes: Axes, evaluations: Mapping[str, Evaluation]) -> None:
    for name, evaluation in evaluations.items():
        label = "{} {} {:.3f}".format(name, *evaluation.headline).strip()
        axes.plot(*(evaluation.curve or ([], [])), label=label)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.01), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")


def save_faults(path: Path, faults: Sequence[Fault]) -> None:
    """The worst first."""
    worst = sorted(faults, key=lambda fault: -fault.badness)[:_MOST_FAULTS]
    rows, columns = -(-len(worst) // _COLUMNS), min(len(worst), _COLUMNS)
    figure = Figure((2.4 * columns, 2.7 * rows), layout="constrained")
    for place, fault in enumerate(worst, 1):
        x0, y0, x1, y1 = (fault.box - 0.5).tolist()
        crop = snippet(as_bgr8(fault.example.picture()), (x0, y0, x1, y1))
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(cv2.cvtColor(crop, cv2.COLOR_BGR2RGB))
        axes.set_title(f"{fault.example.path.name[-32:]}\n{fault.note}", fontsize=8, parse_math=False)
        axes.set_axis_off()
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name in a script that the font lacks.
        figure.savefig(path, dpi=100)
