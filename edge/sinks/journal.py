"""The service's SQLite journal: every result, gap and event in one numbered sequence."""

from __future__ import annotations

import fcntl
import sqlite3
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from edge.errors import InputError, SettingError
from edge.times import utc

FORMAT = 1
FILE = "journal.sqlite"
SERVICE = ""
"""The name under which the service as a whole writes."""

_PAGE_ENTRIES = 256
_LOG_BYTES = 1 << 20
_MOST_HELD_BYTES = 8 << 20
_TRIMMED_AT_ONCE = 500
_SCHEMA = f"""
BEGIN;
CREATE TABLE entries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    logged TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,
    findings INTEGER NOT NULL, body TEXT NOT NULL
);
CREATE INDEX empty_records ON entries (seq) WHERE kind = 'record' AND findings = 0;
CREATE INDEX notable ON entries (seq) WHERE kind != 'record' OR findings > 0;
CREATE TABLE progress (name TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (name, key)) WITHOUT ROWID;
INSERT INTO progress VALUES ('{SERVICE}', 'identity', '{{identity}}');
PRAGMA user_version = {FORMAT};
COMMIT;
"""

Kind = Literal["record", "gap", "event"]


class Entry(msgspec.Struct):
    seq: int
    logged: str
    """By the board's clock."""
    name: str
    """Of the source."""
    kind: Kind
    findings: int
    body: str
    """JSON."""

    def as_json(self, **more: object) -> bytes:
        head = {"seq": self.seq, **more, "logged": self.logged, "name": self.name or None, "kind": self.kind}
        return msgspec.json.encode({**head, self.kind: msgspec.Raw(self.body)})


def _check_format(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise SettingError(f"{path}: journal format {version} needs a newer EdgeGauge")
    return version


class JournalReader:
    """Any number may read while the service writes. Each belongs to one thread."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE
        if not self.path.is_file():
            raise InputError(f"{folder} holds no {FILE}")
        try:
            self._database = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)
            _check_format(self._database, self.path)
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: {error}") from error

    def _select(self, clauses: str, *values: object) -> list[Entry]:
        try:
            return [Entry(*row) for row in self._database.execute(f"SELECT * FROM entries {clauses}", values)]
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: {error}") from error

    def page(self, after: int, count: int = _PAGE_ENTRIES) -> list[Entry]:
        return self._select("WHERE seq > ? ORDER BY seq LIMIT ?", after, count)

    def entries(self, after: int = 0) -> Iterator[Entry]:
        """Those that are there now. A page at a time, since a long read would keep the log from shrinking."""
        last = max((entry.seq for entry in self._select("ORDER BY seq DESC LIMIT 1")), default=0)
        while after < last and (page := self.page(after)):
            yield from (entry for entry in page if entry.seq <= last)
            after = page[-1].seq

    def notable(self, count: int) -> list[Entry]:
        """The newest findings, gaps and events, newest first."""
        return self._select("WHERE kind != 'record' OR findings > 0 ORDER BY seq DESC LIMIT ?", count)

    def close(self) -> None:
        self._database.close()


class Journal:
    """The one writer. What is added and remembered becomes durable together, at the next commit."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / FILE
        self._held: list[Entry] = []
        self._progress: dict[tuple[str, str], str] = {}
        self._held_bytes = 0
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = (folder / "lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._open_or_replace()
        except BlockingIOError:
            self._lock.close()
            raise SettingError(f"{folder}: another service is writing this journal") from None
        except (OSError, sqlite3.Error) as error:
            raise SettingError(f"{self.path}: {getattr(error, 'strerror', error)}") from error
        self.identity = self.recall(SERVICE, "identity")

    def _open_or_replace(self) -> None:
        try:
            self._open()
        except sqlite3.OperationalError:
            raise  # The disk is at fault, not the file.
        except sqlite3.DatabaseError as error:
            self._database.close()
            aside = self.folder / f"damaged-{uuid.uuid4().hex[:8]}"
            aside.mkdir()
            for part in self.folder.glob(f"{FILE}*"):
                part.rename(aside / part.name)
            self._open()
            self.tell(SERVICE, f"the journal was damaged ({error}): it is in {aside}, and this one is new")

    def _open(self) -> None:
        self._database = database = sqlite3.connect(self.path)
        is_new = not _check_format(database, self.path)
        database.executescript(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            f"PRAGMA wal_autocheckpoint = {_LOG_BYTES // 4096}; PRAGMA journal_size_limit = {_LOG_BYTES};"
            "PRAGMA cache_size = -512;"
        )
        if is_new:
            database.executescript(_SCHEMA.format(identity=uuid.uuid4().hex[:12]))
        self.last_seq: int = database.execute("SELECT coalesce(max(seq), 0) FROM entries").fetchone()[0]

    def add(self, name: str, kind: Kind, body: str, findings: int = 0) -> Entry:
        """The entry gets its `seq` when it is committed."""
        self._held.append(entry := Entry(0, utc(time.time()), name, kind, findings, body))
        self._held_bytes += len(body) + 256
        return entry

    def tell(self, name: str, text: str) -> None:
        self.add(name, "event", msgspec.json.encode({"text": text}).decode())

    def remember(self, name: str, key: str, value: str) -> None:
        self._progress[name, key] = value

    def recall(self, name: str, key: str) -> str | None:
        if (name, key) in self._progress:
            return self._progress[name, key]
        query = "SELECT value FROM progress WHERE name = ? AND key = ?"
        row = self._database.execute(query, (name, key)).fetchone()
        return str(row[0]) if row else None

    @property
    def is_choked(self) -> bool:
        """Commits have failed for so long that no more can wait in memory."""
        return self._held_bytes > _MOST_HELD_BYTES

    def commit(self) -> None:
        """If this raises sqlite3.Error, everything stays held for the next try."""
        if not self._held and not self._progress:
            return
        rows = [(self.last_seq + n, *msgspec.structs.astuple(e)[1:]) for n, e in enumerate(self._held, 1)]
        with self._database as database:
            database.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", rows)
            database.executemany(
                "REPLACE INTO progress VALUES (?, ?, ?)",
                [(*key, value) for key, value in self._progress.items()],
            )
        for entry in self._held:
            entry.seq = self.last_seq = self.last_seq + 1
        self._held, self._progress, self._held_bytes = [], {}, 0

    def trim(self) -> int:
        """Delete some of the oldest empty records or, failing those, entries. Return the findings lost."""
        last = self.last_seq - _TRIMMED_AT_ONCE  # The newest keep the sequence's place.
        with self._database as database:
            for which in ("kind = 'record' AND findings = 0", "1"):
                query = f"SELECT seq, findings FROM entries WHERE {which} AND seq <= ? ORDER BY seq LIMIT ?"
                if oldest := database.execute(query, (last, _TRIMMED_AT_ONCE)).fetchall():
                    break
            database.executemany("DELETE FROM entries WHERE seq = ?", [row[:1] for row in oldest])
        database.executescript("PRAGMA incremental_vacuum")
        return sum(findings for _, findings in oldest)

    @property
    def size(self) -> int:
        """Bytes, with the write-ahead log at its usual longest."""
        pages, page_bytes = (
            self._database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "page_size")
        )
        return int(pages * page_bytes + _LOG_BYTES)

    def close(self) -> None:
        self._database.close()
        self._lock.close()
