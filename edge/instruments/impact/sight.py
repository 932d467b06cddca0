"""One look through the network, and the plumes that it shows."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from edge._impact import patches
from edge.instruments.impact.extents import grown, holds, size_of
from edge.instruments.impact.findings import Plume
from edge.instruments.impact.views import SIDE, Window, as_view, exposure_ratio, network_input, strongest
from edge.records import Array, Box, Image

if TYPE_CHECKING:
    from edge.engine.network import Network

THRESHOLD, _HINT_LEVEL = 127, 24
SPECK_AREA, GAP = 12, 12
"""In pixels of the network's view."""
SMOKE_DOMINATES = 6
"""Smoke is a part of the plume once it covers this many times the flame's area."""
_NOVELTY_WEIGHT, _LEAST_NOVELTY, _MOST_NOVELTY = 3.0, 3.0, (0.0, 5.0)
_GLINT_SIDE, _GLINT_RED, _GLINT_EXCESS = 41, 220, 40
_AROUND = 20
_STEPS_A_LOGIT = 16
_SIGMOID = np.rint(255 / (1 + np.exp((128 - np.arange(256)) / _STEPS_A_LOGIT))).astype(np.uint8)


@dataclass(eq=False)
class Look:
    """What a sight's sightings share. It holds none of them: in a cycle, their maps would pile up."""

    window: Window
    difference: Array | None
    flames: list[Box] = field(default_factory=list)


@dataclass(frozen=True)
class Sighting:
    plume: Plume
    extent: Box
    """Of its flame and its smoke together."""
    look: Look
    soft: Image
    """The map that it was measured on."""
    is_hint: bool = False

    def isolation(self) -> float:
        """How many times more it has changed than the ground at its foot. Clouds drift in company."""
        difference, window = self.look.difference, self.look.window
        if difference is None:
            return math.inf
        x0, y0, x1, y1 = (
            np.subtract(self.plume.box, window[:2] * 2) * len(difference) / (window[2:] * 2)
        ).tolist()
        own = Window.on((x0, y0, x1, y1), difference.shape).pixels
        around = difference.astype(np.float32)
        around[Window.on(grown((x0, y0, x1, y1), 2), difference.shape).pixels] = np.nan
        ground = around[
            Window.on((x0 - _AROUND, y1 - _AROUND / 4, x1 + _AROUND, y1 + _AROUND), around.shape).pixels
        ]
        ground = ground[~np.isnan(ground)]
        restlessness = np.percentile(ground, 90) if ground.size else 0
        return float(np.percentile(difference[own], 85) / (restlessness + 1))

    def paint(self, canvas: Image) -> None:
        """Add its soft mask to one of the whole picture."""
        window, reach = self.look.window, grown(self.plume.box, GAP / 2 * self.look.window.side / SIDE)
        x0, y0, x1, y1 = (max(round(edge), 0) for edge in np.subtract(reach, window[:2] * 2))
        soft = cv2.resize(self.soft, window[2:])[y0 : y1 + 1, x0 : x1 + 1]
        place = canvas[window.pixels][y0 : y1 + 1, x0 : x1 + 1]
        np.maximum(place, soft, place)


