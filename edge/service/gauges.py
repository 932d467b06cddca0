"""Builds any instrument from a source's settings, which are its constructor's keywords."""

from __future__ import annotations

import dataclasses
import os
import shutil
import types
import typing
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec

from edge.engine.model_folder import CARD, ModelFolder
from edge.errors import ModelError, SettingError
from edge.instruments import instrument_class
from edge.instruments.sonar.mounting import Mounting
from edge.service.config import Source, naming, unknown
from edge.sources.raw import RawFormat
from edge.sources.video import is_camera

_NOT_SETTINGS = ("return", "threads", "on_event")


def typed_settings(instrument: str, settings: dict[str, Any], where: str = "settings") -> dict[str, Any]:
    """The settings as the constructor's annotations want them."""
    hints = typing.get_type_hints(instrument_class(instrument).__init__)
    if hints.pop("mounting", None):
        hints |= typing.get_type_hints(Mounting)
        hints["frequency_khz"] = Annotated[float, msgspec.Meta(gt=0, le=10_000)]
    known = [key for key in hints if key not in _NOT_SETTINGS]
    typed = {}
    for key, value in settings.items():
        with naming(f"{where}.{key}"):
            if key not in known:
                raise SettingError(unknown(key, known))
            typed[key] = _as_one_of(hints[key], value)
    return typed


def _as_one_of(hint: Any, value: object) -> object:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    faults = []
    for member in typing.get_args(hint) if is_union else [hint]:
        if not dataclasses.is_dataclass(member):
            try:
                return msgspec.convert(value, member, str_keys=True)
            except (msgspec.ValidationError, TypeError) as error:
                faults.append(str(error))
    raise SettingError(faults[0].replace("`", "").replace("Expected", "expected"))


def checked_settings(name: str, source: Source) -> dict[str, Any]:
    """Check what of a source needs NumPy to check, without touching any file."""
    if source.raw:
        with naming(f"sources.{name}.raw"):
            RawFormat.parse(source.raw)
    elif source.camera and not is_camera(source.camera):
        raise SettingError(f"sources.{name}.camera: it must be /dev/videoN, rtsp://... or, with raw, a pipe")
    return typed_settings(source.instrument, source.settings, f"sources.{name}.settings")


def open_gauge(
    instrument: str, settings: dict[str, Any], threads: int, spare: Path, tell: Callable[[str], None]
) -> Any:
    """A user's model is copied to `spare` once it has loaded. That copy stands in if it is later damaged."""
    build = instrument_class(instrument)
    try:
        gauge = build(**settings, threads=threads)
    except ModelError as error:
        if "model" not in settings or not spare.is_dir():
            raise
        gauge = build(**{**settings, "model": spare}, threads=threads)
        tell(f"{error}; measuring goes on with the last good model, {ModelFolder.open(None, spare).identity}")
        return gauge
    if "model" in settings:
        with suppress(OSError, ModelError):
            _keep_copy(ModelFolder.open(instrument, settings["model"]), spare)
    return gauge


def _keep_copy(model: ModelFolder, spare: Path) -> None:
    with suppress(ModelError):
        if ModelFolder.open(None, spare).card == model.card:
            return
    draft = spare.with_name(f".{spare.name}")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    for name in (CARD, *model.card.sha256):
        with suppress(ModelError), (draft / Path(name).name).open("wb") as copy:
            copy.write((model.path / CARD if name == CARD else model.file(name)).read_bytes())
            copy.flush()
            os.fsync(copy.fileno())
    shutil.rmtree(spare, ignore_errors=True)
    draft.rename(spare)
