"""Turns a sighting into a contact: its place in the raw waterfall, on Earth, and what it looks like."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge._sonar import rebin_pings
from edge.instruments.sonar import features
from edge.instruments.sonar.blocks import CELL_M
from edge.instruments.sonar.detector import Sighting
from edge.instruments.sonar.history import History, Trace
from edge.instruments.sonar.navigation import Navigator
from edge.instruments.sonar.waterfall import SIDES
from edge.records import Array, Box, Contact, Image
from edge.times import utc_if_known

BOX_MARGIN_M = 0.25
"""The network is taught boxes this much larger than the echo all round."""
_WRECK_M = 8.0
_SURROUND_CELLS = 12
_PATCH_SAMPLES = 768


def _rounded(value: float | None, digits: int = 2) -> float | None:
    return None if value is None or math.isnan(value) else round(float(value), digits)


def _contact(sighting: Sighting, corners: Array) -> Contact:
    """`corners` measure from the picture's corner; a finding measures from the first pixel's centre."""
    x0, y0, x1, y1 = (round(edge - 0.5, 1) for edge in corners.tolist())
    box: Box = (min(x0, x1), y0, max(x0, x1), y1)
    x, y = round((x0 + x1) / 2, 1), round((y0 + y1) / 2, 1)
    return Contact(x=x, y=y, box=box, score=round(sighting.score, 3), label=sighting.label)


def _describe(
    contact: Contact, patch: Array, box: Array, steps: tuple[float, float], in_metres: bool
) -> features.Highlight | None:
    highlight = features.measure_highlight(patch, box, steps)
    if highlight is not None:
        contact.brightness_db = _rounded(highlight.brightness_db, 1)
        contact.brightness_spread_db = _rounded(highlight.spread_db, 1)
        contact.brightness_peak_db = _rounded(highlight.peak_db, 1)
        contact.roundness = _rounded(highlight.roundness)
        contact.highlights = highlight.count
        contact.interior = features.interior(highlight, (box[2:] - box[:2]) * steps, in_metres)
    return highlight


def picture_contact(sighting: Sighting, grey: Image) -> Contact:
    """`sighting.box` is in the picture's pixels."""
    contact = _contact(sighting, sighting.box)
    left, top = np.maximum(sighting.box[:2] - 2 * _SURROUND_CELLS, 0).astype(int)
    right, bottom = (sighting.box[2:] + 2 * _SURROUND_CELLS).astype(int)
    patch = grey[top:bottom, left:right].astype(np.float32)
    _describe(contact, patch, sighting.box - (left, top, left, top), (1, 1), in_metres=False)
    return contact


@dataclass
class _Patch:
    """Raw echoes of one side, a row a ping, on one grid of range."""

    echoes: Array
    near_m: float
    step_m: float

    @classmethod
    def of(cls, traces: list[Trace], side: int, near_m: float, far_m: float, sample_m: float) -> _Patch:
        step_m = max(sample_m, (far_m - near_m) / _PATCH_SAMPLES)
        width = max(int((far_m - near_m) / step_m), 1)
        echoes: Array = rebin_pings(
            [(trace.echoes(side), *trace.span(near_m, step_m)) for trace in traces], width
        )
        echoes *= np.array([[trace.stripes[side]] for trace in traces], np.float32)
        if not echoes.all():
            # A spot that a lost ping or sample crosses must not count as two.
            padded = np.pad(echoes, ((1, 1), (0, 0)), "edge")
            before, after = padded[:-2], padded[2:]
            lost = cv2.dilate((echoes == 0).astype(np.uint8), np.ones((1, 3), np.uint8)) > 0
            echoes = np.where(lost & (before > 0) & (after > 0), (before + after) / 2, echoes)
        return cls(echoes, near_m, step_m)

    def box(self, near_m: float, first_row: float, far_m: float, last_row: float) -> Array:
        return np.array(
            [(near_m - self.near_m) / self.step_m, first_row, (far_m - self.near_m) / self.step_m, last_row]
        )


