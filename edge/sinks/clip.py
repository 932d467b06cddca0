"""Writes a few frames as a video."""

from __future__ import annotations

import os
from collections.abc import Sequence

import cv2

from edge.drawing import MARK_BGR, write_label
from edge.records import Frame
from edge.sinks.folder import PictureFiles
from edge.sources.pictures import as_bgr8

_PLAYBACK_FPS = 5


def save_clip(files: PictureFiles, ending: str, frames: Sequence[Frame]) -> None:
    """Motion JPEG, in which no frame borrows from another. Each shows its number in a strip below it."""
    path = files.folder / f"{files.stem}.{ending}"
    path.touch(exist_ok=False)  # The writer would replace a file.
    height, width = frames[0].image.shape[:2]
    size = width + width % 2, height + height % 2 + 32  # The encoder would cut an odd side.
    codec = cv2.VideoWriter.fourcc(*"MJPG")
    writer = cv2.VideoWriter(os.fsencode(path.absolute()), cv2.CAP_FFMPEG, codec, _PLAYBACK_FPS, size)  # type: ignore[call-overload]
    if not writer.isOpened():
        raise OSError(f"{path}: the video cannot be written")
    for frame in frames:
        canvas = cv2.copyMakeBorder(
            as_bgr8(frame.image), 0, size[1] - height, 0, size[0] - width, cv2.BORDER_CONSTANT
        )
        write_label(canvas, f"frame {frame.index}", 0, size[1] - 4, 0.6, MARK_BGR)  # type: ignore[arg-type]
        writer.write(canvas)
    writer.release()