class Sight:
    """`earlier` is what the window held before, or None in a still."""

    def __init__(self, network: Network, image: Image, window: Window, earlier: Image | None = None) -> None:
        self.window = window
        view, before = as_view(image[window.pixels]), None if earlier is None else as_view(earlier)
        self._view = view
        logits = network.run(network_input(view, before)[None])[0][0]
        self._look = Look(window, None if before is None else _difference(view, before, logits.shape[1:]))
        if self._look.difference is not None:
            logits = logits + _novelty(self._look.difference)
        # The maps keep the window's shape, so that rectangles stay rectangles.
        zoom = min(2 * SIDE / window.side, 1)
        size = max(round(window.width * zoom), 1), max(round(window.height * zoom), 1)
        self._scale = window.width / size[0], window.height / size[1]
        self._gap = round(GAP * max(size) / SIDE)
        speck_area = max(round(SPECK_AREA * size[0] * size[1] / SIDE**2), 2)
        levels = (logits * _STEPS_A_LOGIT + 128.5).clip(0, 255).astype(np.uint8)
        self.flame, smoke = (cv2.LUT(cv2.resize(level, size), _SIGMOID) for level in levels)
        self.soft: Array = cv2.add(self.flame, smoke)
        self.flames = self._sightings(self.flame, "flame", THRESHOLD, speck_area)
        self._look.flames = [flame.extent for flame in self.flames]
        self.plumes = [
            part
            for whole in self._sightings(self.soft, "smoke", THRESHOLD, speck_area)
            for part in self._as_labelled(whole)
        ]

    def hints(self) -> list[Sighting]:
        """Spots too small and faint to be plumes at this scale, which a closer look may show to be."""
        spots = self._sightings(self.soft, "smoke", _HINT_LEVEL, 1)
        return [replace(spot, is_hint=True) for spot in spots if size_of(spot.extent) < self.window.side / 8]

    def glints(self) -> list[Sighting]:
        """Small bright spots. The network tells a flash from a lamp only at full resolution."""
        red = cv2.resize(self._view[:, :, 2], self.soft.shape[::-1])
        excess = cv2.morphologyEx(red, cv2.MORPH_TOPHAT, np.ones((_GLINT_SIDE, _GLINT_SIDE), np.uint8))
        excess[red < _GLINT_RED] = 0
        return [
            replace(spot, is_hint=True)
            for spot in self._sightings(excess, "flame", _GLINT_EXCESS, SPECK_AREA)
        ]

    def _as_labelled(self, whole: Sighting) -> list[Sighting]:
        """The paper's rule: flame alone where flame dominates, with the smoke where smoke does."""
        flames = [flame for flame in self.flames if holds(whole.extent, flame.extent)]
        if whole.plume.area_px > (1 + SMOKE_DOMINATES) * sum(flame.plume.area_px for flame in flames):
            return [whole]
        return [Sighting(flame.plume, whole.extent, self._look, self.flame) for flame in flames]

    def _sightings(self, soft: Array, label: str, threshold: int, speck_area: int) -> list[Sighting]:
        found = []
        (across, down), (left, top) = self._scale, self.window[:2]
        for (x0, y0, x1, y1), area, mean, peak, turned in patches(soft, threshold, speck_area, self._gap):
            box = (
                round(left + x0 * across, 1),
                round(top + y0 * down, 1),
                round(left + (x1 + 1) * across - 1, 1),
                round(top + (y1 + 1) * down - 1, 1),
            )
            plume = Plume(
                x=round((box[0] + box[2]) / 2, 2),
                y=box[3],
                box=box,
                score=round((mean + peak) / 2 / 255, 3),
                label=label,
                area_px=round(area * across * down),
                rectangle_x=round(left + (turned[0] + 0.5) * across - 0.5, 1),
                rectangle_y=round(top + (turned[1] + 0.5) * down - 0.5, 1),
                rectangle_width_px=round((turned[2] + 1) * across - 1, 1),
                rectangle_height_px=round((turned[3] + 1) * down - 1, 1),
                rectangle_angle_deg=round(turned[4], 1),
            )
            found.append(Sighting(plume, box, self._look, soft))
        return found


def _difference(view: Image, before: Image, shape: tuple[int, ...]) -> Array:
    now, then = (cv2.blur(cv2.resize(image, shape[::-1]), (3, 3)) for image in (view, before))
    return strongest(cv2.absdiff(now, cv2.convertScaleAbs(then, alpha=exposure_ratio(now, then))))


def _novelty(difference: Array) -> Array:
    """Log odds for flame and for smoke: what looks as it did before is no new plume."""
    usual = np.partition(difference[::4, ::4], difference.size // 48, None)[difference.size // 48]
    evidence = _NOVELTY_WEIGHT * np.log((np.arange(256) + 0.5) / (_LEAST_NOVELTY + 1.5 * usual))
    # A fire also lights its surroundings, so change alone never speaks for flame.
    tables = (np.minimum(evidence, most).astype(np.float32) for most in _MOST_NOVELTY)
    return np.stack([cv2.LUT(difference, table) for table in tables])
