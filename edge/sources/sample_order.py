"""Turns stored traces into pings whose sides run from nadir outwards over one span of range."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, product

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.records import Array, Ping
from edge.sources.packets import Note
from edge.sources.traces import MAX_SAMPLES, NO_SAMPLES, PORT, STARBOARD, Pair, Trace

Order = tuple[bool, bool]
"""Whether port and starboard are stored far range first."""

_BLOCK_PINGS = 32
_LOOK_AHEAD_ITEMS = 1024
_LOOK_AHEAD_BYTES = 16 << 20
_BINS = 256
_DEEPEST_BIN = 192
_RISE_BINS = 5
# Natural logarithms of the rise in amplitude at the first return. The cap keeps a far end that is
# padded with zeros from outvoting a real water column.
_CLEAR_RISE = 0.5
_FULL_RISE = 1.1
_CLEAR_LEAD = 1.5


def nadir_first(items: Iterable[Pair | Note], usual: Order) -> Iterator[Ping | Note]:
    """Decide the order once, looking ahead only until the water column has made it clear."""
    items = iter(items)
    held: list[Pair | Note] = []
    block: list[Pair] = []
    evidence: dict[Order, float] = defaultdict(float)
    held_bytes = 0
    order = None
    for item in items:
        held.append(item)
        if isinstance(item, Pair):
            block.append(item)
            held_bytes += sum(trace.samples.nbytes for trace in item.sides if trace)
        if len(block) == _BLOCK_PINGS:
            order, block = _weigh(block, usual, evidence), []
        if order or len(held) == _LOOK_AHEAD_ITEMS or held_bytes > _LOOK_AHEAD_BYTES:
            break
    order = order or _weigh(block, usual, evidence) or usual
    # Only the iterator keeps the look-ahead alive, and frees it once it is spent.
    items, held = chain(iter(held), items), []
    for item in items:
        yield item if isinstance(item, Note) else _arrange(item, order)


def _arrange(pair: Pair, order: Order) -> Ping:
    first = pair.first
    port, starboard = pair.sides
    other = (starboard if first is port else port) or first
    start_m, end_m = min(first.start_m, other.start_m), max(first.end_m, other.end_m)
    return msgspec.structs.replace(
        first.logged,
        port=_spanning(port, order[PORT], start_m, end_m),
        starboard=_spanning(starboard, order[STARBOARD], start_m, end_m),
        start_range_m=start_m,
        slant_range_m=end_m,
        frequency_khz=first.frequency_khz,
    )


def _spanning(trace: Trace | None, far_first: bool, start_m: float, end_m: float) -> Array:
    """The samples from nadir, with zeros where the other side reaches nearer or farther."""
    if trace is None:
        return NO_SAMPLES
    samples = trace.samples[::-1].copy() if far_first else trace.samples
    if trace.start_m == start_m and trace.end_m == end_m:
        return samples
    per_m = len(samples) / (trace.end_m - trace.start_m)
    if (end_m - start_m) * per_m > MAX_SAMPLES:
        return NO_SAMPLES  # It covers a sliver of the other side's range, so one of the two is damaged.
    before, after = round((trace.start_m - start_m) * per_m), round((end_m - trace.end_m) * per_m)
    return np.pad(samples, (before, after)) if before or after else samples


def _weigh(block: list[Pair], usual: Order, evidence: dict[Order, float]) -> Order | None:
    """Add a block's evidence, and return the order that is now well ahead, if one is."""
    scores = _seabed_scores(block, usual)
    if max(scores.values(), default=0) < _CLEAR_RISE:
        return None
    for order, score in scores.items():
        evidence[order] += score
    best, runner_up = sorted(evidence, key=evidence.__getitem__, reverse=True)[:2]
    return best if evidence[best] > _CLEAR_LEAD * evidence[runner_up] else None


def _seabed_scores(block: list[Pair], usual: Order) -> dict[Order, float]:
    """For each order, how clearly both sides meet the seabed at one range.

    A bank or a quay also darkens one end of a trace, but seldom at the same range on both sides.
    """
    rises: dict[tuple[int, bool], Array] = {}
    for far_first in (False, True):
        pings = [
            _arrange(pair, (far_first, far_first)) for pair in block if not pair.first.logged.in_ground_range
        ]
        for side in (PORT, STARBOARD):
            traces = [samples for ping in pings if len(samples := (ping.port, ping.starboard)[side])]
            if traces:
                rises[side, far_first] = _first_return_rise(traces)
    sides = [side for side in (PORT, STARBOARD) if (side, False) in rises]
    choices = [(False, True) if side in sides else (usual[side],) for side in (PORT, STARBOARD)]
    return {
        (order[PORT], order[STARBOARD]): float(
            np.min([rises[side, order[side]] for side in sides], axis=0).max()
        )
        for order in product(*choices)
        if sides
    }


def _first_return_rise(traces: list[Array]) -> Array:
    """For each range, how sharply a lasting echo rises out of a quiet that reaches back to nadir."""
    profile = np.mean([_binned(samples) for samples in traces], axis=0)
    level = np.log(profile + 0.01 * profile.mean() + 1e-30)
    lowest = sliding_window_view(np.pad(level, (_RISE_BINS, 0), "edge"), _RISE_BINS).min(axis=1)
    bins = np.arange(1, _DEEPEST_BIN)
    quiet = np.maximum(lowest[bins], np.cumsum(level)[bins - 1] / bins)
    rise = np.clip(lowest[bins + _RISE_BINS + 2] - quiet, 0, _FULL_RISE)
    # On a slope the two sides do not meet the seabed at quite the same range.
    widened: Array = sliding_window_view(rise, _RISE_BINS).max(axis=1)
    return widened


def _binned(samples: Array) -> Array:
    sums = np.concatenate([[0.0], np.cumsum(samples, dtype=np.float64)])
    edges = np.linspace(0, len(samples), _BINS + 1)
    bins: Array = np.abs(np.diff(np.interp(edges, np.arange(len(sums)), sums))) / len(samples)
    return bins
