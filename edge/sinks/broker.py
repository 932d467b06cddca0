"""How to reach an MQTT broker. Apart from mqtt.py, since the workers read settings but need no TLS."""

from __future__ import annotations

from typing import Annotated

import msgspec


class Broker(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    host: Annotated[str, msgspec.Meta(pattern=r"^[\w.:-]+$")]
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    topic: Annotated[str, msgspec.Meta(pattern=r"^[^#+$\x00][^#+\x00]{0,200}$")] | None = None
    username: str | None = None
    password: str | None = None
    tls: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    heartbeat_s: Annotated[float, msgspec.Meta(ge=0.1, le=3600)] = 5.0
