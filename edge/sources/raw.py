"""Frames without any header, one after another on a pipe or in a file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import RawIOBase
from itertools import count

import cv2
import numpy as np

from edge.errors import InputError, SettingError
from edge.records import Frame
from edge.sources.pictures import MAX_PIXELS

# Channels on the pipe, and the conversion to grey or BGR.
_LAYOUTS = {
    "gray": (1, None),
    "grey": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgrx": (4, cv2.COLOR_BGRA2BGR),
    "rggb": (1, cv2.COLOR_BayerRGGB2BGR),
    "bggr": (1, cv2.COLOR_BayerBGGR2BGR),
    "grbg": (1, cv2.COLOR_BayerGRBG2BGR),
    "gbrg": (1, cv2.COLOR_BayerGBRG2BGR),
}


@dataclass(frozen=True)
class RawFormat:
    width: int
    height: int
    layout: str
    bits: int
    """More than 8 lie in the low end of two little-endian bytes."""

    @classmethod
    def parse(cls, text: str) -> RawFormat:
        """From such as "1920x1080:bgr", "640x512:gray16" or "2048x1536:rggb12"."""
        match = re.fullmatch(r"(\d{1,6})x(\d{1,6}):([a-z]+)(8|10|12|14|16)?", text.strip().lower())
        if not match or match[3] not in _LAYOUTS:
            raise SettingError(
                f"the raw format must be like 1920x1080:bgr or 640x512:gray12, not {text!r}; "
                f"the layouts are {', '.join(_LAYOUTS)}"
            )
        width, height = int(match[1]), int(match[2])
        if min(width, height) < 4 or width * height > MAX_PIXELS:
            raise SettingError(f"a raw frame must have from 4x4 to {MAX_PIXELS:,} pixels, not {text!r}")
        return cls(width, height, match[3], int(match[4] or 8))


def read_raw(stream: RawIOBase, name: str, form: RawFormat) -> Iterator[Frame]:
    channels, conversion = _LAYOUTS[form.layout]
    for index in count():
        pixels = np.empty((form.height, form.width, channels), "u1" if form.bits == 8 else "<u2")
        space, filled = pixels.data.cast("B"), 0
        while filled < len(space) and (received := stream.readinto(space[filled:])):
            filled += received
        if filled == len(space):
            image = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
            yield Frame(image=image, index=index, bits=form.bits)
        elif filled:
            raise InputError(f"{name}: it ends inside frame {index}: it is cut, or its raw format is another")
        elif index:
            return
        else:
            raise InputError(f"{name}: no frame came")
