"""One source's process: `python -m edge.service.worker DESCRIPTOR NAME`. The name is only for `ps`."""

from __future__ import annotations

import ctypes
import logging
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import Any

import cv2

from edge.errors import EdgeError, SettingError
from edge.service.camera_feed import watch_camera
from edge.service.file_feed import watch_files
from edge.service.gauges import checked_settings, open_gauge
from edge.service.link import Link, Stopped
from edge.service.messages import Loaded
from edge.service.optics import Optics
from edge.service.sonar_lines import follow_stream

_SET_PARENT_DEATH_SIGNAL = 1
_RETRY_S = 1.0


def _share_of_threads(link: Link) -> int:
    """All workers keep to the same cores, so that together they stay within the budget, decoders included."""
    config = link.order.config
    cores = sorted(os.sched_getaffinity(0))[-config.threads :]
    os.sched_setaffinity(0, cores)
    threads = max(len(cores) // len(config.sources), 1)
    cv2.setNumThreads(threads)
    return threads


def work(link: Link) -> None:
    order, source = link.order, link.source
    os.chdir(order.base)
    try:
        settings = checked_settings(order.name, source)
    except SettingError as error:
        link.send(Loaded(str(error)))
        return
    spare = order.config.state / "models" / order.name
    build = partial(
        open_gauge, source.instrument, threads=_share_of_threads(link), spare=spare, tell=link.tell
    )
    gauge: Any = None
    while not link.stopping.is_set():
        try:
            try:
                gauge = gauge or (
                    build(settings) if source.instrument == "sonar" else Optics(link, settings, build)
                )
            finally:
                link.send(Loaded())
            (follow_stream if source.stream else watch_camera if source.camera else watch_files)(gauge, link)
        except EdgeError as error:
            link.fail(str(error))
            link.rest(_RETRY_S)


def _die_of(crash: threading.ExceptHookArgs) -> None:
    threading.__excepthook__(crash)
    os._exit(1)


def main() -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL))
    threading.excepthook = _die_of
    logging.basicConfig(format="edge: warning: %(message)s")
    with suppress(Stopped):
        link = Link(socket.socket(fileno=int(sys.argv[1])))
        try:
            work(link)
        finally:
            link.beat(at_once=True)
    os._exit(0)  # A camera's reader may be deep in OpenCV, which does not survive an orderly exit.


if __name__ == "__main__":
    main()
