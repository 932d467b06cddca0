"""Video files, V4L2 devices and network cameras, through OpenCV."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import cv2

from edge.errors import InputError
from edge.records import Frame

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv")
_SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")
_TIMEOUTS = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 10_000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 5_000]
# Some containers state only a duration, and their sound may outlast the last frame.
_LENGTH_TOLERANCE = 0.03


def is_camera(name: str) -> bool:
    """Whether this is a device or is meant as an address, even a mistyped one."""
    if re.match(r"/dev/(video\d|v4l/)", name):
        return True
    return bool(re.match(r"[A-Za-z][\w+.-]*:/|[^/]*:.*@", name)) and not os.path.lexists(name)


def without_secrets(address: str) -> str:
    """The address less its user and password, before the host or as parameters."""
    # A password may hold any character, so no URL parser can be trusted to find its end.
    address = re.sub(r"(?i)(pass\w*|pwd?|token|key|secret|auth\w*)=[^&]*", r"\1=***", address)
    address = re.sub(r"(?s)^(\w+:/+)?.*@", r"\1", address)
    # What follows a colon and is no port is a password whose @ was forgotten, or went with a parameter.
    return re.sub(r"(?s)^(\w+:/+[^/:\[]*):(?!\d+(?:[/?]|$)).*", r"\1:***", address)


def read_video(path: Path, on_progress: Callable[[float], None]) -> Iterator[Frame]:
    """Yield each frame with the file's own clock. A file that ends early fails after its last frame."""
    # An absolute path cannot be mistaken for one of FFmpeg's protocols.
    with _capture(str(path.absolute()), cv2.CAP_FFMPEG, []) as capture:
        declared, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        start_s = elapsed_s = 0.0
        for index in count():
            is_read, image = capture.read()
            if not is_read:
                break
            clock_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            start_s = start_s if index else clock_s
            elapsed_s = clock_s - start_s
            on_progress(index / max(declared, 1))
            yield Frame(image=image, index=index, elapsed_s=elapsed_s)
    if not index:
        raise InputError(f"{path}: it is not a whole video, or its codec cannot be read")
    if max(index, elapsed_s * rate + 1) + 1 < declared * (1 - _LENGTH_TOLERANCE):
        raise InputError(f"{path}: the video is cut or damaged: it ends at frame {index} of {declared:.0f}")


def read_camera(address: str) -> Iterator[Frame]:
    """Yield frames until the camera fails, which is an error."""
    name, is_device = without_secrets(address), address.startswith("/dev/")
    if not is_device and not address.lower().startswith(_SCHEMES):
        raise InputError(f"{name}: a camera's address must start with one of {', '.join(_SCHEMES)}")
    # Over UDP a lost packet smears the picture, and nothing tells of it.
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
    with _capture(address, *((cv2.CAP_V4L2, []) if is_device else (cv2.CAP_FFMPEG, _TIMEOUTS))) as capture:
        if not capture.isOpened():
            advice = "that it is plugged in and free" if is_device else "its address and password"
            raise InputError(f"{name}: the camera cannot be opened: check {advice}")
        for index in count():
            is_read, image = capture.read()
            if not is_read:
                raise InputError(f"{name}: the camera stopped sending after {index} frames")
            yield Frame(image=image, index=index)


@contextmanager
def _capture(address: str, backend: int, options: list[int]) -> Iterator[cv2.VideoCapture]:
    # Both libraries write to standard error themselves, and would quote a camera's password there.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(os.fsencode(address), backend, options)  # type: ignore[call-overload]
    try:
        yield capture
    finally:
        capture.release()
        cv2.utils.logging.setLogLevel(level)
