import csv
import json

from edge.records import Contact, Finding, Record
from edge.sinks.record_files import RecordFiles

SEEN = {"x": 5, "y": 6, "box": (1, 2, 9, 10), "score": 0.5, "label": "contact"}


def record(source, *findings):
    return Record(instrument="sonar", model="0", source=source, frame=3, findings=list(findings))


def test_the_three_files_agree(tmp_path):
    records = [
        record('=测线,"7".xtf', Contact(**SEEN, lat=48.5, lon=-68.5), Contact(**SEEN)),
        record("b.xtf"),
    ]
    files = RecordFiles(tmp_path, Contact)
    for each in records:
        files.write(each, 7)
    files.close()

    lines = (tmp_path / "records.jsonl").read_text("utf-8").splitlines()
    assert [json.loads(line) for line in lines] == [each.to_dict() for each in records]
    with (tmp_path / "findings.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = [(row["source"], row["number"], row["box_x1"], row["lon"]) for row in csv.DictReader(table)]
    assert rows == [('\'=测线,"7".xtf', "7", "9", "-68.5"), ('\'=测线,"7".xtf', "8", "9", "")]
    placed, unplaced = json.loads((tmp_path / "findings.geojson").read_bytes())["features"]
    assert (placed["geometry"]["coordinates"], unplaced["geometry"]) == ([-68.5, 48.5], None)
    assert (placed["properties"]["source"], placed["properties"]["number"]) == (records[0].source, 7)


def test_findings_without_a_position_get_no_map(tmp_path):
    files = RecordFiles(tmp_path, Finding)
    files.write(record("a.png", Finding(**SEEN)), 1)
    files.close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["findings.csv", "records.jsonl"]


def test_a_run_that_measured_nothing_leaves_nothing(tmp_path):
    RecordFiles(tmp_path, Contact).close()
    assert not any(tmp_path.iterdir())
