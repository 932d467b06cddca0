import csv
from xml.etree import ElementTree

import pytest

from edge.records import Contact, Record
from edge.sinks.passes import Sighting, merge
from edge.sinks.progress import Entry
from edge.sinks.results import open_results

METRE = 1 / 111_195


def contact(north_m, ping=0, lon=179.9999999, error_m=2.0):
    place = {"lat": north_m * METRE, "lon": lon, "position_error_m": error_m}
    return Contact(x=0, y=ping, box=(0, 0, 1, 1), score=0.9, label="<b>\x01", **place)


@pytest.mark.parametrize(
    ("seen", "sizes"),
    [
        ([("a", contact(0)), ("b", contact(3, lon=-179.9999999))], [2]),
        ([("a", contact(0)), ("b", contact(6))], [1, 1]),
        ([("a", contact(0)), ("a", contact(1, ping=10))], [1, 1]),
        ([("a", contact(0)), ("a", contact(1, ping=5000))], [2]),
        ([("a", contact(0)), ("a", contact(3, ping=30)), ("b", contact(2))], [1, 2]),
        ([("a", contact(0)), ("b", contact(4)), ("c", contact(8.1))], [2, 1]),
    ],
)
def test_only_near_contacts_of_other_passes_merge(seen, sizes):
    assert [len(m.sightings) for m in merge([Sighting(source, 1, c) for source, c in seen])] == sizes


def test_the_list_and_the_map(tmp_path):
    with open_results(tmp_path, [], Contact, {}, None, False) as results:
        for stem, seen in ("=a", contact(0, error_m=1)), ("b", contact(2.5)):
            source, unplaced = f"/home/{stem}.xtf", Contact(x=0, y=0, box=(0, 0, 1, 1), score=1, label="")
            results.files.write(
                Record(instrument="sonar", model="0", source=source, frame=0, findings=[unplaced, seen]), 1
            )
            results.note(Entry(source, None, stem, "done"))
    with (tmp_path / "contacts.csv").open(encoding="utf-8-sig") as table:
        (row,) = csv.DictReader(table)
    assert (row["passes"], row["spread_m"], row["seen_as"]) == ("2", "2.0", "'=a.xtf #2; b.xtf #2")
    assert float(row["lat"]) == pytest.approx(0.5 * METRE, abs=1e-7)
    (mark,) = ElementTree.parse(tmp_path / "contacts.kml").findall(".//{*}Placemark")
    assert mark.findtext(".//{*}coordinates") == "179.9999999,0.0000045"
    assert "<" not in "".join(mark.itertext())
