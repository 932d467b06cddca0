"""Runs on the board: plays each recording into the service, and prints what came out and what it took.

python replay_on_board.py EDGE RECORDING...
"""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

from edge.errors import InputError
from edge.sinks.journal import JournalReader

PATIENCE_S = 900


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def peak_mb(pid):
    """Of the service and its workers."""
    pids = [pid, *map(int, subprocess.check_output(["pgrep", "-P", str(pid)]).split())]
    peaks = [Path(f"/proc/{each}/status").read_text().split("VmHWM:")[1].split()[0] for each in pids]
    return sum(map(int, peaks)) * 1024 / 1e6


def records():
    try:
        journal = JournalReader(Path("journal"))
        found = [json.loads(entry.body) for entry in journal.entries() if entry.kind == "record"]
    except InputError:
        return []
    journal.close()
    return found


def main(edge, *recordings):
    """Each recording is given with the number of records to wait for."""
    address, wanted = f"127.0.0.1:{free_port()}", 0
    Path("edge.toml").write_text(
        f'status.address = "127.0.0.1:{free_port()}"\njournal = {{folder = "journal", keep_free_mb = 0}}\n'
        f'sources.a = {{instrument = "sonar", stream = "{address}", stall_s = 600, hang_s = 600}}\n'
    )
    deadline_s = time.monotonic() + PATIENCE_S
    with subprocess.Popen([edge, "serve", "edge.toml"]) as service:
        try:
            for name, count in zip(recordings[::2], recordings[1::2], strict=True):
                wanted += int(count)
                replay = [edge, "replay", name, "--listen", address, "--speed", "inf"]
                subprocess.run(replay, check=True, timeout=PATIENCE_S)
                while len(records()) < wanted and service.poll() is None and time.monotonic() < deadline_s:
                    time.sleep(0.5)
            memory_mb = peak_mb(service.pid)
        finally:
            service.terminate()
    print(json.dumps({"status": service.returncode, "memory_mb": memory_mb, "records": records()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
