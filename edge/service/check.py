"""`edge serve --check`: everything that can be known without opening a source."""

from __future__ import annotations

import os
from pathlib import Path

from edge.errors import EdgeError, SettingError
from edge.instruments import instrument_class
from edge.service.config import Config, naming
from edge.service.gauges import checked_settings
from edge.sinks.mqtt import tls_context


def check(config: Config, path: Path) -> None:
    """Load each instrument as its worker would. This moves to the file's folder."""
    with naming(path):
        os.chdir(path.absolute().parent)
        for name, source in config.sources.items():
            settings = checked_settings(name, source)
            if fault := _fault(source.instrument, settings):
                # A key is to blame if the fault goes or changes without it.
                rests = {key: {k: v for k, v in settings.items() if k != key} for key in settings}
                faults = {key: _fault(source.instrument, rest) for key, rest in rests.items()}
                blamed = [key for key in faults if not faults[key]] or [
                    k for k in faults if faults[k] != fault
                ]
                raise SettingError(f"{'.'.join([f'sources.{name}.settings', *blamed[:1]])}: {fault}")
        if config.mqtt:
            for key in ("ca_file", "cert_file", "key_file"):
                if (file := getattr(config.mqtt, key)) and not os.access(file, os.R_OK):
                    raise SettingError(f"mqtt.{key}: {file} cannot be read")
            try:
                tls_context(config.mqtt)
            except OSError as error:
                raise SettingError(f"mqtt: ca_file, cert_file or key_file cannot be used: {error}") from None


def _fault(instrument: str, settings: dict[str, object]) -> str | None:
    try:
        instrument_class(instrument)(**settings)
    except EdgeError as error:
        return str(error)
    return None
