"""Merges the contacts that several passes saw into one list, as CSV and KML."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path, PurePath
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

import msgspec
import numpy as np

from edge.records import Array, Contact
from edge.sinks.folder import CONTACTS, KML
from edge.sinks.record_files import read_findings
from edge.sinks.tables import append_rows

_EARTH_RADIUS_M = 6_371_000.0
_FARTHEST_M = 30.0
_REACH = 1.5
"""Sightings this many of their joint errors apart may be one object."""
_SAME_PASS_PINGS = 200
_HEADING = (
    "contact",
    "label",
    "lat",
    "lon",
    "passes",
    "spread_m",
    "score",
    "length_m",
    "width_m",
    "height_m",
    "seen_as",
)


class _Window(msgspec.Struct):
    findings: list[Contact]


class Sighting(NamedTuple):
    source: str
    number: int
    contact: Contact

    @property
    def place(self) -> Array:
        """In metres from the Earth's centre, where neither a pole nor the date line is special."""
        lat, lon = math.radians(self.contact.lat or 0), math.radians(self.contact.lon or 0)
        across = _EARTH_RADIUS_M * math.cos(lat)
        return np.array([across * math.cos(lon), across * math.sin(lon), _EARTH_RADIUS_M * math.sin(lat)])


@dataclass
class Merged:
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def place(self) -> Array:
        weights = [max(seen.contact.position_error_m or 1, 0.1) ** -2 for seen in self.sightings]
        return np.asarray(np.average([seen.place for seen in self.sightings], axis=0, weights=weights))

    def row(self, number: int) -> list[object]:
        (x, y, z), best = self.place, max((seen.contact for seen in self.sightings), key=lambda c: c.score)
        lat, lon = math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x))
        spread = max(math.dist(seen.place, (x, y, z)) for seen in self.sightings)
        names = "; ".join(f"{PurePath(seen.source).name} #{seen.number}" for seen in self.sightings)
        where = [
            round(lat, 7),
            round(lon, 7),
            len(self.sightings),
            round(spread, 1) if self.sightings[1:] else None,
        ]
        return [number, best.label, *where, best.score, best.length_m, best.width_m, best.height_m, names]


def merge(sightings: list[Sighting]) -> list[Merged]:
    """Nearest first. Two contacts of one pass are two objects, however near."""
    groups = [Merged([seen]) for seen in sightings]
    members = {id(group): [index] for index, group in enumerate(groups)}
    for _, first, second in sorted(_near_pairs(sightings)):
        kept, other = groups[first], groups[second]
        if kept is not other and all(_may_be_one(*pair) for pair in product(kept.sightings, other.sightings)):
            kept.sightings += other.sightings
            for index in members.pop(id(other)):
                groups[index] = kept
                members[id(kept)].append(index)
    return list({id(group): group for group in groups}.values())


def _near_pairs(sightings: list[Sighting]) -> Iterator[tuple[float, int, int]]:
    cells: dict[tuple[int, ...], list[int]] = defaultdict(list)
    places = [tuple(seen.place.tolist()) for seen in sightings]
    for index, place in enumerate(places):
        cell = tuple(math.floor(metres / _FARTHEST_M) for metres in place)
        for neighbour in product(*((step - 1, step, step + 1) for step in cell)):
            for other in cells.get(neighbour, ()):
                if (metres := math.dist(place, places[other])) <= _reach_m(
                    sightings[index], sightings[other]
                ):
                    yield metres, other, index
        cells[cell].append(index)


def _reach_m(one: Sighting, other: Sighting) -> float:
    """Negative for two of one pass."""
    a, b = one.contact, other.contact
    if one.source == other.source and abs(a.y - b.y) < _SAME_PASS_PINGS:
        return -1.0
    error_m = math.hypot(a.position_error_m or 0, b.position_error_m or 0)
    return min(_REACH * error_m + min(a.length_m or 0, b.length_m or 0) / 2, _FARTHEST_M)


def _may_be_one(one: Sighting, other: Sighting) -> bool:
    return math.dist(one.place, other.place) <= _reach_m(one, other)


def write_passes(folder: Path) -> None:
    """From the folder's records. Contacts without a position are left out."""
    placed = [
        Sighting(entry.source, number, contact)
        for entry, records in read_findings(folder, _Window)
        for number, contact in enumerate((c for record in records for c in record.findings), 1)
        if contact.lat is not None
    ]
    if placed:
        rows = [merged.row(number) for number, merged in enumerate(merge(placed), 1)]
        (folder / CONTACTS).unlink(missing_ok=True)
        append_rows(folder / CONTACTS, [_HEADING, *rows])
        _write_kml(folder / KML, rows)


def _write_kml(path: Path, rows: Iterable[list[object]]) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    for row in rows:
        fields = dict(zip(_HEADING, row, strict=True))
        mark = SubElement(document, "Placemark")
        SubElement(mark, "name").text = str(fields["contact"])
        table = SubElement(mark, "ExtendedData")
        for name, value in fields.items():
            if value is not None:
                SubElement(SubElement(table, "Data", name=name), "value").text = _as_text(value)
        SubElement(SubElement(mark, "Point"), "coordinates").text = f"{fields['lon']:.7f},{fields['lat']:.7f}"
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _as_text(value: object) -> str:
    """Viewers read a value as HTML, and XML cannot hold control characters at all."""
    return "".join(filter(str.isprintable, str(value))).replace("<", "\N{FULLWIDTH LESS-THAN SIGN}")
