"""How `edge sonar` measures and shows one input."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from warnings import warn

from edge.cli.terminal import Column
from edge.instruments.sonar.conditioning import CleanBlock
from edge.instruments.sonar.instrument import Sonar
from edge.records import Array, Contact, Finding, Image, Ping, Record, Swath
from edge.sinks.folder import TRACK, PictureFiles
from edge.sinks.labels import Mark
from edge.sinks.mosaic import Mosaic
from edge.sinks.overlay import save_overlay
from edge.sinks.waterfall import Waterfall, in_amber
from edge.sources.pictures import PICTURE_SUFFIXES, as_grey8, read_picture
from edge.sources.recordings import RECORDING_SUFFIXES, read_pings

_HAS_RASTERIO = find_spec("rasterio") is not None
_SWATHS_A_TRACK_POINT = 3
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
    Column("label", "label", 8),
)
_PICTURE_COLUMNS = (Column("x", "x", 7, ".1f"), Column("y", "y", 7, ".1f"), *_RECORDING_COLUMNS[-3:])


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
        else:
            yield from self._drawing(pings, source, pictures)

    def _drawing(self, pings: Iterable[Ping], source: str, pictures: PictureFiles) -> Iterator[Record]:
        def label(name: str, picture: Image, marks: list[tuple[str, Array]]) -> None:
            pictures.label(picture, [Mark(*mark) for mark in marks], name)

        def draw(block: CleanBlock) -> None:
            waterfall.add_rows(block.display_rows())

        def place(swath: Swath) -> None:
            if next(swaths) % _SWATHS_A_TRACK_POINT == 0:
                port, starboard = swath.edges[0]
                lon, lat = port + ((starboard - port + 180) % 360 - 180) / 2
                track.append((round(float(lat), 6), round(float(lon), 6)))
            if _HAS_RASTERIO:
                mosaic.add(swath)

        track: list[tuple[float, float]] = []
        # Beside the results, because a board's /tmp is often memory.
        with TemporaryFile(dir=pictures.folder) as rows, TemporaryFile(dir=pictures.folder) as tiles:
            waterfall, mosaic, swaths = Waterfall(rows), Mosaic(tiles), count()
            on_sheet = label if pictures.labels else None
            for record in self._sonar.run_pings(pings, source, draw, on_sheet, place):
                waterfall.add_contacts(record.findings)
                yield record
            waterfall.save(pictures)
            mosaic.save(pictures.folder / f"{pictures.stem}.mosaic.tif")
        pictures.note(TRACK, track)
        if track and not _HAS_RASTERIO:
            warn("for a GeoTIFF mosaic too: pip install 'edgegauge[mosaic]'", stacklevel=1)
        if mosaic.left_out:
            warn(f"{source}: the mosaic leaves out what lies over 50 km from its start", stacklevel=1)


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES
