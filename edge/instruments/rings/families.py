"""Families of ring codes: how the ring is laid out, and which code has which id."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from edge.errors import SettingError
from edge.records import Array
from edge.vision.text import read_columns

SECTORS = range(8, 21)
RADII = {"schneider": (2.0, 3.0), "metashape": (2.25, 3.5), "photomodeler": (2.5, 4.3)}
_PHOTOMODELER_IDS = {31: 1001, 51: 1002, 37: 1003, 85: 1004}


class Layout(NamedTuple):
    """The ring's radii are in radii of the centre dot."""

    sectors: int
    inner: float
    outer: float

    @property
    def full_ring(self) -> int:
        return (1 << self.sectors) - 1


LAYOUTS = {
    f"{maker}{sectors}": Layout(sectors, *RADII.get(maker, RADII["schneider"]))
    for maker, counts in (
        ("schneider", (12, 14)),
        ("metashape", (12, 14, 16, 20)),
        ("photomodeler", (8,)),
        ("raw", SECTORS),
    )
    for sectors in counts
}


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    layout: Layout
    ids: Mapping[int, int] | None
    """By code. None where every code is its own id."""

    @classmethod
    def choose(
        cls,
        name: str,
        codes: str | os.PathLike[str] | Mapping[int, int] | None = None,
        radii: tuple[float, float] | None = None,
    ) -> Family:
        """A built-in family, with the user's own table (code by id, or its file) and radii if given."""
        family = named(name.lower())
        sectors = family.layout.sectors
        if radii is not None:
            inner, outer = radii
            if not (inner >= 1.4 and inner + 0.4 <= outer <= 6):
                raise SettingError(
                    f"ring radii {inner:g} to {outer:g}: in radii of the dot, the ring must lie between "
                    "1.4 and 6, and be at least 0.4 wide"
                )
            family = replace(family, layout=Layout(sectors, inner, outer))
        if codes is None:
            return family
        if isinstance(codes, Mapping):
            rows = [("the code table", number, code) for number, code in codes.items()]
        else:
            rows = _read_table(codes, sectors)
        return replace(family, name=f"the table of {sectors}-bit codes", ids=_index(rows, sectors))

    def id_of(self, code: int) -> int | None:
        return code if self.ids is None else self.ids.get(code)

    def codes(self) -> dict[int, int]:
        """Every code, by id. A raw family reads the full ring too, but it is a poor one to print."""
        if self.ids is None:
            return {code: code for code in _distinct_codes(self.layout.sectors).tolist()}
        return dict(sorted((number, code) for code, number in self.ids.items()))


def smallest_rotation(bits: int, sectors: int) -> int:
    twice = bits << sectors | bits
    return min(twice >> turn & ((1 << sectors) - 1) for turn in range(sectors))


@cache
def named(name: str) -> Family:
    if name not in LAYOUTS:
        raise SettingError(
            f"{name!r} is no family; there are {', '.join(list(LAYOUTS)[:7])} and raw8 to raw20"
        )
    maker = name.rstrip("0123456789")
    layout = LAYOUTS[name]
    sectors = layout.sectors
    if maker in ("raw", "photomodeler"):
        return Family(name, layout, None if maker == "raw" else _PHOTOMODELER_IDS)
    codes = _distinct_codes(sectors)
    even = sum(codes >> bit & 1 for bit in range(sectors)) % 2 == 0
    half = sectors // 2
    allowed = codes & (codes >> half) > 0 if maker == "schneider" else codes > (1 << half) + 1
    listed = codes[even & allowed].tolist()
    return Family(name, layout, {code: number for number, code in enumerate(listed, 1)})


def _distinct_codes(sectors: int) -> Array:
    """Ascending, without the empty and the full ring."""
    full = (1 << sectors) - 1
    codes = np.arange(1, full // 2 + 1, 2, dtype=np.int64)
    for turn in range(1, sectors):
        codes = codes[codes <= (codes << turn | codes >> (sectors - turn)) & full]
    return codes


def _read_table(path: str | os.PathLike[str], sectors: int) -> list[tuple[str, int, int]]:
    rows: list[tuple[str, int, int]] = []
    # A single column, unless it is headed "id", holds the codes in the order of their ids.
    plain_list = all(cells.keys() == {"code"} for _, cells in read_columns(path, ("code", "id")))
    for line, cells in read_columns(path, ("code",) if plain_list else ("id", "code")):
        try:
            number = len(rows) + 1 if plain_list else int(cells["id"].removesuffix(".0"))
            code = cells["code"].removesuffix(".0")
            binary = len(code) == sectors and set(code) <= set("01")
            rows.append((f"{path}, line {line}", number, int(code, 2 if binary else 10)))
        except (KeyError, ValueError) as error:
            raise SettingError(f"{path}, line {line}: expected an id and a code, as whole numbers") from error
    if not rows:
        raise SettingError(f"{path}: it holds no codes, or is not UTF-8 text")
    return rows


def _index(rows: list[tuple[str, int, int]], sectors: int) -> dict[int, int]:
    ids: dict[int, int] = {}
    taken = set()
    for place, number, bits in rows:
        if not 0 < bits < 1 << sectors:
            raise SettingError(f"{place}: {bits} is no code of a family with {sectors} sectors")
        code = smallest_rotation(bits, sectors)
        if code in ids:
            raise SettingError(f"{place}: ids {ids[code]} and {number} are the same ring, turned")
        if number in taken:
            raise SettingError(f"{place}: id {number} is given twice")
        ids[code] = number
        taken.add(number)
    return ids
