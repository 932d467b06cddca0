"""Side-scan pings or waterfall pictures in, seabed contacts out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edge.engine.model_folder import ModelFolder
from edge.instruments.sonar.contacts import picture_contact
from edge.instruments.sonar.detector import Detector
from edge.instruments.sonar.line import BlockCallback, Line
from edge.instruments.sonar.merging import merge, without_shadow_ends
from edge.instruments.sonar.navigation import Mounting, Navigator
from edge.instruments.sonar.sheets import SheetCallback, Sheets
from edge.instruments.sonar.swaths import SwathCallback, Swaths
from edge.instruments.sonar.waterfall import Waterfall, picture_levels
from edge.records import Array, Contact, Ping, Record
from edge.sources.paths import as_unicode, expand_paths
from edge.sources.pictures import PICTURE_SUFFIXES, as_grey8, read_picture
from edge.sources.recordings import RECORDING_SUFFIXES, read_pings


class Sonar:
    """Finds contacts. Further keywords are the fields of `Mounting`, such as `crs`."""

    def __init__(
        self,
        model: str | Path | None = None,
        backend: str | None = None,
        threads: int = 1,
        min_score: float | None = None,
        frequency_khz: float | None = None,
        **mounting: Any,
    ) -> None:
        self._mounting = Mounting(**mounting)
        folder = ModelFolder.open("sonar", model)
        self._identity = folder.identity
        self._detector = Detector(folder, backend, threads, min_score)
        self._frequency_khz = frequency_khz
        self.reset()

    def run(self, *paths: str | os.PathLike[str]) -> Iterator[Record[Contact]]:
        """Lazily measure recordings, pictures and folders of them."""
        for path in expand_paths(paths, (*RECORDING_SUFFIXES, *PICTURE_SUFFIXES)):
            if path.suffix.lower() in PICTURE_SUFFIXES:
                yield self.measure(read_picture(path).image, str(path))
            else:
                yield from self.run_pings(read_pings(path, self._frequency_khz), str(path))

    def run_pings(
        self,
        pings: Iterable[Ping],
        source: str | None = None,
        on_block: BlockCallback | None = None,
        on_sheet: SheetCallback | None = None,
        on_swath: SwathCallback | None = None,
    ) -> Iterator[Record[Contact]]:
        """Lazily measure one line, apart from whatever is being pushed. The callbacks get pictures of it."""
        line = self._new_line(
            source, on_block, Sheets(on_sheet) if on_sheet else None, Swaths(on_swath) if on_swath else None
        )
        for ping in pings:
            yield from line.push(ping)
        yield from line.finish()

    def push(self, ping: Ping) -> list[Record[Contact]]:
        """Take the next ping, and return the records that became final."""
        return self._line.push(ping)

    def flush(self) -> list[Record[Contact]]:
        """End the line and return its last records. The next ping starts a new line."""
        records = self._line.finish()
        self.reset(self._source)
        return records

    def reset(self, source: str | None = None) -> None:
        """Drop the line in hand. `source` names the next one in its records."""
        self._source = source
        self._line = self._new_line(source)

    def measure(self, image: Array, source: str | None = None) -> Record[Contact]:
        """Find the contacts in a waterfall picture: a row a ping, echoes bright, shadows dark."""
        grey = as_grey8(image)
        record = self._blank(source, 0)
        if grey.min() == grey.max():
            record.status, record.warnings = "unusable", ["the picture is blank"]
            return record
        # A picture does not say which way its range runs, so it is read both as port and as starboard.
        levels, waterfall = picture_levels(grey), Waterfall()
        limits = np.tile(levels.shape[::-1], 2)
        sightings = []
        for windows in waterfall.append(np.stack([levels[:, ::-1], levels], axis=1)), waterfall.finish():
            for seen in (sighting for window in windows for sighting in self._detector.look(window)):
                x0, y0, x1, y1 = np.minimum(seen.box, limits)
                box = np.array([x0, y0, x1, y1] if seen.side else [limits[0] - x1, y0, limits[0] - x0, y1])
                if x1 > x0 and y1 > y0:
                    sightings.append(replace(seen, box=box))
        sightings = [replace(seen, side=0) for seen in without_shadow_ends(sightings, levels)]
        for sighting in sorted(merge(sightings), key=lambda s: s.box[1] + s.box[3]):
            sighting.box = sighting.box * np.tile(grey.shape[::-1], 2) / limits
            record.findings.append(picture_contact(sighting, grey))
        return record

    def _blank(self, source: str | None, frame: int) -> Record[Contact]:
        return Record(
            instrument="sonar", model=self._identity, source=source and as_unicode(source), frame=frame
        )

    def _new_line(
        self,
        source: str | None,
        on_block: BlockCallback | None = None,
        sheets: Sheets | None = None,
        swaths: Swaths | None = None,
    ) -> Line:
        return Line(
            self._detector,
            Navigator(self._mounting),
            lambda n: self._blank(source, n),
            on_block,
            sheets,
            swaths,
        )
