"""What the service asks of the operating system: a new Python, systemd's ear, temperature and time."""

from __future__ import annotations

import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

PYTHON = (sys.executable, *["-S"] * sys.flags.no_site, "-m")
SAME_MODULES = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
"""With these, a process that is started from "/" runs the code that this one runs."""
_LEAST_STEP_S = 2.0


def become_service(config: Path) -> NoReturn:
    """The command line's libraries take as much memory as the main process itself."""
    command = [*PYTHON, "edge.service", str(config.absolute())]
    os.chdir("/")
    os.execve(sys.executable, command, os.environ | SAME_MODULES)


def notify(state: str) -> None:
    """Tell systemd, if it is listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            suppress(OSError),
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as ear,
        ):
            ear.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


def temperature_c(zones: Path = Path("/sys/class/thermal")) -> float | None:
    """Of the hottest sensor."""
    readings = []
    for sensor in zones.glob("thermal_zone*/temp"):
        with suppress(OSError, ValueError), sensor.open("rb", buffering=0) as file:
            readings.append(int(file.read(32) or b"") / 1000)  # A Jetson's idle parts give no reading.
    return max(readings, default=None)


class ClockWatch:
    def __init__(self) -> None:
        self._offset_s = self._offset()

    @staticmethod
    def _offset() -> float:
        while True:
            before_s, now_s = time.monotonic(), time.time()
            if time.monotonic() - before_s < 0.1:  # Or else we were suspended between the two.
                return now_s - before_s

    def step_s(self) -> float | None:
        """How far the clock was set since the last call."""
        before_s, self._offset_s = self._offset_s, self._offset()
        return self._offset_s - before_s if abs(self._offset_s - before_s) > _LEAST_STEP_S else None
