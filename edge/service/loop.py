"""The main process: one loop that hears the workers, writes the journal and feeds the watchdog."""

from __future__ import annotations

import os
import select
import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from edge.service.board import ClockWatch, notify, temperature_c
from edge.service.config import Config, naming
from edge.service.messages import Order
from edge.service.status import StatusServer
from edge.service.storage import RESERVE, Storage
from edge.service.supervised import Supervised
from edge.sinks.delivery import Delivered, Delivery
from edge.sinks.journal import SERVICE, Journal
from edge.sinks.mqtt import MqttDelivery
from edge.sinks.tll import TllDelivery
from edge.sources.ports import parse_port

_POLL_S = 0.1
_TICK_S = 0.5
_SAVE_DELIVERED_S = 2.0
_WORKERS_DRAIN_S = 2.5
_OUTPUTS_DRAIN_S = 1.0


def serve(config: Config, path: Path) -> None:
    """Run until SIGTERM or SIGINT."""
    os.setpriority(os.PRIO_PROCESS, 0, max(config.nice, os.getpriority(os.PRIO_PROCESS, 0)))
    with suppress(OSError):
        (config.state / RESERVE).unlink()  # Opening the journal takes room too.
    with closing(Journal(config.state)) as journal, naming(path):
        Service(config, path.absolute().parent, journal).run()


class Service:
    def __init__(self, config: Config, base: Path, journal: Journal) -> None:
        self._config, self._journal = config, journal
        self._storage = Storage(config, journal, self._tell)
        self._sources = [
            Supervised(Order(config, name, str(base)), journal, self._storage, self._tell)
            for name in config.sources
        ]
        self._outputs: list[Delivery] = []
        if config.mqtt:
            topic = (config.mqtt.topic or f"edgegauge/{config.name}").rstrip("/")
            self._outputs.append(
                MqttDelivery(
                    config.state,
                    self._delivered("mqtt"),
                    config.mqtt,
                    topic,
                    journal.identity,
                    lambda: self._state,
                )
            )
        if config.tll:
            self._outputs.append(TllDelivery(config.state, self._delivered("tll"), parse_port(config.tll.to)))
        self._page = StatusServer(config, {source.name: source for source in self._sources})
        self._faults: dict[str, str | None] = {}
        self._clock = ClockWatch()
        self._started_s = self._saved_s = self._written_s = time.monotonic()
        self._is_stopping = self._is_ready = False

    def _delivered(self, output: str) -> Delivered:
        return msgspec.json.decode(self._journal.recall(SERVICE, output) or "{}", type=Delivered)

    def _tell(self, name: str, text: str) -> None:
        if not self._journal.is_choked:
            self._journal.tell(name, text)
        with suppress(OSError):  # The log may be on the disk that is full.
            print(f"edge: {name}: {text}" if name else f"edge: {text}", file=sys.stderr, flush=True)

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_is_stopping", True))
        self._tell(SERVICE, f"the service has started; its status is on {self._page.url}")
        self._tick()
        for output in self._outputs:
            output.start()
        try:
            due_s = time.monotonic() + _TICK_S
            while not self._is_stopping:
                self._listen()
                for source in self._sources:
                    source.tend()
                if time.monotonic() >= due_s:
                    self._tick()
                    due_s = time.monotonic() + _TICK_S
        finally:
            self._drain()

    def _listen(self) -> None:
        heard = []
        for source in self._sources:
            if self._journal.is_choked and not source.source.is_live:
                source.excuse()  # Files can wait until the journal has room.
            elif source.channel:
                heard.append(source)
        speaking = select.select(heard, [], [], _POLL_S)[0]
        for source in speaking:
            source.listen()
        # A folder's worker waits for our answer before each file, so a backlog shares its writes to disk.
        is_backlog = speaking and all(each.source.folder for each in speaking)
        if not is_backlog or time.monotonic() - self._written_s > _POLL_S:
            self._commit()

    def _commit(self) -> None:
        before = self._journal.last_seq
        self._storage.commit()
        if self._journal.last_seq > before:
            self._written_s = time.monotonic()
            for output in self._outputs:
                output.wake()

    def _tick(self) -> None:
        self._storage.tidy()
        if step_s := self._clock.step_s():
            self._tell(SERVICE, f"the clock was stepped by {step_s:+.0f} s")
        faults = {output.name: output.fault for output in self._outputs} | {"status page": self._page.open()}
        for name, fault in faults.items():
            if fault != self._faults.get(name):
                self._tell(SERVICE, f"{name}: {fault or 'it works again'}")
        self._faults = faults
        if time.monotonic() - self._saved_s > _SAVE_DELIVERED_S:
            self._save_delivered()
        self._commit()
        self._state = self._page.publish(self._survey())
        if not self._is_ready and all(source.has_tried for source in self._sources):
            self._is_ready = True
            notify("READY=1")
        running = sum(source.fault is None for source in self._sources)
        notify(f"WATCHDOG=1\nSTATUS={running} of {len(self._sources)} sources are running")

    def _save_delivered(self) -> None:
        self._saved_s = time.monotonic()
        for output in self._outputs:
            if (delivered := output.delivered) != self._delivered(output.name):
                self._journal.remember(SERVICE, output.name, msgspec.json.encode(delivered).decode())

    def _survey(self) -> dict[str, Any]:
        last = self._journal.last_seq
        return {
            "name": self._config.name,
            "healthy": not self._storage.fault and not any(source.fault for source in self._sources),
            "uptime_s": round(time.monotonic() - self._started_s, 1),
            "temperature_c": temperature_c(),
            "free_bytes": self._storage.free_bytes,
            "journal": self._journal.identity,
            "seq": last,
            "journal_fault": self._storage.fault,
            "sources": {source.name: source.state() for source in self._sources},
            "outputs": {o.name: {"fault": o.fault, "backlog": last - o.delivered.seq} for o in self._outputs},
        }

    def _drain(self) -> None:
        """A worker that is too slow loses nothing that was in a file or a spool."""
        notify("STOPPING=1")
        for source in self._sources:
            source.ask_to_stop()
        deadline_s = time.monotonic() + _WORKERS_DRAIN_S
        while any(source.channel for source in self._sources) and time.monotonic() < deadline_s:
            self._listen()
        for source in self._sources:
            source.end("the service was stopped")
        self._tell(SERVICE, "the service has stopped")
        self._commit()
        deadline_s = time.monotonic() + _OUTPUTS_DRAIN_S
        for output in self._outputs:
            output.leave()
        for output in self._outputs:
            output.join(max(deadline_s - time.monotonic(), 0))
        self._save_delivered()
        self._commit()
