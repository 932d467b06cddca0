"""The service's TOML file."""

from __future__ import annotations

import difflib
import ipaddress
import os
import re
import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from edge.errors import SettingError
from edge.instruments import INSTRUMENTS
from edge.sinks.broker import Broker
from edge.sources.ports import Address, parse_port

MEGABYTE = 1_000_000
_INPUTS = ("stream", "recording", "folder", "camera")
_ONLY_WITH = {"nmea": "stream", "raw": "camera", "every_frame": "camera"}
_LONGEST_SPOOL_FILE = 128 * MEGABYTE
_MOST_BYTES = 1 << 20

Seconds = Annotated[float, Meta(ge=0.05, le=3600)]
Text = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
T = TypeVar("T")


class Table(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Source(Table, kw_only=True):
    instrument: str
    stream: Text | None = None
    recording: Text | None = None
    folder: Text | None = None
    camera: Text | None = None
    nmea: Text | None = None
    raw: Text | None = None
    every_frame: bool = False
    stall_s: Seconds = 4.0
    settle_s: Seconds = 2.0
    hang_s: Seconds = 30.0
    settings: dict[str, Any] = {}

    @property
    def is_live(self) -> bool:
        """What it sends while nobody is watching is gone."""
        return bool(self.stream or self.camera)


class Storage(Table, kw_only=True):
    folder: Text = os.environ.get("STATE_DIRECTORY", "journal")
    quota_mb: Annotated[int, Meta(ge=10)] = 4000
    keep_free_mb: Annotated[int, Meta(ge=0)] = 200


class Status(Table, kw_only=True):
    address: str = "127.0.0.1:8750"
    token: Annotated[str, Meta(min_length=16)] | None = None


class Tll(Table, kw_only=True):
    to: Text


class Config(Table, kw_only=True):
    name: Annotated[str, Meta(pattern=r"^[^/+#\x00]{1,64}$")] = socket.gethostname() or "board"
    threads: Annotated[int, Meta(ge=1)] = max((os.cpu_count() or 1) - 1, 1)
    nice: Annotated[int, Meta(ge=0, le=19)] = 10
    journal: Storage = msgspec.field(default_factory=Storage)
    status: Status = msgspec.field(default_factory=Status)
    mqtt: Broker | None = None
    tll: Tll | None = None
    sources: dict[str, Source] = {}

    @property
    def state(self) -> Path:
        return Path(self.journal.folder)

    @property
    def spool_bytes(self) -> int:
        """For each stream. Together they may take half of the quota."""
        streams = sum(bool(source.stream) for source in self.sources.values())
        return self.journal.quota_mb * MEGABYTE // 2 // max(streams, 1)

    @property
    def spool_file_bytes(self) -> int:
        return min(self.spool_bytes // 5, _LONGEST_SPOOL_FILE)

    def spool(self, source: str) -> Path:
        return self.state / "spool" / source


def read_config(path: Path) -> Config:
    """Check all but the instruments' own settings. Paths are made absolute from the file's folder."""
    with naming(path):
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(_MOST_BYTES + 1)
            if len(text) > _MOST_BYTES:
                raise SettingError("it is too large to be a configuration")
            tables = msgspec.toml.decode(text)
        except OSError as error:
            raise SettingError(error.strerror) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise SettingError(f"it is not TOML in UTF-8: {error}") from None
        sources = tables.pop("sources", None)
        config = _convert(tables, Config, "")
        if not sources or not isinstance(sources, dict):
            raise SettingError("sources: there must be at least one table [sources.NAME]")
        config.sources = {name: _source(name, table) for name, table in sources.items()}
        _check_outputs(config)
    _make_absolute(config, path.absolute().parent)
    return config


@contextmanager
def naming(key: object) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise SettingError(f"{key}: {error}") from None


def unknown(word: str, known: Collection[str], noun: str = "key") -> str:
    close = difflib.get_close_matches(word.lower(), known, 1)
    return f"unknown {noun}; " + (f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}")


def _convert(table: object, kind: type[T], where: str) -> T:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        fault, _, inner = str(error).partition(" - at `$.")
        keys = [*filter(None, (where, inner.rstrip("`")))]
        if field := re.match(r"(?s)Object (contains unknown|missing required) field `(.*)`", fault):
            owner: Any = {"journal": Storage, "status": Status, "mqtt": Broker, "tll": Tll}.get(
                inner[:-1], kind
            )
            keys.append(field[2])
            fault = "it is missing" if field[1][0] == "m" else unknown(field[2], owner.__struct_fields__)
        fault = re.sub(
            "Expected `str` matching.*", "it is empty, or holds a character that it may not", fault
        )
        fault = fault.replace(" | null", "").replace("`", "").replace("Expected", "expected")
        raise SettingError(f"{'.'.join(keys)}: {fault}") from None


def _source(name: str, table: object) -> Source:
    where = f"sources.{name}"
    if not re.fullmatch(r"\w[\w-]{0,59}", name):
        raise SettingError(f"{where}: a name may hold only letters, digits, - and _")
    source = _convert(table, Source, where)
    source.instrument = source.instrument.lower()
    if source.instrument not in INSTRUMENTS:
        raise SettingError(f"{where}.instrument: {unknown(source.instrument, INSTRUMENTS, 'instrument')}")
    allowed = _INPUTS[:3] if source.instrument == "sonar" else _INPUTS[2:]
    given = [key for key in _INPUTS if getattr(source, key)]
    if len(given) != 1 or given[0] not in allowed:
        key = ".".join([where, *given[-1:]])
        raise SettingError(f"{key}: {source.instrument} takes exactly one of {', '.join(allowed)}")
    for key, needed in _ONLY_WITH.items():
        if getattr(source, key) and given != [needed]:
            raise SettingError(f"{where}.{key}: it goes only with {needed}")
    parsers: dict[str, Callable[[str], object]] = {
        "stream": lambda t: Address.parse(t, "tcp"),
        "nmea": parse_port,
    }
    for key, parse in parsers.items():
        if text := getattr(source, key):
            with naming(f"{where}.{key}"):
                parse(text)
    return source


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _check_outputs(config: Config) -> None:
    with naming("status.address"):
        host = Address.parse(config.status.address, "http").host
    if not is_loopback(host) and not config.status.token:
        raise SettingError("status.token: an address that other computers can reach needs one")
    if config.tll:
        with naming("tll.to"):
            parse_port(config.tll.to)
    if config.mqtt and config.mqtt.password and not config.mqtt.username:
        raise SettingError("mqtt.username: a password needs one")
    if config.mqtt and config.mqtt.key_file and not config.mqtt.cert_file:
        raise SettingError("mqtt.cert_file: a key needs its certificate")


def _make_absolute(config: Config, base: Path) -> None:
    """Not the instruments' settings: the workers read those from within `base`."""
    owners = [config.journal, config.mqtt, *config.sources.values()]
    for key in ("folder", "recording", "ca_file", "cert_file", "key_file"):
        for owner in owners:
            if text := getattr(owner, key, None):
                setattr(owner, key, str(base / os.path.expanduser(text)))  # noqa: PTH111  # That one raises.
