"""The folder that `--out` names. Nothing that is already in it is ever replaced."""

from __future__ import annotations

import re
import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2
import msgspec

from edge.errors import SettingError
from edge.records import Image
from edge.sinks.labels import LabelFiles, Mark, checked_format
from edge.sinks.progress import PROGRESS
from edge.sinks.tables import SPREADSHEET, append_rows

RECORDS, TABLE, MAP, SNIPPETS = "records.jsonl", "findings.csv", "findings.geojson", "snippets"
TOTALS, POINTS, DISTANCES = "totals.csv", "points.csv", "distances.csv"
REPORT, CONTACTS, KML, LABELLED = "report.html", "contacts.csv", "contacts.kml", "labelled"
VIEWS, TRACK, STAGING = ".views.jsonl", ".track.jsonl", ".staging"
TABLES = (RECORDS, TABLE, MAP, TOTALS, POINTS, DISTANCES, VIEWS, TRACK)
"""The files that grow with each input."""
_OWN_NAMES = (*TABLES, REPORT, CONTACTS, KML, SNIPPETS, LABELLED, PROGRESS)
_LONGEST_STEM_BYTES = 180  # Leaves room for our endings within the usual limit of 255.
# The usual halving of colour resolution would wash out thin marks.
_JPEG_OPTIONS = [
    cv2.IMWRITE_JPEG_QUALITY,
    85,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
]


@dataclass(frozen=True)
class PictureFiles:
    """Where the pictures made from one input go."""

    folder: Path
    stem: str
    labels: LabelFiles | None = None

    def save(self, ending: str, image: Image) -> None:
        """Write `<stem>.<ending>`, such as "overlay.jpg"."""
        _write(self.folder / f"{self.stem}.{ending}", image)

    def label(self, picture: Image, marks: Sequence[Mark], part: str = "") -> None:
        """Add a picture to the set of `--labels`, if one was asked for."""
        if self.labels:
            self.labels.add(f"{self.stem}.{part}" if part else self.stem, picture, marks)

    def add_rows(
        self,
        table: str,
        heading: Sequence[str],
        rows: Iterable[Sequence[object]],
        encoding: str = SPREADSHEET,
    ) -> None:
        """To one of the run's `TABLES`."""
        is_new = not (self.folder / table).exists()
        append_rows(self.folder / table, [*[heading] * is_new, *rows], encoding)

    def note(self, table: str, *values: object) -> None:
        """A line of `VIEWS` or `TRACK`, for the report."""
        with (self.folder / table).open("ab") as file:
            file.write(msgspec.json.encode([self.stem, *values]) + b"\n")

    def take_over(self, staged: Path) -> None:
        """Move in what another process wrote for this input."""
        for file in [path for path in staged.rglob("*") if path.is_file()]:
            target = self.folder / file.relative_to(staged)
            if file.name in TABLES and target.exists():
                with target.open("ab") as table:
                    table.writelines(file.read_bytes().splitlines(keepends=True)[file.suffix == ".csv" :])
            else:
                target.parent.mkdir(exist_ok=True)
                file.rename(target)
        shutil.rmtree(staged)

    def save_snippet(self, number: int, image: Image) -> None:
        (self.folder / SNIPPETS).mkdir(exist_ok=True)
        _write(self.folder / SNIPPETS / f"{self.stem}.{number:04d}.png", image)


class ResultFolder:
    """`path` is the folder that was asked for, or a new `run-N` inside it if that one is in use.

    A run that goes on in its own folder gives the stems that it has `taken`.
    """

    def __init__(
        self,
        asked: Path,
        inputs: Collection[Path],
        labels: str | None = None,
        taken: Collection[str] | None = None,
    ) -> None:
        if labels:
            checked_format(labels)
        try:
            asked.mkdir(parents=True, exist_ok=True)
            holds_results = any((asked / name).exists() for name in _OWN_NAMES)
            # Our pictures would be taken for input by the next run on that folder.
            is_input = any(path.is_dir() and path.samefile(asked) for path in inputs)
            self.path = new_run_folder(asked) if taken is None and (holds_results or is_input) else asked
            stems = [stem for file in self.path.iterdir() for stem in stems_of(file.name)]
        except OSError as error:
            raise SettingError(f"{asked} cannot be used as a folder for results: {error.strerror}") from error
        self._stems = {stem.casefold() for stem in (*stems, *(taken or ()))}  # Memory cards fold case.
        self._copies: dict[str, int] = {}
        self._labels = LabelFiles(self.path / LABELLED, labels) if labels else None

    def close(self) -> None:
        if self._labels:
            self._labels.close()

    def pictures_for(self, source: Path) -> PictureFiles:
        """Reserve names after this input's, with "-2", "-3" ... added if another has had them."""
        first = stem = source.stem.encode(errors="replace")[:_LONGEST_STEM_BYTES].decode(errors="ignore")
        while stem.casefold() in self._stems:
            self._copies[first] = self._copies.get(first, 1) + 1
            stem = f"{first}-{self._copies[first]}"
        self._stems.add(stem.casefold())
        return PictureFiles(self.path, stem, self._labels)


def stems_of(name: str) -> set[str]:
    """Whose file this may be: ours are "<stem>.<kind>.<format>" and "<stem>.<frame>.<kind>.<format>"."""
    stem = ".".join(name.split(".")[:-2])
    return {stem, re.sub(r"\.\d+$", "", stem)}


def new_run_folder(parent: Path) -> Path:
    folder = next(path for number in count(2) if not (path := parent / f"run-{number}").exists())
    folder.mkdir()
    return folder


def _write(path: Path, image: Image) -> None:
    # Not imwrite, which replaces files and reports a full disk only by returning False.
    options = _JPEG_OPTIONS if path.suffix == ".jpg" else []
    encoded = cv2.imencode(path.suffix, image, options)[1]
    with path.open("xb") as file:
        file.write(encoded.data)
