"""Scores the whole instrument, from pings or pictures to contacts."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from edge.instruments.sonar.instrument import Sonar
from edge.records import Array, Contact, Finding
from edge.vision.boxes import ious
from edge.vision.scoring import Tally
from edge_export.evaluation import LOWEST_SCORE, share
from edge_export.sets import read_set
from edge_export.sonar.echoes import Device
from edge_export.sonar.survey import Survey, Target, simulate

VALIDATION_SEED = 7_000_001
TEST_SEED = 9_000_001
_LINE_M = 100


def surveys(seed: int, count: int) -> Iterator[Survey]:
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        yield simulate(rng, Device.random(rng), _LINE_M, small=5, large=int(rng.random() < 0.3))


def true_box(survey: Survey, target: Target) -> Array:
    """In the raw waterfall, as contacts are."""
    near, first, far, last = target.box_m
    samples = survey.device.samples
    xs = np.array([near, far]) * (samples / survey.device.range_m)
    x0, x1 = samples + xs if target.side else samples - xs[::-1]
    box: Array = np.array([x0, first / survey.device.step_m, x1, last / survey.device.step_m]) - 0.5
    return box


def _boxes(findings: Iterable[Finding]) -> Array:
    return np.reshape([finding.box for finding in findings], (-1, 4))


def match(tally: Tally, sonar: Sonar, survey: Survey) -> list[tuple[Target, Contact]]:
    """Run a survey, add it to the tally, and pair each target with the contact that found it."""
    contacts = [c for r in sonar.run_pings(survey.pings) for c in r.findings]
    targets = [target for target in survey.targets if not target.hidden]
    truth = np.reshape([true_box(survey, t) for t in targets], (-1, 4))
    hidden = np.reshape([true_box(survey, t) for t in survey.targets if t.hidden], (-1, 4))
    centres = np.reshape([(c.x, c.y) for c in contacts], (-1, 1, 2))
    within: Array = (centres >= hidden[:, :2]) & (centres <= hidden[:, 2:])
    excused = np.any(np.all(within, axis=2), axis=1)
    excused &= ious(_boxes(contacts), truth).max(axis=1, initial=0) < tally.min_iou
    contacts = [contact for contact, skip in zip(contacts, excused, strict=True) if not skip]
    finders = tally.add(_boxes(contacts), np.array([c.score for c in contacts]), truth)
    return [(targets[found], contacts[finder]) for found, finder in finders.items()]


def miss_m(target: Target, contact: Contact) -> float:
    if contact.lat is None or contact.lon is None:
        return math.inf
    east = (contact.lon - target.lon) * math.cos(math.radians(target.lat))
    return math.hypot(contact.lat - target.lat, east) * 111_250


def on_surveys(make: Callable[..., Sonar], lines: Iterable[Survey]) -> dict[str, float]:
    eager, default = make(min_score=LOWEST_SCORE), make()
    ranked, chosen, length_m = Tally(), Tally(), 0.0
    pairs = []
    for survey in lines:
        match(ranked, eager, survey)
        pairs += match(chosen, default, survey)
        length_m += survey.length_m
    hits, false = chosen.counts()
    spheres = [(t, c) for t, c in pairs if t.kind in ("hollow", "solid")]
    heights = [abs(c.height_m / t.height_m - 1) for t, c in pairs if c.height_m is not None]
    return {
        "simulated_objects": chosen.truths,
        "simulated_ap50": ranked.average_precision(),
        "simulated_found": hits / max(chosen.truths, 1),
        "simulated_false_per_km": 1000 * false / length_m,
        "simulated_within_half_metre": _mean([miss_m(*pair) <= 0.5 for pair in pairs]),
        "simulated_within_stated_error": _mean([miss_m(t, c) <= (c.position_error_m or 0) for t, c in pairs]),
        "simulated_hollow_or_solid_right": _mean([t.kind == c.interior for t, c in spheres]),
        "simulated_height_median_relative_error": float(np.median(heights)) if heights else math.nan,
    }


def on_pictures(sonar: Sonar, folder: Path, split: str) -> dict[str, float]:
    effigies, wrecks, empty = Tally(0.2), Tally(0.2), []
    tiles = read_set(folder / "sdvd").part(split)
    for tally, pictures in (effigies, tiles), (wrecks, read_set(folder / "klsg").part(split)):
        for tile in pictures:
            findings = sonar.measure(tile.picture()).findings
            tally.add(_boxes(findings), np.array([f.score for f in findings]), tile.boxes - 0.5)
            if tally is wrecks and not len(tile.boxes):
                empty.append(bool(findings))
    return {
        "sdvd_found": effigies.counts()[0] / effigies.truths,
        "sdvd_other_contacts_a_tile": effigies.counts()[1] / len(tiles),
        "klsg_empty_with_a_contact": _mean(empty),
        "klsg_ships_and_planes_found": wrecks.counts()[0] / wrecks.truths,
    }


def _mean(outcomes: list[bool]) -> float:
    return share(sum(outcomes), len(outcomes))
