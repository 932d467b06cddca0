"""How `edge sonar` measures and shows one input."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from edge.cli.terminal import Column
from edge.instruments.sonar.instrument import Sonar
from edge.records import Array, Contact, Finding, Image, Record
from edge.sinks.folder import PictureFiles
from edge.sinks.labels import Mark
from edge.sinks.overlay import save_overlay
from edge.sinks.waterfall import Waterfall, in_amber
from edge.sources.pictures import PICTURE_SUFFIXES, as_grey8, read_picture
from edge.sources.recordings import RECORDING_SUFFIXES, read_pings

_RECORDING_COLUMNS = (
    Column("ping", "ping", 6),
    Column("side", "side", 9),
    Column("range m", "ground_range_m", 7, ".1f"),
    Column("lat", "lat", 10, ".6f"),
    Column("lon", "lon", 11, ".6f"),
    Column("error m", "position_error_m", 7, ".1f"),
    Column("long m", "length_m", 6, ".1f"),
    Column("wide m", "width_m", 6, ".1f"),
    Column("high m", "height_m", 6, ".1f"),
    Column("interior", "interior", 8),
    Column("score", "score", 5, ".2f"),
)
_PICTURE_COLUMNS = (Column("x", "x", 7, ".1f"), Column("y", "y", 7, ".1f"), *_RECORDING_COLUMNS[-2:])


class SonarJob:
    suffixes: Sequence[str] = RECORDING_SUFFIXES + PICTURE_SUFFIXES
    finding_type: type[Finding] = Contact
    noun = "contact"

    def __init__(self, frequency_khz: float | None, settings: dict[str, Any]) -> None:
        self._frequency_khz = frequency_khz
        self._sonar = Sonar(**settings)

    def columns(self, path: Path) -> Sequence[Column]:
        return _PICTURE_COLUMNS if _is_picture(path) else _RECORDING_COLUMNS

    def measure(
        self, path: Path, source: str, pictures: PictureFiles | None, on_progress: Callable[[float], None]
    ) -> Generator[Record, None, None]:
        if _is_picture(path):
            grey = as_grey8(read_picture(path).image)
            record = self._sonar.measure(grey, source)
            if pictures:
                save_overlay(pictures, in_amber(grey), record.findings)
                pictures.label(grey, list(map(Mark.of, record.findings)))
            yield record
            return
        pings = read_pings(path, self._frequency_khz, on_progress)
        if pictures is None:
            yield from self._sonar.run_pings(pings, source)
            return

        def label(name: str, picture: Image, marks: list[tuple[str, Array]]) -> None:
            pictures.label(picture, [Mark(*mark) for mark in marks], name)

        # Beside the results, because a board's /tmp is often memory.
        with TemporaryFile(dir=pictures.folder) as spool:
            waterfall = Waterfall(spool)
            for record in self._sonar.run_pings(
                pings, source, waterfall.add_rows, label if pictures.labels else None
            ):
                waterfall.add_contacts(record.findings)
                yield record
            waterfall.save(pictures)


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES
