"""One survey line on its way from pings to records."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import compress

import numpy as np

from edge.instruments.sonar.blocks import CELL_M, own_copy
from edge.instruments.sonar.conditioning import CleanBlock, Conditioner
from edge.instruments.sonar.contacts import seabed_contact
from edge.instruments.sonar.detector import Detector, Sighting
from edge.instruments.sonar.history import History, Trace
from edge.instruments.sonar.merging import merge
from edge.instruments.sonar.navigation import Navigator
from edge.instruments.sonar.sheets import Sheets
from edge.instruments.sonar.swaths import Swaths
from edge.instruments.sonar.waterfall import FINE, TrackResampler, Waterfall, Window
from edge.records import Contact, Ping, Record
from edge.times import utc_if_known

BlockCallback = Callable[[CleanBlock], None]

# A hovering vehicle must still fill windows, and a gap in the log must not stretch one ping over many.
_STEP_LIMITS_M = (0.025, 2.0)
_KEPT_ROWS = 32


class Line:
    """Record `n` stands for the pings of fine window `n` up to the start of the next.

    It holds the contacts that end there, and is given out once no later window can change them.
    """

    def __init__(
        self,
        detector: Detector,
        navigator: Navigator,
        blank: Callable[[int], Record[Contact]],
        on_block: BlockCallback | None,
        sheets: Sheets | None,
        swaths: Swaths | None,
    ) -> None:
        self._sheets, self._swaths = sheets, swaths
        self._detector, self._navigator, self._blank, self._on_block = detector, navigator, blank, on_block
        self._conditioner = Conditioner()
        self._resampler = TrackResampler()
        self._waterfall = Waterfall()
        self._history = History()
        self._sightings: list[Sighting] = []
        self._unnavigated: list[Ping] = []
        self._frame = 0
        self._next_ping = 0
        self._start_s: float | None = None

    def push(self, ping: Ping) -> list[Record[Contact]]:
        ping = own_copy(ping)
        self._unnavigated.append(ping)
        records = []
        for block in self._conditioner.push(ping):
            self._take(block)
            while (self._frame + 1) * FINE.stride <= self._waterfall.settled_rows:
                records.append(self._record((self._frame + 1) * FINE.stride))
        return records

    def finish(self) -> list[Record[Contact]]:
        for block in self._conditioner.flush():
            self._take(block)
        if not self._history.end:
            return []
        windows = self._waterfall.fine_windows + 1
        self._look(self._waterfall.finish())
        return [
            self._record(n * FINE.stride if n < windows else math.inf)
            for n in range(self._frame + 1, windows + 1)
        ]

    def _take(self, clean: CleanBlock) -> None:
        for ping in self._unnavigated:  # In one go, while the processor has that code at hand.
            self._navigator.push(ping)
        self._unnavigated.clear()
        block = clean.block
        indices = range(block.first_ping, block.first_ping + len(block.pings))
        steps_m, measured = zip(*map(self._navigator.step, indices), strict=True)
        steps = np.clip(steps_m, *_STEP_LIMITS_M) / CELL_M
        silent = (block.cells.max(axis=2) == block.cells.min(axis=2)).all(axis=1)
        traces = map(
            Trace, block.pings, clean.altitudes_m.tolist(), measured, silent.tolist(), clean.stripes.tolist()
        )
        for ping, trace, step in zip(block.pings, traces, steps.tolist(), strict=True):
            self._history.append(trace, step)
            if self._start_s is None and utc_if_known(ping.time_s):
                self._start_s = ping.time_s
        if self._on_block is not None:
            self._on_block(clean)
        strip = self._resampler.push(clean.ratios, steps)
        for maker in self._sheets, self._swaths:
            if maker is not None:
                maker.rows.append(strip)
        self._look(self._waterfall.append(strip))

    def _look(self, windows: list[Window]) -> None:
        seen = [sighting for window in windows for sighting in self._detector.look(window)]
        if seen:
            self._sightings = merge(self._sightings + seen)

    def _record(self, end_row: float) -> Record[Contact]:
        history, record = self._history, self._blank(self._frame)
        first, self._next_ping = self._next_ping, math.ceil(history.ping_at(end_row))
        self._frame += 1

        ended = sorted((s for s in self._sightings if s.box[3] < end_row), key=lambda s: s.box[1] + s.box[3])
        self._sightings = [s for s in self._sightings if s.box[3] >= end_row]
        contacts = [seabed_contact(sighting, history, self._navigator) for sighting in ended]
        record.findings = [contact for contact in contacts if contact is not None]

        traces = history.span(first, self._next_ping)
        time_s = traces[0].ping.time_s if traces else None
        record.time = utc_if_known(time_s)
        if record.time and time_s is not None and self._start_s is not None:
            record.elapsed_s = round(time_s - self._start_s, 3)
        _judge(record, traces, self._navigator.warnings(first, self._next_ping - 1))

        settled_row = min([end_row, *(s.box[1] for s in self._sightings)])
        if self._sheets is not None:
            self._sheets.add_final(list(compress(ended, contacts)), settled_row)
        if self._swaths is not None:
            self._swaths.give(end_row, history, self._navigator)
        history.forget_before(settled_row - _KEPT_ROWS)
        self._navigator.forget_before(history.start)
        return record


def _judge(record: Record[Contact], traces: list[Trace], faults: list[str]) -> None:
    """Set the record's status and warnings, so that blindness does not read as an empty seabed."""
    silent = sum(trace.silent for trace in traces) / max(len(traces), 1)
    if silent > 0.1:
        faults = [*faults, "pings without any echo"]
    if silent < 1 and any(math.isnan(trace.altitude_m) for trace in traces):
        faults = [*faults, "bottom lost: no altitude in the echoes or the log"]
    notes = [note for trace in traces for note in trace.ping.notes]
    record.warnings = list(dict.fromkeys(notes + faults))
    if silent > 0.9:
        record.status = "unusable"
    elif faults or any(trace.ping.data_lost for trace in traces):
        record.status = "degraded"
