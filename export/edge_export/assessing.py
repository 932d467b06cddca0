"""Scores a model on a part of a set, and draws what went wrong."""

from __future__ import annotations

import json
import logging
from pathlib import Path
from typing import Any

from edge.engine.model_folder import ModelFolder
from edge.errors import InputError, SettingError
from edge.sinks.folder import new_run_folder
from edge_export.evaluation import Evaluation
from edge_export.fine_tuning import load_set
from edge_export.sets.examples import TEST, TRAIN, VALIDATION
from edge_export.task import task_for

_ALL = "all"


def evaluated(
    instrument: str,
    folder: Path,
    split: str | None,
    model: Path | None,
    backend: str | None,
    out: Path | None,
) -> dict[str, Any]:
    task, identity = task_for(instrument), ModelFolder.open(instrument, model).identity
    if split is not None and split.lower() not in (TRAIN, VALIDATION, TEST, _ALL):
        raise SettingError(f"split must be train, val, test or all, not {split!r}")
    data = load_set(folder)
    split = split.lower() if split else next(filter(data.part, (TEST, VALIDATION)), _ALL)
    if split != _ALL and not (data := data.part(split)):
        raise InputError(f"{folder} has no {split} pictures")
    evaluation = task.evaluate(model, backend, data)
    scores = evaluation.rounded()
    if not data and not any(scores.values()):
        raise InputError(f"{folder} holds nothing that {instrument} can be scored on")
    report = {
        "instrument": instrument,
        "model": identity,
        "split": split,
        "pictures": len(data),
        "scores": scores,
    }
    if out is not None:
        _write(out, report, evaluation)
    return report


def _write(out: Path, report: dict[str, Any], evaluation: Evaluation) -> None:
    from edge_export import plots

    out.mkdir(parents=True, exist_ok=True)
    out = new_run_folder(out) if any(out.iterdir()) else out
    (out / "scores.json").write_text(json.dumps(report, indent=1) + "\n")
    if evaluation.curve is not None:
        plots.save_ranking(out / "precision_recall.png", evaluation)
    for kind in ("missed", "false"):
        if faults := [fault for fault in evaluation.faults if fault.kind == kind]:
            plots.save_faults(out / f"{kind}.png", faults)
    logging.getLogger("edge").info("the plots are in %s", out)
