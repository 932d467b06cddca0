"""Scores of the whole instrument: on stills, on simulated films and on real clips."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from edge._impact import patches
from edge.instruments.impact.extents import Point, meet
from edge.instruments.impact.instrument import Impact
from edge.instruments.impact.sight import GAP, SPECK_AREA
from edge.instruments.impact.views import SIDE
from edge.records import Box, Finding, Image, Record
from edge_export.evaluation import Evaluation, Fault, share
from edge_export.impact.films import Film, random_film
from edge_export.impact.saliency import MaskTally
from edge_export.sets import Example

TEST_SEED = 4_000_001


class Clip(msgspec.Struct):
    """An entry of `clips.json`."""

    name: str
    path: str
    seconds_per_frame: float
    event: str | None = None
    first_event_frame: int | None = None
    first_boxed_frame: int | None = None
    boxes_xyxy: dict[int, list[Box]] = {}

    def events(self, impact: Impact, folder: Path) -> list[tuple[int, Finding]]:
        return _events(impact.run(folder / self.path, sequence=True, capture_fps=1 / self.seconds_per_frame))

    def is_matched_by(self, events: Sequence[tuple[int, Finding]]) -> bool:
        """Exactly one event, in time, and on the published boxes if there are any."""
        if len(events) != 1 or self.first_event_frame is None:
            return False
        [(frame, plume)] = events
        boxes = [box for boxes in self.boxes_xyxy.values() for box in boxes]
        last = self.first_event_frame + 1 if self.first_boxed_frame is None else self.first_boxed_frame + 3
        return self.first_event_frame - 1 <= frame <= last and (
            not boxes or any(meet(plume.box, box) for box in boxes)
        )


def on_stills(impact: Impact, examples: Iterable[Example]) -> Evaluation:
    """Masks and points are scored where there is a plume. A point is that of the largest one."""
    masks, faults, errors, alarms, missed = MaskTally(), [], [], [], 0
    for example in examples:
        (record, soft), truth = impact.segment(example.picture()), example.mask()
        if (true_box := _largest_plume(truth)) is None:
            alarms.append(bool(record.findings))
            faults += [
                Fault("false", example, np.add(each.box, 0.5), each.score, each.label)
                for each in record.findings
            ]
            continue
        masks.add(soft, truth > 127)
        if record.findings:
            errors.append(_error(record.findings[0], ((true_box[0] + true_box[2]) / 2, true_box[3])))
        else:
            missed += 1
            faults.append(Fault("missed", example, np.add(true_box, 0.5), 1 - soft[truth > 127].mean() / 255))
    distances = [math.hypot(*error) for error in errors] + [math.inf] * missed
    median = float(np.median(distances)) if distances else math.nan
    scores = masks.scores() | _point_scores(errors)
    scores["median_de_px"] = median if math.isfinite(median) else math.nan
    scores |= {
        "found": share(len(errors), len(distances)),
        "empty_with_a_finding": share(sum(alarms), len(alarms)),
    }
    return Evaluation(scores, masks.curve(), faults)


def films(photos: Sequence[Image], seed: int, count: int) -> Iterator[Film]:
    return (
        random_film(np.random.default_rng([seed, index]), photos[index % len(photos)])
        for index in range(count)
    )


def on_films(impact: Impact, shown: Iterable[Film]) -> dict[str, float]:
    errors, delays, bursts, false = [], [], 0, 0
    for film in shown:
        events = _events(impact.run_frames(film))
        for burst, point in film.points.items():
            near = [event for event in events if math.hypot(*_error(event[1], point)) < 3 * burst.size]
            if near:
                events.remove(near[0])
                errors.append(_error(near[0][1], point))
                delays.append(near[0][0] - burst.frame)
        bursts, false = bursts + len(film.points), false + len(events)
    timely = sum(abs(delay) <= 1 for delay in delays)
    return _point_scores(errors) | {
        "found": len(errors) / bursts,
        "within_a_frame": timely / bursts,
        "false_events": false,
    }


def read_clips(folder: Path) -> list[Clip]:
    return msgspec.json.decode((folder / "clips.json").read_bytes(), type=list[Clip])


def on_clips(impact: Impact, folder: Path) -> dict[str, float]:
    scores = {"events_in_quiet_clips": 0.0, "smoke_clips_right": 0.0, "flame_clips_right": 0.0}
    for clip in read_clips(folder):
        events = clip.events(impact, folder)
        if clip.event is None:
            scores["events_in_quiet_clips"] += len(events)
        else:
            scores[f"{'smoke' if clip.event == 'smoke' else 'flame'}_clips_right"] += clip.is_matched_by(
                events
            )
    return scores


def _events(records: Iterable[Record]) -> list[tuple[int, Finding]]:
    return [(record.frame, plume) for record in records for plume in record.findings]


def _largest_plume(truth: Image) -> Box | None:
    """With specks dropped and parts joined as in a view of the whole picture, unless that leaves nothing."""
    gap = round(GAP * max(truth.shape) / SIDE)
    found = patches(truth, 127, round(SPECK_AREA * truth.size / SIDE**2), gap) or patches(truth, 127, 1, gap)
    return max(found, key=lambda patch: patch[1])[0] if found else None


def _error(plume: Finding, point: Point) -> Point:
    return abs(plume.x - point[0]), abs(plume.y - point[1])


def _point_scores(errors: Sequence[Point]) -> dict[str, float]:
    columns = {
        "xe_px": [x for x, _ in errors],
        "ye_px": [y for _, y in errors],
        "de_px": [math.hypot(*e) for e in errors],
    }
    return {name: share(sum(values), len(values)) for name, values in columns.items()}
