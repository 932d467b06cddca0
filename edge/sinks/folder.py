"""The folder that `--out` names. Nothing that is already in it is ever replaced."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2

from edge.errors import SettingError
from edge.records import Image
from edge.sinks.labels import LabelFiles, Mark

RECORDS, TABLE, MAP, SNIPPETS = "records.jsonl", "findings.csv", "findings.geojson", "snippets"
LABELLED, TOTALS = "labelled", "totals.csv"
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

    def save_snippet(self, number: int, image: Image) -> None:
        (self.folder / SNIPPETS).mkdir(exist_ok=True)
        _write(self.folder / SNIPPETS / f"{self.stem}.{number:04d}.png", image)


class ResultFolder:
    """`path` is the folder that was asked for, or a new `run-N` inside it if that one is in use."""

    def __init__(self, asked: Path, inputs: Collection[Path], labels: str | None = None) -> None:
        try:
            asked.mkdir(parents=True, exist_ok=True)
            holds_results = any(
                (asked / name).exists() for name in (RECORDS, TABLE, MAP, SNIPPETS, LABELLED, TOTALS)
            )
            # Our pictures would be taken for input by the next run on that folder.
            is_input = any(path.is_dir() and path.samefile(asked) for path in inputs)
            self.path = new_run_folder(asked) if holds_results or is_input else asked
            names = [file.name.casefold().split(".") for file in self.path.iterdir()]
        except OSError as error:
            raise SettingError(f"{asked} cannot be used as a folder for results: {error.strerror}") from error
        # Our own names are "<stem>.<kind>.<format>". Case is folded because memory cards fold it.
        self._stems = {".".join(parts[:-2]) for parts in names}
        self._labels = LabelFiles(self.path / LABELLED, labels) if labels else None

    def close(self) -> None:
        if self._labels:
            self._labels.close()

    def pictures_for(self, source: Path) -> PictureFiles:
        """Reserve names after this input's, with "-2", "-3" ... added if another has had them."""
        first = stem = source.stem.encode(errors="replace")[:_LONGEST_STEM_BYTES].decode(errors="ignore")
        copies = count(2)
        while stem.casefold() in self._stems:
            stem = f"{first}-{next(copies)}"
        self._stems.add(stem.casefold())
        return PictureFiles(self.path, stem, self._labels)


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
