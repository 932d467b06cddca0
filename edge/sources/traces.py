"""What the XTF and JSF readers have in common: one channel of one ping, and checks on logged values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from edge.records import Array, Ping
from edge.sources.packets import Note

PORT, STARBOARD = 0, 1
MAX_SAMPLES = 1 << 18
MAX_RANGE_M = 5_000.0
SOUND_SPEED_M_S = 1500.0
KNOT_M_S = 1852 / 3600
NO_SAMPLES: Array = np.zeros(0, np.uint8)
_MAX_WEIGHT = 40


class Trace(msgspec.Struct):
    """One side's samples in the order in which they are stored."""

    band: int
    """Tells the frequencies of one recording apart; rises with frequency by convention."""
    side: int
    ping_number: int
    samples: Array
    start_m: float
    end_m: float
    frequency_khz: float | None
    logged: Ping
    """Everything but the echoes."""


class Pair(msgspec.Struct):
    """The traces of one ping. `first` is whichever of them came first."""

    first: Trace
    sides: list[Trace | None]


def pair_traces(items: Iterable[Trace | Note]) -> Iterator[Pair | Note]:
    """Join port and starboard, which may come in separate packets with other bands between them."""
    waiting: dict[int, Pair] = {}
    two_sided: set[int] = set()

    def lone(pair: Pair) -> Pair | Note:
        # One odd half is damage. A run of them is a side that was switched off.
        if pair.first.band not in two_sided:
            return pair
        two_sided.remove(pair.first.band)
        return Note(f"skipped the ping numbered {pair.first.ping_number}: one of its sides is missing")

    for item in items:
        if isinstance(item, Note):
            yield item
            continue
        pair = waiting.pop(item.band, None)
        if pair is not None:
            if pair.first.side != item.side and pair.first.ping_number == item.ping_number:
                pair.sides[item.side] = item
                two_sided.add(item.band)
                yield pair
                continue
            yield lone(pair)
        waiting[item.band] = Pair(item, [item, None] if item.side == PORT else [None, item])
    yield from map(lone, waiting.values())


def damaged_ping(position: int) -> Note:
    return Note(f"skipped a ping at byte {position:,}: its range or sample count is impossible")


def weighted(samples: Array, weight: int) -> Array:
    """Undo block floating point. A weight that no sonar writes is rubbish in a once reserved field."""
    if weight == 0 or abs(weight) > _MAX_WEIGHT:
        return samples
    scaled = samples.astype(np.float32)
    scaled *= 2.0**-weight
    return scaled


def positive(value: float, limit: float) -> float | None:
    """For fields in which 0 means "not logged". NaN fails every comparison, so it is None too."""
    return value if 0 < value < limit else None


def within(value: float, limit: float) -> float | None:
    return value if -limit <= value <= limit else None


def set_position(ping: Ping, x: float, y: float, in_degrees: bool) -> bool:
    """Give the ping this fix unless it is (0, 0) or nonsense, and say whether it was taken."""
    if x == 0 and y == 0:
        return False
    if in_degrees and -90 <= y <= 90 and -180 <= x <= 360:
        ping.lat, ping.lon = y, x - 360 if x > 180 else x
    elif not in_degrees and abs(x) < 1e8 and abs(y) < 1e8:
        ping.grid_m = (x, y)
    else:
        return False
    return True
