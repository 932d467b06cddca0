"""Draws a recording as pages of colour waterfall, with its contacts marked and a snippet of each."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO

import cv2
import numpy as np

from edge.drawing import mark, write_label
from edge.records import Array, Box, Finding, Image
from edge.sinks.folder import VIEWS, PictureFiles
from edge.sinks.overlay import moved, snippet, surroundings

PAGE_PINGS = 2000
_WIDEST_PX = 4096
_PINGS_PER_LABEL = 250
_PINGS_PER_READ = 64
# Black through amber to white, as sonar operators are used to. One row for each of blue, green and red.
_LEVELS = (0, 58, 112, 175, 255)
_AMBER = np.stack(
    [
        np.interp(np.arange(256), _LEVELS, stops)
        for stops in ((0, 8, 48, 150, 245), (0, 62, 155, 225, 255), (0, 118, 222, 255, 255))
    ],
    axis=-1,
).astype(np.uint8)[:, None]


def in_amber(grey: Image) -> Image:
    coloured: Array = cv2.applyColorMap(grey, _AMBER)
    return coloured


@dataclass
class _Run:
    """Consecutive pings with the same sample counts."""

    first_ping: int
    port: int
    starboard: int
    position: int


class Waterfall:
    """Contacts trail their pings by any number of rows, so the rows wait in `spool`, not in memory."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._runs: list[_Run] = []
        self._pings = 0
        self._boxes: list[Box] = []

    def add_rows(self, rows: Iterable[tuple[Image, Image]]) -> None:
        """Take the next pings' port and starboard display rows, each nadir first."""
        runs = self._runs
        for port, starboard in rows:
            if not runs or runs[-1].port != len(port) or runs[-1].starboard != len(starboard):
                runs.append(_Run(self._pings, len(port), len(starboard), self._spool.tell()))
            self._spool.write(port[::-1].tobytes() + starboard.tobytes())
            self._pings += 1

    def add_contacts(self, contacts: Sequence[Finding]) -> None:
        for contact in contacts:
            # Counted from nadir, a box keeps its place when the sample count changes around it.
            self._boxes.append(moved(contact.box, -self._run_at(round(contact.y))[1].port, 0))

    def save(self, files: PictureFiles) -> None:
        for number, box in enumerate(self._boxes, 1):
            _, top, _, bottom = surroundings(box)
            top = max(top, 0)
            rows, nadir, scale = self._read(top, min(bottom, self._pings))
            files.save_snippet(number, snippet(in_amber(rows), moved(box, nadir, -top, scale)))
        pages = math.ceil(self._pings / PAGE_PINGS)
        for page in range(pages):
            ending = "waterfall.jpg" if pages == 1 else f"waterfall-{page + 1:03d}.jpg"
            self._save_page(files, ending, page * PAGE_PINGS, min((page + 1) * PAGE_PINGS, self._pings))

    def _save_page(self, files: PictureFiles, ending: str, first: int, stop: int) -> None:
        rows, nadir, scale = self._read(first, stop)
        page, centred = in_amber(rows), []
        for ping in range(first, stop, _PINGS_PER_LABEL):  # In the water column, where they hide no seabed.
            write_label(page, f"ping {ping}", round(nadir * scale), ping - first, 0.45, (190, 190, 190))
        for number, box in enumerate(self._boxes, 1):
            if box[3] >= first and box[1] < stop:
                mark(page, shown := moved(box, nadir, -first, scale), number)
                centred += [(number, shown)] * (first <= (box[1] + box[3]) / 2 + 0.5 < stop)
        files.save(ending, page)
        files.note(VIEWS, ending, centred)

    def _run_at(self, ping: int) -> tuple[int, _Run]:
        index = max(bisect_right(self._runs, ping, key=lambda run: run.first_ping) - 1, 0)
        return index, self._runs[index]

    def _read(self, first: int, stop: int) -> tuple[Image, int, float]:
        """These pings lined up on nadir, the samples to port of it, and the scale that narrowed them."""
        runs = self._runs[self._run_at(first)[0] : self._run_at(stop - 1)[0] + 1]
        nadir = max(run.port for run in runs)
        samples = max(nadir + max(run.starboard for run in runs), 1)
        rows = np.zeros((stop - first, math.ceil(samples / math.ceil(samples / _WIDEST_PX))), np.uint8)
        for run, end in zip(runs, [*(run.first_ping for run in runs[1:]), stop], strict=True):
            width = run.port + run.starboard
            for ping in range(max(run.first_ping, first), end, _PINGS_PER_READ):
                height = min(_PINGS_PER_READ, end - ping)
                self._spool.seek(run.position + (ping - run.first_ping) * width)
                block = np.zeros((height, samples), np.uint8)
                stored = np.frombuffer(self._spool.read(height * width), np.uint8).reshape(height, width)
                block[:, nadir - run.port : nadir + run.starboard] = stored
                narrowed = cv2.resize(block, (rows.shape[1], height), interpolation=cv2.INTER_AREA)
                rows[ping - first : ping - first + height] = narrowed
        return rows, nadir, rows.shape[1] / samples
