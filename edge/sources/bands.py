"""Keeps one frequency of a recording that holds several."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from edge.errors import InputError
from edge.sources.packets import Note
from edge.sources.traces import Pair

_LOOK_AHEAD = 32
# A sonar sold as 400 kHz may log 410 or 455.
_TOLERANCE = 0.2

Bands = dict[int, float | None]


def keep_one_band(items: Iterable[Pair | Note], wanted_khz: float | None) -> Iterator[Pair | Note]:
    """Keep the wanted frequency, or else the highest. Choose again whenever the chosen one falls silent."""
    chosen: int | None = None
    held: list[Pair | Note] = []
    seen: Bands = {}

    def choose_and_release() -> Iterator[Pair | Note]:
        nonlocal chosen
        bands = {item.first.band: item.first.frequency_khz for item in held if isinstance(item, Pair)}
        best = _best_band(bands, wanted_khz)
        if best is not None:
            if chosen is not None:
                yield Note(f"the frequency in use stops; going on with {_name(bands, best)}", data_lost=False)
            elif wanted_khz is None and len(bands) > 1:
                advice = f"using {_name(bands, best)} (--frequency picks another)"
                yield Note(f"the recording holds {_names(bands)}; {advice}", data_lost=False)
            chosen = best
        elif bands:
            yield Note(f"skipped a stretch that holds only {_names(bands)}")
        seen.update(bands)
        yield from (item for item in held if isinstance(item, Note) or item.first.band == chosen)
        held.clear()

    for item in items:
        if isinstance(item, Pair) and item.first.band == chosen:
            if held:
                yield from (note for note in held if isinstance(note, Note))
                held.clear()
            yield item
        else:
            held.append(item)
            if len(held) == _LOOK_AHEAD:
                yield from choose_and_release()
    if chosen is not None:
        yield from (note for note in held if isinstance(note, Note))
        return
    yield from choose_and_release()
    if chosen is None and seen:
        raise InputError(f"it has no pings near {wanted_khz:g} kHz, only {_names(seen)}")


def _best_band(bands: Bands, wanted_khz: float | None) -> int | None:
    if wanted_khz is None:
        return max(bands, key=lambda band: (bands[band] or 0, band), default=None)
    misses = {band: abs(khz / wanted_khz - 1) for band, khz in bands.items() if khz}
    near = [band for band, miss in misses.items() if miss <= _TOLERANCE]
    return min(near, key=misses.__getitem__, default=None)


def _name(bands: Bands, band: int) -> str:
    return f"{bands[band]:.0f} kHz" if bands[band] else f"band {band} (frequency not logged)"


def _names(bands: Bands) -> str:
    return " and ".join(_name(bands, band) for band in sorted(bands))
