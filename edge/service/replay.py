"""Stands in for a sonar: serves a recording over TCP."""

from __future__ import annotations

import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from edge.errors import InputError, SettingError
from edge.instruments.sonar.ping_clock import NOMINAL_PERIOD_S
from edge.sources.packets import ByteWindow
from edge.sources.pieces import Pieces
from edge.sources.ports import Address
from edge.sources.recordings import read_pings

_LONGEST_PAUSE_S = 2.0
"""A longer one would end the line, and the contacts would no longer be those of the file."""


def _timed(path: Path, times: int) -> Iterator[tuple[bytes, bytes | bytearray, float]]:
    """The file header, each packet, and the seconds between it and the one before."""
    for _ in range(times):
        with path.open("rb", buffering=0) as file:
            pieces, before_s = Pieces(ByteWindow(file), path.name), None
            for piece in pieces:
                pause_s = NOMINAL_PERIOD_S if piece.is_echo else 0.0
                if piece.time_s is not None:
                    pause_s = pause_s if before_s is None else piece.time_s - before_s
                    before_s = piece.time_s
                yield pieces.header, piece.data, min(max(pause_s, 0), _LONGEST_PAUSE_S)


def replay(path: Path, address: Address, speed: float, times: int, tell: Callable[[str], None]) -> None:
    """Serve one client at a time. While there is none, the recording pauses."""
    next(read_pings(path))
    try:
        server = socket.create_server(address, family=address.family)
    except OSError as error:
        raise SettingError(f"cannot listen on {address}: {error.strerror}") from error
    tell(f"serving {path} on tcp://{address}")
    client, due_s = None, 0.0
    try:
        for header, packet, pause_s in _timed(path, times):
            due_s += pause_s / speed
            if (wait_s := due_s - time.monotonic()) > 0:
                time.sleep(wait_s)
            while not (client and _send(client, packet)):
                client, due_s = server.accept()[0], time.monotonic()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                _send(client, header)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    finally:
        server.close()
        if client:
            client.close()


def _send(client: socket.socket, data: bytes | bytearray) -> bool:
    try:
        client.sendall(data)
    except OSError:
        client.close()
        return False
    return True
