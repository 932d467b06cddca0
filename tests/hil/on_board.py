"""The suite that `make hil` runs on the cross-built bundle. EDGE_TARGET says where."""

import json
import os
from pathlib import Path

import pytest

from edge.instruments import INSTRUMENTS, instrument_class, sample_of
from hil import engine_record
from hil.boards import ROOT, connect
from service.rig import SAMPLE, Processes, file_run

HERE = Path(__file__).parent
REAL_RECORDING = ROOT.parent / "shared/data/sonar/recordings/scotsman-iver2.xtf"
ISAS = {"cortex-a53": "neon", "cortex-a72": "neon", "cortex-a76": "neon_dot"}
MEMORY_BUDGET_MB, LATENCY_BUDGET_MS = 150, 100
# The network gives the same bytes everywhere, but OpenCV and NumPy round a little differently around it.
PIXELS = {"sonar": 0.5, "plate": 0.5, "rings": 0.02, "impact": 2, "sphere": 2}
DEGREES = 1e-6
MEASURE = """
import json, sys
from edge.instruments import instrument_class, sample_of
records = instrument_class(sys.argv[1])().run(sample_of(sys.argv[1]))
print(json.dumps([record.to_dict() for record in records]))
"""


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """The installer refuses to finish unless `edge selftest` passes there."""
    with Processes() as processes:
        board = connect(os.environ["EDGE_TARGET"], processes, tmp_path_factory.mktemp("board"))
        processes.callback(board.close)
        board.deploy()
        board.put(*HERE.glob("*_on_board.py"), HERE / "engine_replay.py", SAMPLE)
        yield board


@pytest.fixture(scope="module")
def replayed(board):
    recordings = [SAMPLE, *filter(Path.exists, [REAL_RECORDING])]
    board.put(*recordings)
    expected = {path.name: file_run(path) for path in recordings}
    counted = [word for name, records in expected.items() for word in (name, len(records))]
    report = json.loads(board.python("replay_on_board.py", "opt/current/edge", *counted))
    return report, [record for records in expected.values() for record in records]


def is_twin(finding, wanted, pixels):
    tolerances = {"x": pixels, "y": pixels, "lat": DEGREES, "lon": DEGREES, "code": 0}
    return finding["label"] == wanted["label"] and all(
        finding.get(key) == pytest.approx(wanted.get(key), abs=most) for key, most in tolerances.items()
    )


def assert_alike(records, expected):
    """A finding near the least score may show on one side only, so a tenth may lack a twin."""
    for record, wanted in zip(records, expected, strict=True):
        assert record.keys() == wanted.keys()
        assert all(record[key] == wanted[key] for key in ("model", "frame", "time", "status"))
    pixels = PIXELS[expected[0]["instrument"]]
    here, there = ([f for record in side for f in record["findings"]] for side in (expected, records))
    for ours, theirs in (here, there), (there, here):
        alone = [finding for finding in ours if not any(is_twin(other, finding, pixels) for other in theirs)]
        assert len(alone) <= len(here) // 10, alone


def test_the_engine_gives_the_hosts_bytes_with_the_right_instructions(
    board, tmp_path, record_testsuite_property
):
    best = (
        ISAS[board.cpu]
        if board.cpu
        else "neon_dot"
        if "asimddp" in board.run("cat", "/proc/cpuinfo")
        else "neon"
    )
    record_testsuite_property("hardware", "emulated" if board.emulator else "real")
    record_testsuite_property("isa", best)
    engine_record.main(tmp_path / "cases")
    board.put(tmp_path / "cases")
    board.python("engine_replay.py", "cases", *dict.fromkeys([best, "neon", "scalar"]))


@pytest.mark.parametrize("name", sorted(set(INSTRUMENTS) - {"sonar"}))
def test_a_camera_instrument_gives_the_hosts_results(board, name):
    expected = [record.to_dict() for record in instrument_class(name)().run(sample_of(name))]
    assert any(record["findings"] for record in expected)
    assert_alike(json.loads(board.python("-c", MEASURE, name)), expected)


def test_replayed_recordings_give_the_hosts_contacts(replayed):
    report, expected = replayed
    assert report["status"] == 0
    assert_alike(report["records"], expected)


def test_the_sonar_service_keeps_to_its_memory(board, replayed, record_testsuite_property):
    if board.emulator:
        pytest.skip("an emulator's memory is not a board's")
    record_testsuite_property("memory_mb", replayed[0]["memory_mb"])
    assert replayed[0]["memory_mb"] < MEMORY_BUDGET_MB


def test_a_contact_is_journalled_in_time(board, record_testsuite_property):
    if board.emulator:
        pytest.skip("an emulator's time is not a board's")
    latency_ms = float(board.python("latency_on_board.py", SAMPLE.name))
    record_testsuite_property("latency_ms", latency_ms)
    assert latency_ms < LATENCY_BUDGET_MS
