"""The read-only status page, /healthz and /metrics."""

from __future__ import annotations

import hmac
import re
import socketserver
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from edge.errors import EdgeError
from edge.service.config import Config, is_loopback
from edge.service.storage import picture_path
from edge.service.supervised import Supervised
from edge.sinks.journal import JournalReader
from edge.sources.ports import Address

_PAGE = Path(__file__).parent / "page"
_TEXT, _JSON, _JPEG = "text/plain; charset=utf-8", "application/json", "image/jpeg"
_ASSETS = {"/status.js": "text/javascript", "/status.css": "text/css"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_RECENT_ENTRIES = 30
_STALE_S = 5.0
_MOST_CONNECTIONS = 32
_COUNTERS = {
    "items": "Pings or frames measured",
    "dropped": "Frames dropped because measuring was behind",
    "records": "Records journalled",
    "findings": "Findings journalled",
    "restarts": "Restarts of the worker",
}

Answer = tuple[HTTPStatus, str, bytes]


def _metrics(state: dict[str, Any]) -> Iterator[str]:
    def family(name: str, text: str, samples: dict[str, Any], label: str = "") -> Iterator[str]:
        kind = "counter" if name.endswith("_total") else "gauge"
        yield f"# HELP edge_{name} {text}.\n# TYPE edge_{name} {kind}\n"
        for key, value in samples.items():
            if value is not None:
                yield f'edge_{name}{{{label}="{key}"}} {value:d}\n' if label else f"edge_{name} {value + 0}\n"

    sources, outputs = state["sources"].items(), state["outputs"].items()
    yield from family(
        "source_up", "Whether the source runs", {n: not s["fault"] for n, s in sources}, "source"
    )
    for key, text in _COUNTERS.items():
        yield from family(f"{key}_total", text, {name: source[key] for name, source in sources}, "source")
    yield from family(
        "output_up", "Whether the output works", {n: not o["fault"] for n, o in outputs}, "output"
    )
    yield from family(
        "output_backlog", "Entries yet to be sent", {n: o["backlog"] for n, o in outputs}, "output"
    )
    yield from family("journal_up", "Whether the journal can be written", {"": not state["journal_fault"]})
    yield from family("journal_seq", "The newest entry's number", {"": state["seq"]})
    yield from family("disk_free_bytes", "Free space on the journal's disk", {"": state["free_bytes"]})
    yield from family("temperature_celsius", "The hottest sensor", {"": state["temperature_c"]})
    yield from family("uptime_seconds", "Since the service started", {"": state["uptime_s"]})


class StatusServer:
    """Answers from what the main loop last published, so no client can hold that loop up."""

    def __init__(self, config: Config, sources: Mapping[str, Supervised]) -> None:
        self._config, self._sources = config, sources
        self._address = Address.parse(config.status.address, "http")
        self.url = f"http://{self._address}/"
        self._is_open = False
        self._state: dict[str, Any] = {}
        self._published_s = 0.0

    def open(self) -> str | None:
        """Return the fault, if any. An address may come up only after the service, so call this again."""
        if not self._is_open and self._state:
            try:
                server = _Server(self._address, self)
            except OSError as error:
                return f"{self._address}: {error.strerror}"
            threading.Thread(target=server.serve_forever, name="edge-status", daemon=True).start()
            self._is_open = True
        return None

    def publish(self, state: dict[str, Any]) -> dict[str, Any]:
        self._state, self._published_s = state, time.monotonic()
        return state

    def answer(self, target: str, host: str, authorization: str) -> Answer:
        path, _, query = target.partition("?")
        if path in _ASSETS:
            return HTTPStatus.OK, _ASSETS[path], (_PAGE / path[1:]).read_bytes()
        if token := self._config.status.token:
            given = authorization.removeprefix("Bearer ") or unquote(
                query.removeprefix("token=").partition("&")[0]
            )
            if not hmac.compare_digest(given.encode(), token.encode()):
                return HTTPStatus.UNAUTHORIZED, _TEXT, b"add ?token=TOKEN to the address\n"
        elif not is_loopback(urlsplit(f"//{host}").hostname or "localhost"):
            # Or a web site could point its own name at this computer, and read the page from a browser here.
            return HTTPStatus.FORBIDDEN, _TEXT, b"without a token, the address must say localhost\n"
        return self._content(path) or (HTTPStatus.NOT_FOUND, _TEXT, b"not found\n")

    def _content(self, path: str) -> Answer | None:
        state = self._state
        if path == "/":
            return HTTPStatus.OK, "text/html; charset=utf-8", (_PAGE / "index.html").read_bytes()
        if path == "/metrics":
            return HTTPStatus.OK, f"{_TEXT}; version=0.0.4", "".join(_metrics(state)).encode()
        if path == "/healthz":
            faults = {name: source["fault"] for name, source in state["sources"].items()}
            faults["journal"] = faults.get("journal") or state["journal_fault"]
            faults["main loop"] = time.monotonic() - self._published_s > _STALE_S and "it is not turning"
            text = "".join(f"{name}: {fault}\n" for name, fault in faults.items() if fault)
            return HTTPStatus.SERVICE_UNAVAILABLE if text else HTTPStatus.OK, _TEXT, (text or "ok\n").encode()
        if path == "/status.json":
            return HTTPStatus.OK, _JSON, msgspec.json.encode({**state, "recent": self._recent()})
        if (live := re.fullmatch(r"/live/(.+)\.jpg", unquote(path))) and live[1] in self._sources:
            jpeg = self._sources[live[1]].preview
            return (HTTPStatus.OK, _JPEG, jpeg) if jpeg else None
        if kept := re.fullmatch(r"/pictures/(\d{1,18})\.jpg", path):
            file = picture_path(self._config.state, int(kept[1]))
            return (HTTPStatus.OK, _JPEG, file.read_bytes()) if file.exists() else None
        return None

    def _recent(self) -> list[msgspec.Raw]:
        with closing(JournalReader(self._config.state)) as journal:
            return [
                msgspec.Raw(entry.as_json(has_picture=picture_path(self._config.state, entry.seq).exists()))
                for entry in journal.notable(_RECENT_ENTRIES)
            ]


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = _MOST_CONNECTIONS

    def __init__(self, address: Address, status: StatusServer) -> None:
        self.address_family, self.status = address.family, status
        super().__init__(address, _Handler)

    def verify_request(self, *_: object) -> bool:
        return threading.active_count() < _MOST_CONNECTIONS

    def handle_error(self, *_: object) -> None:
        """A browser that leaves early is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 5

    def do_GET(self) -> None:
        try:
            status, kind, body = self.server.status.answer(
                self.path, self.headers.get("Host", ""), self.headers.get("Authorization", "")
            )
        except (OSError, EdgeError) as error:
            status, kind, body = HTTPStatus.INTERNAL_SERVER_ERROR, _TEXT, f"{error}\n".encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": str(len(body)), **_HEADERS}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Addresses may hold the token."""
