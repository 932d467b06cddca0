"""Folders of recordings with known contacts: writing simulated ones, and scoring on any."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from edge.errors import InputError
from edge.instruments.sonar.instrument import Sonar
from edge.instruments.sonar.waterfall import PICTURE_PIXELS_A_CELL, SIDES, as_picture
from edge.sinks.labels import LabelFiles, Mark
from edge.sources.recordings import read_pings
from edge_export.evaluation import Evaluation, share
from edge_export.sonar.scenes import survey_scenes
from edge_export.sonar.scores import surveys
from edge_export.sonar.survey import Survey, Target
from edge_export.sonar.xtf_writer import write_xtf

FACTS = "facts.json"


class Known(msgspec.Struct, omit_defaults=True):
    channel: Literal["port", "starboard"]
    pings: tuple[float, float]
    samples_from_nadir: tuple[float, float]
    label: str = ""
    lat: float | None = None
    lon: float | None = None


class Facts(msgspec.Struct):
    contacts: list[Known] = msgspec.field(default_factory=list, name="contacts_not_exhaustive")


def write_surveys(out: Path, count: int, seed: int) -> None:
    """Each line as XTF, and each of its sides as a labelled picture."""
    facts = {}
    with closing(LabelFiles(out)) as files:
        for number, survey in enumerate(surveys(seed, count)):
            stem, zoom = f"line{number:03d}", PICTURE_PIXELS_A_CELL
            write_xtf(out / f"{stem}.xtf", survey.pings)
            facts[f"{stem}.xtf"] = Facts([_known(survey, t) for t in survey.targets if not t.hidden])
            for side, scene in zip(SIDES, survey_scenes(survey), strict=True):
                marks = [Mark("contact", box.reshape(2, 2) * zoom) for box in scene.boxes]
                files.add(f"{stem}_{side}", as_picture(scene.levels), marks)
    (out / FACTS).write_bytes(msgspec.json.format(msgspec.json.encode(facts)))


def _known(survey: Survey, target: Target) -> Known:
    device = survey.device
    near, first, far, last = (
        (np.array(target.box_m) / ((device.range_m / device.samples, device.step_m) * 2)).round(1).tolist()
    )
    return Known(
        SIDES[target.side], (first, last), (near, far), target.kind, float(target.lat), float(target.lon)
    )


def evaluate(sonar: Sonar, folder: Path) -> Evaluation:
    """A known contact is found if a contact's centre lies in its box."""
    try:
        listed = msgspec.json.decode((folder / FACTS).read_text("utf-8-sig"), type=dict[str, Facts])
    except OSError as error:
        raise InputError(f"{folder} holds no pictures, and no {FACTS} that lists contacts") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{folder / FACTS}: {error}") from error
    found = known = reported = 0
    for name, facts in listed.items():
        if not facts.contacts:
            continue
        contacts = [c for record in sonar.run(folder / name) for c in record.findings]
        nadir = len(next(iter(read_pings(folder / name))).port) - 0.5
        for each in facts.contacts:
            (first, last), (near, far) = each.pings, each.samples_from_nadir
            found += any(
                c.side == each.channel and first <= c.y <= last and near <= abs(c.x - nadir) <= far
                for c in contacts
            )
        known, reported = known + len(facts.contacts), reported + len(contacts)
    return Evaluation({"found": share(found, known), "known_contacts": known, "contacts": reported})
