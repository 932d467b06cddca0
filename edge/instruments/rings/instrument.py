"""Finds, decodes and centres ring-coded targets."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import cv2

from edge._rings import LEAST_SIDE, Survey
from edge.engine.model_folder import ModelFolder
from edge.errors import SettingError
from edge.instruments.camera import CameraInstrument
from edge.instruments.rings.families import Family
from edge.instruments.rings.findings import RingTarget
from edge.instruments.rings.rivals import rule
from edge.instruments.rings.second_look import Enlarge, look_again
from edge.instruments.rings.super_resolution import SuperResolution
from edge.records import Frame, Record
from edge.vision.quality import Limits, degrade

_PATIENCE = 8
_PIXELS_A_PATCH = 1_000_000


class Rings(CameraInstrument[Record[RingTarget]]):
    """`codes` is a table of the user's own, as a file or as code by id. `radii` are the ring's, in dot radii.

    `upscale` is "network", "bicubic" or "none". `thorough` enlarges every doubtful patch, however many.
    """

    name = "rings"
    keeps_depth = True
    limits = Limits(saturated_share=1)  # A sheet of targets is mostly white.

    def __init__(
        self,
        family: str = "schneider12",
        *,
        codes: str | os.PathLike[str] | Mapping[int, int] | None = None,
        radii: tuple[float, float] | None = None,
        dots: bool = False,
        upscale: str = "network",
        scale: int = 2,
        thorough: bool = False,
        model: str | Path | None = None,
        backend: str | None = None,
        threads: int = 1,
    ) -> None:
        self.family = Family.choose(family, codes, radii)
        self._dots, self._thorough = dots, thorough
        self._enlarge: Enlarge | None = None
        if upscale not in ("network", "bicubic", "none"):
            raise SettingError(f"upscale must be network, bicubic or none, not {upscale!r}")
        if scale not in (2, 3, 4):
            raise SettingError(f"scale must be 2, 3 or 4, not {scale!r}")
        if upscale == "network":
            self._enlarge = SuperResolution(scale, model, backend, threads)
        elif upscale == "bicubic":
            self._enlarge = partial(cv2.resize, dsize=None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        super().__init__(ModelFolder.open(self.name, model).identity)

    def _measure(self, frame: Frame, record: Record[RingTarget]) -> None:
        grey = frame.image if frame.image.ndim == 2 else cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
        if min(grey.shape) < LEAST_SIDE:
            record.status = "unusable"
            record.warnings.append("the picture is too small to hold a target")
            return
        layout = self.family.layout
        survey = Survey(grey, layout)
        readings = survey.read()
        clear = [reading for reading in readings if reading.is_clear]
        doubts = [reading for reading in readings if not reading.is_clear]
        if self._enlarge:
            # Where small targets have been read, more are likely, and among many large ones, few.
            small = sum(reading.outline[3] < 2 for reading in clear)
            patience = small + grey.size / _PIXELS_A_PATCH + max(_PATIENCE - (len(clear) - small) / 4, 2)
            patience = math.inf if self._thorough else patience
            clear += look_again(survey, grey, doubts, layout, self._enlarge, patience)
            doubts = [reading for reading in doubts if not survey.is_claimed(reading)]

        ruling = rule(survey, clear, doubts, self.family)
        if ruling.warning and ruling.is_wrong_family:
            degrade(record, ruling.warning)
        elif ruling.warning:
            record.warnings.append(ruling.warning)
        targets = [RingTarget.of(r, self.family.id_of(r.code), layout.outer) for r in ruling.accepted]
        targets.sort(key=lambda target: (target.id, target.y, target.x))
        if twice := [number for number, count in Counter(t.id for t in targets).items() if count > 1]:
            more = f" and {len(twice) - 10} more" if len(twice) > 10 else ""
            record.warnings.append(f"ids that occur more than once: {', '.join(map(str, twice[:10]))}{more}")
        dots = [RingTarget.of(reading, None, 1) for reading in survey.dots()] if self._dots else []
        record.findings = [*targets, *sorted(dots, key=lambda dot: (dot.y, dot.x))]
