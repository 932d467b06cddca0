import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import scripted_job


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def invoke(*arguments):
    return CliRunner().invoke(scripted_job.app, arguments, catch_exceptions=False)


def spawn(*arguments, **streams):
    return subprocess.run([sys.executable, scripted_job.__file__, *arguments], timeout=60, **streams)


def test_the_table_numbers_each_inputs_findings_and_tells_blind_from_empty():
    result = invoke(script("a.txt", "find", "dark", "find"), script("b.txt", ""), script("c.txt", "dark"))
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "   #  score        lat",
        "   1   0.75          -",
        "   2   0.75          -",
        "a.txt: 2 contacts (degraded in places)",
        "b.txt: no contacts",
        "c.txt: no contacts (degraded)",
    ]


def test_json_is_alone_on_standard_output_and_equals_the_file():
    result = invoke(script("a.txt", "find", "", "dark"), "--json", "--out", "out")
    assert [json.loads(line)["frame"] for line in result.stdout.splitlines()] == [0, 1, 2]
    assert result.stdout == Path("out/records.jsonl").read_text()


def test_warnings_come_once_each_and_never_as_a_flood():
    result = invoke(script("a.txt", *["dark"] * 9, *(f"lost {count:,} bytes" for count in range(990, 1020))))
    lines = result.stderr.splitlines()
    assert (lines[0], len(lines)) == ("edge: warning: a.txt: dark", 7)
    assert "more like this" in lines[-1]


@pytest.mark.parametrize(
    ("bad", "cause"), [("refuse", "damaged"), ("crash", "a bug"), (None, "No such file")]
)
def test_a_failed_input_leaves_the_others_to_run(bad, cause):
    result = invoke(script("a.txt", bad) if bad else "a.txt", script("b.txt", "find"))
    assert result.exit_code == 1
    assert result.stderr.startswith("edge: error: a.txt: ") and cause in result.stderr
    assert result.stdout.endswith("b.txt: 1 contact\n")


def test_an_unusable_out_is_a_wrong_call_and_spares_the_input():
    assert invoke(script("a.txt", "find"), "--out", "a.txt").exit_code == 2
    assert Path("a.txt").read_text() == "find\n"


def test_a_second_run_keeps_the_first_and_says_where_it_went():
    invoke(script("a.txt", "find"), "--out", "out")
    first = Path("out/findings.csv").read_bytes()
    result = invoke(script("b.txt", "find"), "--out", "out")
    assert Path("out/findings.csv").read_bytes() == first
    assert result.stderr == "edge: results are in out/run-2\n"


def test_a_name_that_is_not_unicode():
    result = invoke(script(os.fsdecode(b"\xb2\xe2.txt"), "find"), "--json", "--out", "out")
    assert (result.exit_code, json.loads(result.stdout)["source"]) == (0, "\ufffd\ufffd.txt")


def test_ctrl_c_leaves_whole_files():
    result = invoke(script("a.txt", "find", "interrupt", "find"), "--out", "out")
    assert (result.exit_code, result.stderr) == (130, "edge: interrupted\n")
    assert len(json.loads(Path("out/findings.geojson").read_text())["features"]) == 1


@pytest.mark.parametrize("out", [(), ("--out", "out")])
def test_a_closed_pipe_ends_quietly_but_files_are_finished(out):
    reader, writer = os.pipe()
    os.close(reader)
    result = spawn(script("a.txt", "find", "dark"), "--json", *out, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    told = b"edge: warning: a.txt: dark\nedge: results are in out\n" if out else b""
    assert (result.returncode, result.stderr) == (0, told)


def test_a_long_file_shows_progress_on_a_terminal_only():
    os.truncate(script("[long].txt", "find"), 11 << 20)
    assert invoke("[long].txt").stderr == ""
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    result = spawn("[long].txt", "--json", stdout=subprocess.PIPE, stderr=terminal, env=environment)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"[long].txt" in shown and b"50%" in shown
    assert json.loads(result.stdout)["frame"] == 0
