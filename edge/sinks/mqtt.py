"""Publishes the journal, in order and at least once."""

from __future__ import annotations

import ssl
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from edge.sinks.broker import Broker
from edge.sinks.delivery import Delivered, Delivery
from edge.sinks.journal import JournalReader

_IN_FLIGHT = 20
_KEEPALIVE_S = 10
_OFFLINE = b'{"online":false}'


def tls_context(broker: Broker) -> ssl.SSLContext | None:
    """A certificate's name in the settings asks for TLS just as `tls` does."""
    if not (broker.tls or broker.ca_file or broker.cert_file):
        return None
    context = ssl.create_default_context(cafile=broker.ca_file)
    if broker.cert_file:
        context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    return context


class MqttDelivery(Delivery):
    """`identity` is the journal's, within which `seq` counts. `heartbeat` gives the service's state."""

    def __init__(
        self,
        folder: Path,
        delivered: Delivered,
        broker: Broker,
        topic: str,
        identity: str | None,
        heartbeat: Callable[[], dict[str, Any]],
    ) -> None:
        super().__init__("mqtt", folder, delivered)
        self._broker, self._topic, self._identity, self._heartbeat = broker, topic, identity, heartbeat

    def _deliver(self, journal: JournalReader) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        # A new client each time, so that the journal is the only queue.
        client = Client(
            CallbackAPIVersion.VERSION2, f"edgegauge-{self._identity}", reconnect_on_failure=False
        )
        broker, status = self._broker, f"{self._topic}/status"
        acknowledged: set[int] = set()
        faults: list[str] = []

        def note(store: Callable[[Any], None], value: object) -> None:
            store(value)
            self.wake()

        client.on_connect = lambda _, __, ___, reason, ____: (
            note(faults.append, f"the broker refuses us: {reason}") if reason.is_failure else self.wake()
        )
        client.on_disconnect = lambda *_: note(faults.append, "the connection to the broker was lost")
        client.on_publish = lambda _, __, number, *___: note(acknowledged.add, number)
        client.will_set(status, _OFFLINE, qos=1, retain=True)
        client.username_pw_set(broker.username, broker.password)
        if context := tls_context(broker):
            client.tls_set_context(context)
        client.connect(broker.host, broker.port or (8883 if context else 1883), _KEEPALIVE_S)
        client.loop_start()
        in_flight: deque[tuple[int, int | None]] = deque()
        sent, beat_s, has_said_goodbye = self.delivered.seq, 0.0, False
        try:
            while not faults:
                while in_flight and in_flight[0][0] in acknowledged:
                    number, seq = in_flight.popleft()
                    acknowledged.remove(number)
                    self.fault = None
                    if seq is not None:
                        self.delivered = Delivered(seq, self.delivered.messages + 1)
                is_leaving = self._leaving.is_set()
                if has_said_goodbye and not in_flight:
                    return
                if client.is_connected() and len(in_flight) < _IN_FLIGHT and not has_said_goodbye:
                    for entry in journal.page(sent, _IN_FLIGHT - len(in_flight)):
                        topic = "/".join(filter(None, (self._topic, entry.name, entry.kind)))
                        message = client.publish(topic, entry.as_json(journal=self._identity), qos=1)
                        in_flight.append((message.mid, sent := entry.seq))
                    has_said_goodbye = is_leaving and not in_flight
                    if has_said_goodbye or time.monotonic() >= beat_s:
                        beat_s = time.monotonic() + broker.heartbeat_s
                        state = msgspec.json.encode({"online": True, **self._heartbeat()})
                        message = client.publish(
                            status, _OFFLINE if has_said_goodbye else state, 1, retain=True
                        )
                        in_flight.append((message.mid, None))
                self._wait(max(beat_s - time.monotonic(), 0.1))
            raise ConnectionError(faults[0])
        finally:
            client.disconnect()
            client.loop_stop()
