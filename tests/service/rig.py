"""Runs the service, and the parts around it, as real processes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import cv2
import numpy as np

from edge import Sonar
from edge.errors import InputError
from edge.instruments import SAMPLES
from edge.sinks.journal import JournalReader
from edge.sources.packets import ByteWindow
from edge.sources.pieces import Pieces

EDGE = (sys.executable, "-m", "edge")
SAMPLE = SAMPLES / "sonar.xtf"
PATIENCE_S = 90
IS_LONG = bool(os.environ.get("EDGE_LONG"))
_GIVEN_PORTS = set()


def until(condition, patience_s=PATIENCE_S, every_s=0.05):
    """Wait for the condition, and return its value."""
    deadline_s = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "the condition never came true"
        time.sleep(every_s)
    return value


def free_port():
    """Below the range that outgoing connections take from, since a test may leave it closed for a while."""
    for port in np.random.default_rng().permutation(np.arange(20_000, 32_000)).tolist():
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _GIVEN_PORTS:
                _GIVEN_PORTS.add(port)
                return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def as_toml(tables, prefix=""):
    return "".join(
        as_toml(value, f'{prefix}"{key}".')
        if isinstance(value, dict)
        else f"{prefix}{key} = {as_value(value)}\n"
        for key, value in tables.items()
    )


def as_value(value):
    return json.dumps(value, default=str, ensure_ascii=False)


def sample_packets(path=SAMPLE):
    with path.open("rb") as file:
        pieces = Pieces(ByteWindow(file), path.name)
        return pieces.header, [bytes(piece.data) for piece in pieces]


def long_recording(path, times):
    header, packets = sample_packets()
    path.write_bytes(header + b"".join(packets) * times)
    return path


def seabed_png(seed, side=96):
    """A small sonar picture with one bright object and its shadow."""
    picture = np.random.default_rng(seed).rayleigh(50, (side, side))
    picture[40:48, 30:38], picture[40:48, 38:70] = 255, 3
    return cv2.imencode(".png", picture.clip(0, 255).astype(np.uint8))[1].tobytes()


def nameless(records):
    return [{**record, "source": None} for record in records]


def file_run(path):
    return nameless(record.to_dict() for record in Sonar().run(path))


def usage(pids):
    """The resident megabytes and open descriptors of these processes together."""
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, sum(
        len([*Path(f"/proc/{pid}/fd").iterdir()]) for pid in pids
    )


class Processes(ExitStack):
    def start(self, *command, **options):
        process = self.enter_context(
            subprocess.Popen([*map(str, command)], stdin=subprocess.DEVNULL, **options)
        )
        self.callback(process.kill)
        return process

    def replay(self, path, port, *options):
        return self.start(*EDGE, "replay", path, "--listen", f"127.0.0.1:{port}", *options)

    def serve(self, folder, sources, env=None, **tables):
        return Service(self, folder, sources, env, tables).start()


class Service:
    def __init__(self, processes, folder, sources, env, tables):
        self._processes, self._env = processes, env or {}
        self.port, self.config, self.log = free_port(), folder / "edge.toml", folder / "edge.log"
        journal = {"folder": folder / "journal", "keep_free_mb": 0, **tables.pop("journal", {})}
        status = {"address": f"127.0.0.1:{self.port}", **tables.pop("status", {})}
        self.state, self.token = journal["folder"], status.get("token", "")
        folder.mkdir(parents=True, exist_ok=True)
        tables = {"name": "rig", "threads": 2, "journal": journal, "status": status, **tables}
        self.config.write_text(as_toml({**tables, "sources": sources}))

    def start(self):
        with self.log.open("a") as log:
            self.process = self._processes.start(
                *EDGE, "serve", self.config, stdout=log, stderr=log, env=os.environ | self._env
            )
        return self

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE_S) == 0, self.log.read_text()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def entries(self, kind=None, name=None, after=0):
        try:
            with closing(JournalReader(self.state)) as journal:
                wanted = [
                    e for e in journal.entries(after) if kind in (None, e.kind) and name in (None, e.name)
                ]
        except InputError:
            return []
        return [json.loads(entry.as_json()) for entry in wanted]

    def records(self, name=None):
        return [entry["record"] for entry in self.entries("record", name)]

    def gaps(self, name=None):
        return [entry["gap"] for entry in self.entries("gap", name)]

    def events(self, words, name=None):
        return [text for entry in self.entries("event", name) if words in (text := entry["event"]["text"])]

    def get(self, path, **headers):
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", headers=headers)
        try:
            answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=PATIENCE_S
            )
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return answer.status, answer.read()

    def status(self):
        until(lambda: is_listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return json.loads(self.get("/status.json")[1])

    def source(self, name):
        return self.status()["sources"][name]

    def pids(self):
        return [self.process.pid, *(source["pid"] for source in self.status()["sources"].values())]


class FakeSonar:
    """A TCP server that sends what the test tells it to."""

    def __init__(self, processes):
        self._processes = processes
        self.port = free_port()
        self._server = processes.enter_context(socket.create_server(("127.0.0.1", self.port)))
        self._server.settimeout(PATIENCE_S)
        self.source = {"instrument": "sonar", "stream": f"tcp://127.0.0.1:{self.port}"}

    def accept(self):
        """The next connection that the service has not yet given up on."""
        while True:
            client = self._processes.enter_context(self._server.accept()[0])
            try:
                client.recv(1, socket.MSG_DONTWAIT)
            except BlockingIOError:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return client


class Mosquitto:
    """A broker that keeps its subscribers' sessions over a restart."""

    def __init__(self, processes, folder, *settings):
        self._processes, self.port, self._config = processes, free_port(), folder / "mosquitto.conf"
        lines = [f"listener {self.port} 127.0.0.1", "persistence true", f"persistence_location {folder}/"]
        lines += ["user root", "max_queued_messages 0", "log_type error", "set_tcp_nodelay true"]
        self._config.write_text("\n".join([*lines, *(settings or ["allow_anonymous true"]), ""]))
        self.table = {"host": "127.0.0.1", "port": self.port}
        self.start()

    def start(self):
        path = f"{os.environ['PATH']}:/usr/sbin"
        self.process = self._processes.start("mosquitto", "-c", self._config, env={"PATH": path})
        until(lambda: is_listening(self.port))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def subscribe(self, prepare=lambda client: None):
        """Return a list that fills with each message's topic, content and time of arrival."""
        from paho.mqtt.client import CallbackAPIVersion, Client

        messages, subscribed = [], []
        client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        client.on_message = lambda _, __, m: messages.append(
            (m.topic, json.loads(m.payload), time.monotonic())
        )
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.reconnect_delay_set(1, 1)
        prepare(client)
        client.connect("127.0.0.1", self.port)
        client.subscribe("edgegauge/#", qos=1)
        client.loop_start()
        self._processes.callback(client.loop_stop)
        self._processes.callback(client.disconnect)
        until(lambda: subscribed)
        return messages


def published(messages):
    """The journal's entries among the messages, without the repeats that QoS 1 allows."""
    entries = {}
    for topic, content, _ in list(messages):
        if not topic.endswith("/status"):
            entry = {key: value for key, value in content.items() if key != "journal"}
            assert entries.setdefault(entry["seq"], entry) == entry
    return list(entries.values())
