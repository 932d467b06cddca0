"""A frame that is being held, with where the camera pointed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import cv2
import numpy as np

from edge.instruments.impact.extents import Point, shifted
from edge.instruments.impact.findings import ImpactRecord
from edge.instruments.impact.sight import Sight, Sighting
from edge.instruments.impact.views import Window
from edge.records import Box, Frame, Image

if TYPE_CHECKING:
    from edge.engine.network import Network


@dataclass(eq=False)
class Shot:
    frame: Frame
    record: ImpactRecord
    number: int
    """Counts only the frames that came."""
    shift: Point
    onsets: list[Sighting] = field(default_factory=list)

    def is_older(self, than: Shot, frames: int, seconds: float) -> bool:
        """By both measures. Without a clock, frames alone decide."""
        then, now = self.frame.elapsed_s, than.frame.elapsed_s
        is_timed = then is not None and now is not None and now > then
        return than.number - self.number >= frames and (not is_timed or now - then >= seconds)  # type: ignore[operator]

    def at_home(self, box: Box) -> Box:
        """Where a box of this frame lies in the sequence's first."""
        return shifted(box, self.shift, -1)

    def window(self, home_box: Box, room: float = 2.2) -> Window:
        return Window.around(shifted(home_box, self.shift), self.frame.image.shape, room)

    def look(self, network: Network, window: Window, earlier: Shot) -> Sight:
        before = None if earlier is self else earlier.aligned(window, self.shift)
        return Sight(network, self.frame.image, window, before)

    def aligned(self, window: Window, shift: Point) -> Image:
        if shift == self.shift:
            return self.frame.image[window.pixels]
        to_own = np.column_stack([np.eye(2), np.add(window[:2], self.shift) - shift])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(self.frame.image, to_own, window[2:], None, flags, cv2.BORDER_REPLICATE)
        )
