"""--jobs, --cluster and --resume give what one unbroken process gives."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

import scripted_job

TESTS = str(Path(scripted_job.__file__).parent)
ENVIRONMENT = os.environ | {"PYTHONPATH": TESTS}


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for number in range(12):
        Path(f"in/{number}.txt").write_text(
            "find\n" * (number % 3) + ("dark\n" if number != 8 else "refuse\n")
        )


def edge(*arguments):
    command = [sys.executable, "-c", "import scripted_job; scripted_job.app()", "in", *arguments]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=120)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_processes_give_a_serial_runs_results():
    serial, spread = edge("--out", "serial"), edge("--out", "spread", "--jobs", "3")
    assert (spread.returncode, spread.stdout) == (1, serial.stdout)
    assert spread.stderr == serial.stderr.replace("serial", "spread")
    assert contents("spread") == contents("serial")
    assert len(contents("serial")) > 12


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_killed_run_goes_on(jobs):
    Path("in/5.txt").write_text("find\nfind\ndie once\nfind\n")
    killed = edge("--out", "out", "--jobs", jobs)
    assert killed.returncode == (-9 if jobs == "1" else 1)
    assert "Traceback" not in killed.stderr
    resumed = edge("--out", "out", "--resume")
    assert "in/5.txt" in resumed.stdout
    assert jobs == "2" or "in/4.txt" not in resumed.stdout
    edge("--out", "whole")
    whole, out = contents("whole"), contents("out")
    del whole[Path(".progress.jsonl")], out[Path(".progress.jsonl")]
    assert out == whole


def test_resuming_measures_only_what_is_new_and_keeps_to_the_settings():
    edge("--out", "out", "--resume")
    before = Path("out/records.jsonl").read_text()
    Path("in/12.txt").write_text("find\n")
    resumed = edge("--out", "out", "--resume", "--json")
    assert (resumed.returncode, resumed.stdout.count("\n")) == (1, 1)
    assert "in/8.txt: it is damaged" in resumed.stderr
    assert Path("out/records.jsonl").read_text() == before + resumed.stdout
    assert "had another backend" in edge("--out", "out", "--resume", "--backend", "tflite").stderr


def test_a_cluster_outlives_one_of_its_workers(tmp_path):
    Path("in/5.txt").write_text("find\ndie once\nfind\n")
    with ExitStack() as running:

        def start(program, *arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *local, *arguments]
            process = running.enter_context(
                subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.DEVNULL)
            )
            running.callback(process.kill)
            return process

        found = ["--scheduler-file", str(tmp_path / "scheduler.json")]
        start("scheduler", "--port", "0", *found)
        workers = [start("worker", "--no-nanny", "--nthreads", "1", *found) for _ in range(2)]

        with Client(scheduler_file=found[1], timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            spread = edge("--out", "spread", "--cluster", client.scheduler.address)
        assert sorted(worker.poll() == -9 for worker in workers) == [False, True]
    assert spread.stdout == edge("--out", "serial").stdout
    assert contents("spread") == contents("serial")
