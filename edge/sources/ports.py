"""Network addresses, and the UDP or serial ports that NMEA sentences pass through."""

from __future__ import annotations

import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from edge.errors import SettingError

_USUAL_BAUD = 4800
_WAIT_S = 0.5
_WRITE_TIMEOUT_S = 2.0


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, scheme: str = "") -> Address:
        """From such as "10.0.0.2:1901" or "[::1]:1901", with or without the scheme before it."""
        match = re.fullmatch(
            rf"(?:{scheme}://)?(?:\[([\da-f:]+)\]|(\w[\w.-]*)):(\d{{1,5}})/?", text.strip(), re.I
        )
        if not match or not 0 < int(match[3]) < 1 << 16:
            raise SettingError(f"it must be like {scheme}{scheme and '://'}127.0.0.1:4001")
        return cls(match[1] or match[2], int(match[3]))

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class SerialLine(NamedTuple):
    device: str
    baud: int

    def __str__(self) -> str:
        return self.device


Port = Address | SerialLine


def parse_port(text: str) -> Port:
    """From "udp://HOST:PORT", "/dev/ttyUSB0" or "/dev/ttyUSB0:9600"."""
    if match := re.fullmatch(r"(/.+?)(?::([1-9]\d{2,6}))?", text.strip()):
        return SerialLine(match[1], int(match[2] or _USUAL_BAUD))
    try:
        return Address.parse(text, "udp")
    except SettingError as error:
        raise SettingError(f"{error} or /dev/ttyUSB0:4800") from None


@contextmanager
def receiver(port: Port) -> Iterator[Callable[[], list[bytes]]]:
    """Gives a function that waits a moment for lines. Faults are raised as OSError."""
    if isinstance(port, SerialLine):
        import serial

        with serial.Serial(port.device, port.baud, timeout=_WAIT_S) as line:
            unfinished = b""

            def read_serial() -> list[bytes]:
                nonlocal unfinished
                *lines, unfinished = re.split(
                    rb"[\r\n]+", unfinished[-256:] + line.read(line.in_waiting or 1)
                )
                return lines

            yield read_serial
        return
    with socket.socket(port.family, socket.SOCK_DGRAM) as listener:
        listener.settimeout(_WAIT_S)
        listener.bind(port)

        def read_datagram() -> list[bytes]:
            try:
                return listener.recv(1 << 16).splitlines()
            except TimeoutError:
                return []

        yield read_datagram


@contextmanager
def sender(port: Port) -> Iterator[Callable[[bytes], object]]:
    """Gives a function that sends bytes. Faults are raised as OSError."""
    if isinstance(port, SerialLine):
        import serial

        with serial.Serial(port.device, port.baud, write_timeout=_WRITE_TIMEOUT_S) as line:
            yield line.write
        return
    with socket.socket(port.family, socket.SOCK_DGRAM) as outlet:
        outlet.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        yield lambda data: outlet.sendto(data, port)