def seabed_contact(sighting: Sighting, history: History, navigator: Navigator) -> Contact | None:
    """None for what hangs in the water column or lies outside the recorded range."""
    side, (near_cell, top, far_cell, bottom) = sighting.side, sighting.box.tolist()
    first, middle, last = (history.ping_at(row) for row in (top, (top + bottom) / 2, bottom))
    index = min(int(middle), history.end - 1)
    trace = history[index]
    ping, altitude_m = trace.ping, trace.altitude_m
    near_m, far_m = max(near_cell * CELL_M, ping.start_range_m), min(far_cell * CELL_M, ping.slant_range_m)
    range_m = (near_m + far_m) / 2
    if far_m <= near_m or last <= first or not len(trace.echoes(side)):
        return None
    if not ping.in_ground_range and far_m - 3 * CELL_M < altitude_m:
        return None

    sample_m = (ping.slant_range_m - ping.start_range_m) / len(trace.echoes(side))
    near_x, far_x = (
        len(ping.port) + (1 if side else -1) * (metres - ping.start_range_m) / sample_m
        for metres in (near_m, far_m)
    )
    contact = _contact(sighting, np.array([near_x, first, far_x, last]))
    contact.side, contact.ping, contact.time = SIDES[side], index, utc_if_known(ping.time_s)

    start, stop = (
        int(history.ping_at(top - _SURROUND_CELLS)),
        math.ceil(history.ping_at(bottom + _SURROUND_CELLS)),
    )
    traces = history.span(start, stop)
    surround_m = _SURROUND_CELLS * CELL_M
    # Room for the shadow of something about as tall as it is wide.
    shadow_m = far_m * min(1.5 * (far_m - near_m) / altitude_m, 3) if altitude_m > 0 else 0
    patch_near_m = max(near_m - surround_m, ping.start_range_m)
    patch = _Patch.of(
        traces, side, patch_near_m, min(far_m + surround_m + shadow_m, ping.slant_range_m), sample_m
    )
    box = patch.box(near_m, first - start, far_m, last - start)

    height_m = None
    if altitude_m > 0 and (shadow := features.shadow_span(patch.echoes, box)):
        begins_m, ends_m = (patch.near_m + edge * patch.step_m for edge in shadow)
        height_m = altitude_m * (ends_m - begins_m) / ends_m
    if ping.in_ground_range:
        slant_m, ground_m = math.hypot(range_m, altitude_m), range_m
    else:
        # The echo comes from the object's flank and top, which are nearer than the seabed under them.
        below_m = altitude_m - 0.5 * (height_m or 0)
        margin_m = min(BOX_MARGIN_M, (far_m - near_m) / 2)
        edges_m = np.array([near_m + margin_m, far_m - margin_m])
        slant_m, ground_m = range_m, float(np.sqrt(np.maximum(edges_m**2 - below_m**2, 0)).mean())
    contact.slant_range_m, contact.ground_range_m = _rounded(slant_m), _rounded(ground_m)
    contact.height_m = _rounded(height_m)
    if not math.isnan(ground_m):
        place = navigator.locate(
            middle - 0.5, SIDES[side], ground_m, 0 if math.isnan(altitude_m) else altitude_m
        )
        if place is not None:
            contact.lat, contact.lon = round(place.lat, 7), round(place.lon, 7)
            contact.position_error_m = _rounded(place.error_m, 1)

    close = patch.echoes[:, : math.ceil(box[2] + surround_m / patch.step_m)]
    steps = (patch.step_m, (bottom - top) * CELL_M / (last - first))
    highlight = _describe(contact, close, box, steps, in_metres=True)
    if highlight is not None and trace.step_is_measured:
        stretch = 1 if ping.in_ground_range or not ground_m > 0 else min(slant_m / ground_m, 2)
        outline = highlight.outline * (stretch, 1)
        sides = cv2.minAreaRect(outline.astype(np.float32))[1]
        # Only a part of a wreck may stand out from the seabed, but it is no shorter than its box.
        along_m = (bottom - top) * CELL_M - 2 * BOX_MARGIN_M
        contact.length_m = _rounded(max(*sides, along_m if along_m > _WRECK_M else 0))
        contact.width_m = _rounded(min(sides))
    return contact
