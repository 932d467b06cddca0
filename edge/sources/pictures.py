"""Reads picture files, and checks the arrays that users pass in."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, ImageFile, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from edge.errors import InputError
from edge.records import Array, Frame, Image

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
CAMERA_RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".iiq", ".nef", ".nrw"),
    *(".orf", ".pef", ".raf", ".rw2", ".sr2", ".srf", ".srw", ".x3f"),
)
_CAMERA_RAW = "it is a camera's RAW file: develop it to TIFF or JPEG first"
_CAMERA_RAW_TAGS = (0xC612, 0xC640)  # DNG's version, and CR2's slices.
MAX_PIXELS = 150_000_000
_TOO_LARGE = f"it has more than the {MAX_PIXELS:,} pixels that can be read"
# Filters and resampling leave floats a little outside 0 to 1.
_UNIT_OVERSHOOT = 1.5
_UNDERSHOOT = 0.25


def read_picture(path: str | os.PathLike[str]) -> Frame:
    """Read a PNG, JPEG or TIFF as a viewer shows it on black. A cut file is an error."""
    with _opened(path) as picture:
        image, orientation = _pixels(picture, Path(path))
    return Frame(image=image, source=os.fspath(path), orientation=orientation)


def count_pages(path: Path) -> int:
    """How many frames a TIFF holds. A second page of another size is a thumbnail, not a frame."""
    with _opened(path) as picture:
        pages, size = getattr(picture, "n_frames", 1), picture.size
        picture.seek(min(1, pages - 1))
        return pages if picture.size == size else 1


def read_pages(path: Path) -> Iterator[Array]:
    pages = count_pages(path)
    # Not _opened, whose filter of warnings would stay in force between the pages.
    with path.open("rb") as file, Pillow.open(file) as picture:
        for page in range(pages):
            with _explained(path):
                picture.seek(page)
                pixels = _pixels(picture, path)[0]
            yield pixels


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[ImageFile.ImageFile]:
    if Path(path).suffix.lower() in CAMERA_RAW_SUFFIXES:
        raise InputError(f"{path}: {_CAMERA_RAW}")
    # Given a name, Pillow would map a plain TIFF into memory and then rotate it wrongly.
    with (
        _explained(path),
        Path(path).open("rb") as file,
        Pillow.open(file, formats=("PNG", "JPEG", "TIFF")) as picture,
    ):
        # Such a file passes for a TIFF, and Pillow would read only its preview.
        tags = getattr(picture, "tag_v2", {})
        if any(tag in tags for tag in _CAMERA_RAW_TAGS) or (tags.get(254) == 1 and 330 in tags):
            raise InputError(_CAMERA_RAW)
        yield picture


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About size, which is checked here, and about metadata.
            yield
        return
    except Pillow.DecompressionBombError:
        cause = _TOO_LARGE
    except UnidentifiedImageError:
        cause = "it is not a whole PNG, JPEG or TIFF picture"
    except InputError as error:
        cause = str(error)
    except (
        OSError,
        SyntaxError,
        ValueError,
        TypeError,
        EOFError,
    ) as error:  # All raised by Pillow's parsers.
        cause = getattr(error, "strerror", None) or f"the picture is cut or damaged ({error})"
    raise InputError(f"{path}: {cause}")


def _pixels(picture: ImageFile.ImageFile, path: Path) -> tuple[Array, int]:
    """The upright picture, and the EXIF tag that made it so."""
    if picture.width * picture.height > MAX_PIXELS:
        raise InputError(_TOO_LARGE)
    deep_colour = picture.mode in ("RGB", "RGBA") and ";16" in str(picture.tile[:1])
    tag = picture.getexif().get(ExifTags.Base.Orientation, 1)
    orientation = int(tag) if tag in range(1, 9) else 1
    if picture.format in ("JPEG", "MPO") and picture.mode in ("L", "RGB") and picture.fp:
        return turned(_plain_jpeg(picture.fp), orientation), orientation
    ImageOps.exif_transpose(picture, in_place=True)
    if deep_colour:  # Pillow keeps only the high byte, which leaves four bits of 12-bit data.
        flags, page = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH, picture.tell()
        deep = cv2.imdecodemulti(np.memmap(path, mode="r"), flags, range=(page, page + 1))[1]
        if not deep:
            raise InputError("its 16-bit colour layout cannot be read")
        return deep[0], orientation
    return _as_array(picture), orientation


def _plain_jpeg(file: IO[bytes]) -> Array:
    """OpenCV needs a third of Pillow's memory, but would fill the missing part of a cut file with grey."""
    file.seek(0)
    data = file.read()
    Pillow.open(header := io.BytesIO(data), formats=("JPEG",))  # Stops where the pixels begin.
    is_whole = data.find(b"\xff\xd9", header.tell()) >= 0
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    if not is_whole or (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is None:
        raise InputError("the picture is cut or damaged")
    return pixels


def turned(pixels: Array, orientation: int) -> Array:
    """From as stored to as shown. It may overwrite `pixels`."""
    pixels = cv2.transpose(pixels) if orientation > 4 else pixels
    axis = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if axis is None else cv2.flip(pixels, axis, pixels)


def _as_array(upright: Pillow.Image) -> Array:
    if upright.mode.startswith("I;16"):
        return np.asarray(upright).astype(np.uint16)
    if upright.mode in ("I", "F"):
        return as_grey8(np.asarray(upright))
    grey = upright.mode in ("1", "L", "LA")
    if upright.has_transparency_data:
        upright = Pillow.alpha_composite(Pillow.new("RGBA", upright.size, "black"), upright.convert("RGBA"))
    if grey:
        return np.array(upright.convert("L"))
    return cv2.cvtColor(np.asarray(upright.convert("RGB")), cv2.COLOR_RGB2BGR)


def as_grey8(image: Array) -> Image:
    pixels = as_8_bits(image)
    grey: Array = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    return grey


def as_bgr8(image: Array) -> Image:
    pixels = as_8_bits(image)
    colour: Array = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    return colour


def as_8_bits(image: Array, least_bits: int = 8) -> Image:
    """Return a grey, BGR or BGRA array as contiguous 8-bit grey or BGR, which may share the input's memory.

    Floats run to 1 or to 255. Wider data is taken to have 8, 10, 12, 14 ... bits, the fewest that hold it.
    """
    if not isinstance(image, np.ndarray) or image.dtype.kind not in "uif":
        kind = image.dtype if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"an image must be a NumPy array of integers or floats, not {kind}")
    if not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))) or image.size == 0:
        raise InputError(f"an image must be height x width with 1, 3 or 4 channels last, not {image.shape}")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise InputError(f"the image has more than {MAX_PIXELS:,} pixels")
    pixels = np.ascontiguousarray(_narrowed(np.atleast_3d(image)[:, :, :3], least_bits))
    return pixels[:, :, 0] if pixels.shape[2] == 1 else pixels


def _narrowed(pixels: Array, least_bits: int) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise InputError("the image holds NaN or infinity")
    if low < -_UNDERSHOOT * high:
        raise InputError(f"the image runs from {low:g} to {high:g}, but black must be 0")
    if pixels.dtype.kind == "f" and high <= _UNIT_OVERSHOOT:
        pixels, high = pixels.astype(np.float32) * 255, 255
    bits = max(least_bits, int(high).bit_length())
    shift = bits + bits % 2 - 8
    if pixels.dtype.kind == "f":
        pixels = (np.rint(pixels.astype(np.float64)) // 2.0**shift).clip(0, 255)
    else:
        pixels = np.maximum(pixels, 0) >> shift
    return np.asarray(pixels, np.uint8)
