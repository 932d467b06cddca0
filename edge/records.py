"""The types that sources, instruments and sinks share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from edge.errors import InputError

Array = NDArray[Any]
Image = NDArray[np.uint8]
Box = tuple[float, float, float, float]
Status = Literal["ok", "degraded", "unusable"]


class Frame(msgspec.Struct, kw_only=True):
    """One picture as a viewer shows it: grey or BGR, 8 or 16 bits."""

    image: Array
    source: str | None = None
    index: int = 0
    """Counts from 0 through a sequence, dropped frames included."""
    elapsed_s: float | None = None
    time_s: float | None = None
    """UTC, in seconds since 1970."""
    dropped: int = 0
    """How many frames were lost just before this one."""
    bits: int | None = None
    """How many of a 16-bit pixel's bits the camera fills."""
    orientation: int = 1
    """The EXIF tag by which the sensor's pixels were turned into `image`."""


class Finding(msgspec.Struct, kw_only=True):
    """One thing seen. The top-left pixel's centre is (0, 0); `box` is x0, y0, x1, y1."""

    x: float
    y: float
    box: Box
    score: float
    label: str


if TYPE_CHECKING:  # Before Python 3.13, only type checkers know defaults.
    from typing_extensions import TypeVar

    Found = TypeVar("Found", bound=Finding, covariant=True, default=Finding)
else:
    from typing import TypeVar

    Found = TypeVar("Found", bound=Finding, covariant=True)


class Record(msgspec.Struct, Generic[Found], kw_only=True):
    """What one picture, video frame or sonar window held. What is unknown is None."""

    schema: int = 1
    instrument: str
    model: str
    source: str | None
    frame: int
    time: str | None = None
    elapsed_s: float | None = None
    status: Status = "ok"
    warnings: list[str] = []
    findings: list[Found] = []

    def to_dict(self) -> dict[str, Any]:
        """Return plain dictionaries and lists, as `--json` prints them."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain

    def draw(self, image: Array) -> Image:
        """Return a BGR copy of an 8-bit grey or BGR picture, with the findings framed and numbered."""
        from edge.drawing import mark

        if image.dtype != np.uint8 or image.ndim not in (2, 3):
            raise InputError(f"records draw on 8-bit pictures, not on {image.dtype} {image.shape}")
        colours = np.atleast_3d(image)
        canvas: Image = np.ascontiguousarray(colours[:, :, [0, 1, 2] if colours.shape[2] > 2 else [0, 0, 0]])
        for number, finding in enumerate(self.findings, 1):
            mark(canvas, finding.box, number)
        return canvas


class Ping(msgspec.Struct, kw_only=True):
    """One side-scan ping at one frequency. What the sonar did not log is None, never 0."""

    port: Array
    """Echo amplitudes on any scale, nadir first. Empty if this side was not recorded."""
    starboard: Array
    slant_range_m: float
    """Range at the far end of the last sample."""
    start_range_m: float = 0.0
    """Range at the near end of the first sample."""
    in_ground_range: bool = False
    """The recorder has already removed the water column and corrected the slant range."""
    time_s: float | None = None
    """UTC, in seconds since 1970."""
    lat: float | None = None
    """WGS 84. The last fix may simply be repeated."""
    lon: float | None = None
    grid_m: tuple[float, float] | None = None
    """Easting and northing, from a recording that logs positions in metres."""
    heading_deg: float | None = None
    pitch_deg: float | None = None
    """Bow up is positive."""
    roll_deg: float | None = None
    """Port up is positive."""
    speed_m_s: float | None = None
    altitude_m: float | None = None
    depth_m: float | None = None
    layback_m: float = 0.0
    """How far the sonar trails the fix, where that has not yet been applied to it."""
    offset_m: tuple[float, float] = (0.0, 0.0)
    """Where the transducer is mounted: forward and to starboard of the fix."""
    frequency_khz: float | None = None
    notes: tuple[str, ...] = ()
    """What the reader has to say at this point of the recording, such as data lost nearby."""
    data_lost: bool = False
    """One of the notes tells of a loss. Otherwise they only inform."""


class Swath(msgspec.Struct):
    """A short stretch of seabed in ground range, and where it lies."""

    levels: Image
    """Rows along the track, from the port edge to the starboard one. 0 where nothing was heard."""
    edges: Array
    """[start, end][port, starboard][longitude, latitude]."""


class Contact(Finding, kw_only=True):
    """A sonar finding. From a picture, everything that needs metres or navigation is None."""

    side: Literal["port", "starboard"] | None = None
    ping: int | None = None
    time: str | None = None
    slant_range_m: float | None = None
    ground_range_m: float | None = None
    lat: float | None = None
    lon: float | None = None
    position_error_m: float | None = None
    length_m: float | None = None
    width_m: float | None = None
    height_m: float | None = None
    brightness_db: float | None = None
    """Mean of the highlight over the seabed around it."""
    brightness_spread_db: float | None = None
    brightness_peak_db: float | None = None
    roundness: float | None = None
    highlights: int | None = None
    interior: Literal["hollow", "solid", "unknown"] = "unknown"
