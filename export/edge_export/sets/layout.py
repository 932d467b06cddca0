"""Finds which files of a folder are pictures, which belong to each, and how its maker split them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath, PureWindowsPath

import yaml

from edge.errors import InputError
from edge.sinks.folder import SNIPPETS
from edge.sources.paths import natural_order
from edge.sources.pictures import PICTURE_SUFFIXES
from edge_export.sets.examples import TEST, TRAIN, VALIDATION
from edge_export.sets.formats import LabelFile

_SPLITS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), VALIDATION)
_MASK_FOLDER = re.compile(
    r"(.*[-_ ])?masks?([-_ ].*)?|annotations?|labels?|gt|ground.?truth|segmentationclass"
)
_MASK_ENDING = re.compile(r"[-_.](mask|gt)$")
_IGNORED_FOLDERS = {SNIPPETS, "__macosx", "segmentationobject"}
_NAME_LISTS = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")


class ByStem:
    """Files by their name less its suffix."""

    def __init__(self) -> None:
        self._files: dict[str, list[Path]] = defaultdict(list)

    def add(self, stem: str, path: Path) -> None:
        self._files[stem].append(path)

    def all(self) -> list[Path]:
        return [path for paths in self._files.values() for path in paths]

    def named(self, stem: str) -> list[Path]:
        return self._files.get(stem.casefold(), [])


def nearest(candidates: Iterable[Path], to: PurePath) -> list[Path]:
    """Those whose path has the most names in common with `to`, as `labels/val/a` has with `images/val/a`."""
    names = {part.casefold() for part in to.parts}
    shared = {path: len(names & {part.casefold() for part in path.parts}) for path in candidates}
    return [path for path, count in shared.items() if count == max(shared.values())]


def split_named(words: Iterable[str]) -> str | None:
    """The last split among these, such as `train` in `instances_train2017`."""
    found = [_SPLITS[w] for word in words for w in re.findall("[a-z]+", word.casefold()) if w in _SPLITS]
    return found[-1] if found else None


class Layout:
    def __init__(self, folder: Path, faults: list[str]) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        self.folder, self._faults = folder, faults
        self.pictures, self.masks, self.texts = ByStem(), ByStem(), ByStem()
        for parent, folders, files in os.walk(folder, followlinks=True):
            here = Path(parent)
            folders[:] = sorted(name for name in folders if _is_entered(here, name))
            in_masks = any(_MASK_FOLDER.fullmatch(name.casefold()) for name in here.relative_to(folder).parts)
            for path in sorted((here / name for name in files if name[0] != "."), key=natural_order):
                stem, suffix = path.stem.casefold(), path.suffix.lower()
                if suffix not in PICTURE_SUFFIXES:
                    if suffix in (".txt", ".xml", ".json", ".yaml", ".names"):
                        self.texts.add(stem, path)
                elif in_masks or _MASK_ENDING.search(stem):
                    self.masks.add(_MASK_ENDING.sub("", stem), path)
                elif not stem.endswith(".overlay"):
                    self.pictures.add(stem, path)

    def beside(self, picture: Path, files: ByStem) -> list[Path]:
        """The picture's own among `files`, where other folders may hold pictures of the same name."""
        namesakes = self.pictures.named(picture.stem)
        own = [path for path in files.named(picture.stem) if picture in nearest(namesakes, path)]
        return nearest(own, picture)

    def picture_named(self, name: PurePath, near: Path) -> Path | None:
        found = self.pictures.named(name.stem) or self.pictures.named(name.name)
        return next(iter(nearest(nearest(found, name), near)), None)

    def class_names(self) -> list[str] | None:
        """YOLO's list, which may lie one folder up, for several sets."""
        lists = [
            p for name in _NAME_LISTS for p in self.texts.named(Path(name).stem) if p.name.casefold() == name
        ]
        for path in lists or filter(Path.is_file, [self.folder.resolve().parent / _NAME_LISTS[0]]):
            file = LabelFile(path, self._faults)
            with file.checking():
                return _yaml_names(file) if path.suffix.lower() == ".yaml" else [n for n in file.lines if n]
        return None

    def listed_splits(self) -> dict[Path, str]:
        """From `train.txt`, `val.txt` and `test.txt`, which hold paths or stems."""
        splits: dict[Path, str] = {}
        for path in (
            path for stem in _SPLITS for path in self.texts.named(stem) if path.suffix.lower() == ".txt"
        ):
            file, split = LabelFile(path, self._faults), _SPLITS[path.stem.casefold()]
            lines: Sequence[str] = []
            with file.checking():
                lines = file.lines
            for number, line in enumerate(lines, 1):
                if line and not line.startswith("#"):
                    with file.checking(f", line {number}".__str__):
                        picture = self.picture_named(PureWindowsPath(line.strip('"')), path)
                        if picture is None:
                            raise ValueError(f"there is no picture {line}")
                        if splits.setdefault(picture, split) != split and TRAIN in (split, splits[picture]):
                            raise ValueError(f"{line} is also listed under {splits[picture]}")
        return splits


def _is_entered(parent: Path, name: str) -> bool:
    target = (parent / name).resolve()
    loops = any(above.resolve().is_relative_to(target) for above in (parent, *parent.parents))
    return name[0] != "." and name.casefold() not in _IGNORED_FOLDERS and not loops


def _yaml_names(file: LabelFile) -> list[str]:
    try:
        names = yaml.load(file.content, yaml.BaseLoader)["names"]  # Names such as "no" stay text.
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    return [names[str(i)] for i in range(len(names))] if isinstance(names, dict) else list(names)
