"""Reads picture files, and checks the arrays that users pass in."""

from __future__ import annotations

import os
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageFile, ImageOps, UnidentifiedImageError

from edge.errors import InputError
from edge.records import Array, Frame, Image

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
MAX_PIXELS = 150_000_000
_TOO_LARGE = f"it has more than the {MAX_PIXELS:,} pixels that can be read"
# Filters and resampling leave floats a little outside 0 to 1.
_UNIT_OVERSHOOT = 1.5
_UNDERSHOOT = 0.25


def read_picture(path: str | os.PathLike[str]) -> Frame:
    """Read a PNG, JPEG or TIFF as a viewer shows it on black. A cut file is an error."""
    # Pillow decodes, not OpenCV, which fills the missing part of a cut JPEG with grey.
    try:
        # Given a name, it would map a plain TIFF into memory and then rotate it wrongly.
        with Path(path).open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About size, which is checked here, and about metadata.
            with Pillow.open(file, formats=("PNG", "JPEG", "TIFF")) as picture:
                return Frame(image=_pixels(picture, Path(path)), source=os.fspath(path))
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


def _pixels(picture: ImageFile.ImageFile, path: Path) -> Array:
    if picture.width * picture.height > MAX_PIXELS:
        raise InputError(_TOO_LARGE)
    deep_colour = picture.mode in ("RGB", "RGBA") and ";16" in str(picture.tile[:1])
    upright = ImageOps.exif_transpose(picture)
    if deep_colour:  # Pillow keeps only the high byte, which leaves four bits of 12-bit data.
        deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        if deep is None:
            raise InputError("its 16-bit colour layout cannot be read")
        return deep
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
    """Return a grey, BGR or BGRA array as contiguous 8-bit grey, which may share the input's memory.

    Floats run to 1 or to 255. Wider data is taken to have 8, 10, 12, 14 ... bits, the fewest that hold it.
    """
    if not isinstance(image, np.ndarray) or image.dtype.kind not in "uif":
        kind = image.dtype if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"an image must be a NumPy array of integers or floats, not {kind}")
    if not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))) or image.size == 0:
        raise InputError(f"an image must be height x width with 1, 3 or 4 channels last, not {image.shape}")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise InputError(f"the image has more than {MAX_PIXELS:,} pixels")
    pixels = np.ascontiguousarray(_as_8_bits(np.atleast_3d(image)[:, :, :3]))
    grey: Array = pixels[:, :, 0] if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    return grey


def _as_8_bits(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise InputError("the image holds NaN or infinity")
    if low < -_UNDERSHOOT * high:
        raise InputError(f"the image runs from {low:g} to {high:g}, but black must be 0")
    if pixels.dtype.kind == "f" and high <= _UNIT_OVERSHOOT:
        pixels, high = pixels.astype(np.float32) * 255, 255
    bits = max(8, int(high).bit_length())
    shift = bits + bits % 2 - 8
    if pixels.dtype.kind == "f":
        pixels = (np.rint(pixels.astype(np.float64)) // 2.0**shift).clip(0, 255)
    else:
        pixels = np.maximum(pixels, 0) >> shift
    return pixels.astype(np.uint8)
