import csv
import json
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from edge.cli import build_app
from edge.errors import SettingError
from edge.service import config as settings
from edge.service.gaps import Gaps
from edge.service.storage import Storage, picture_path
from edge.sinks.journal import FILE, Journal, JournalReader
from service.rig import SAMPLE, file_run


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path / "journal")) as opened:
        yield opened


def entries(journal):
    with closing(JournalReader(journal.folder)) as reader:
        return list(reader.entries())


def edge_journal(*arguments):
    return CliRunner().invoke(build_app(), ["journal", *map(str, arguments)])


def test_it_is_durable_versioned_and_has_one_writer(journal):
    pragmas = [
        journal._database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")
    ]
    assert pragmas == ["wal", 2]
    with pytest.raises(SettingError, match="another service"):
        Journal(journal.folder)
    journal._database.execute("PRAGMA user_version = 2")
    result = edge_journal(journal.folder)
    assert result.exit_code == 2 and "format 2 needs a newer" in result.stderr


def test_results_and_progress_are_committed_together_or_held(journal):
    journal.add("a", "record", "{}")
    journal.remember("a", "place", "7")
    journal._database.execute("PRAGMA query_only = 1")
    with pytest.raises(sqlite3.Error):
        journal.commit()
    assert entries(journal) == [] and journal.recall("a", "place") == "7"
    journal._database.execute("PRAGMA query_only = 0")
    journal.commit()
    journal.close()
    with closing(Journal(journal.folder)) as again:
        assert [entry.seq for entry in entries(again)] == [1] and again.recall("a", "place") == "7"
        assert again.identity == journal.identity


def test_a_damaged_journal_is_kept_aside(tmp_path):
    (tmp_path / FILE).write_bytes(b"rubbish" * 1000)
    assert "not a database" in edge_journal(tmp_path).stderr
    with closing(Journal(tmp_path)) as journal:
        journal.commit()
        assert "was damaged" in entries(journal)[0].body
    assert next(tmp_path.glob(f"damaged-*/{FILE}")).read_bytes() == b"rubbish" * 1000


def test_a_gap_across_a_reboot_with_the_clock_set_back_has_no_duration(journal):
    journal.remember("a", "watched", json.dumps({"boot": "another", "monotonic_s": 5, "time_s": 4e9}))
    Gaps(journal, "a").end(1.0)
    journal.commit()
    gap = json.loads(entries(journal)[0].body)
    assert gap["from"].startswith("2096-") and gap["duration_s"] is None


def test_at_the_quota_pictures_go_first_then_empty_records_then_findings(journal):
    config = settings.Config(
        journal=settings.Storage(folder=str(journal.folder), quota_mb=10, keep_free_mb=0)
    )
    told = []
    storage = Storage(config, journal, lambda _, text: told.append(text))

    def add(count, findings, picture=None):
        for _ in range(count):
            entry = journal.add("a", "record", json.dumps("x" * 900), findings)
            if picture:
                storage.offer_picture(entry, picture)
        storage.commit()
        for _ in range(2):
            storage.tidy()
        files = [path for path in journal.folder.rglob("*") if path.is_file() and "-wal" not in path.name]
        journal._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert sum(path.stat().st_size for path in files) < 10e6
        return [entry.findings for entry in entries(journal)]

    assert add(100, 1, bytes(100_000)) == [1] * 100
    kept = [picture_path(journal.folder, seq).exists() for seq in range(1, 101)]
    assert kept == sorted(kept) and 60 < sum(kept) < 90 and "oldest pictures" in told[0]
    left = add(9000, 0)
    assert sum(left) == 100 and 5000 < len(left) < 9000 and not any(journal.folder.rglob("*.jpg"))
    left = add(9000, 2)
    assert set(left) == {2} and entries(journal)[-1].seq == 18_100 and "findings" in told[-1]


def test_the_command_lists_and_exports_while_the_writer_is_open(journal, tmp_path):
    records = [{**record, "source": "=line.xtf"} for record in file_run(SAMPLE)]
    for record in records:
        journal.add("fish", "record", json.dumps(record), len(record["findings"]))
    journal.tell("", "a name with \x1b[2J in it")
    journal.commit()

    table = edge_journal(journal.folder).stdout.splitlines()
    assert (
        len(table) == len(records) + 2
        and "found in =line.xtf, frame 0" in table[1]
        and "\x1b" not in table[-1]
    )
    lines = edge_journal(journal.path, "--json", "--source", "fish", "--after", 1, "--last", 2).stdout
    assert [json.loads(line)["record"] for line in lines.splitlines()] == records[-2:]

    out, findings = tmp_path / "out", [finding for record in records for finding in record["findings"]]
    assert edge_journal(journal.folder, "--out", out).exit_code == 0
    rows = list(csv.DictReader((out / "fish/findings.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["source"], float(row["lat"])) for row in rows] == [
        ("'=line.xtf", f["lat"]) for f in findings
    ]
    assert len(json.loads((out / "fish/findings.geojson").read_text())["features"]) == len(findings) > 0
    assert len((out / "journal.jsonl").read_text().splitlines()) == len(records) + 1
    assert "is in use" in edge_journal(journal.folder, "--out", out).stderr
