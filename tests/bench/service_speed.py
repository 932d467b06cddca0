"""The service's time limits and memory, with real processes on loopback. Needs `mosquitto`.

PYTHONPATH=tests python tests/bench/service_speed.py
"""

import statistics
import tempfile
import time
from pathlib import Path

from edge import Sonar
from edge.sources.recordings import read_pings
from service.rig import FakeSonar, Mosquitto, Processes, long_recording, sample_packets, until, usage

LAPS = 8


def seconds_until(condition):
    start_s = time.monotonic()
    until(condition, every_s=0.02)
    return time.monotonic() - start_s


def releases(recording):
    """The frame that each ping makes final, and how many pings each contact waited."""
    sonar, frames, waits = Sonar(), {}, []
    for number, ping in enumerate(read_pings(recording)):
        for record in sonar.push(ping):
            frames[number + 1] = record.frame  # The reader holds one ping back.
            waits += [number + 1 - contact.ping for contact in record.findings]
    return frames, waits


def stream(processes, folder):
    recording = long_recording(folder / "line.xtf", LAPS)
    (header, packets), (frames, waits) = sample_packets(recording), releases(recording)
    broker, sonar = Mosquitto(processes, folder), FakeSonar(processes)
    messages = broker.subscribe()
    service = processes.serve(folder, {"a": sonar.source}, mqtt=broker.table)

    def arrival_s(frame):
        return [at_s for _, m, at_s in list(messages) if m.get("record", {}).get("frame") == frame]

    line, latencies_ms = sonar.accept(), []
    line.sendall(header)
    for number, packet in enumerate(packets):
        if number in frames:
            time.sleep(0.15)
        sent_s = time.monotonic()
        line.sendall(packet)
        if number in frames:
            latencies_ms.append(1000 * (until(lambda: arrival_s(frames[number]))[0] - sent_s))  # noqa: B023
    spread = f"median {statistics.median(latencies_ms):.0f} ms, longest {max(latencies_ms):.0f} ms"
    print(f"from the releasing ping to the subscriber: {spread} ({len(latencies_ms)} times)")
    print(f"pings from a contact to the releasing one: {min(waits)} to {max(waits)}")
    print(f"memory, main process and worker: {usage(service.pids())[0]:.0f} MB")
    print(f"a stall is reported after {seconds_until(lambda: service.events('no pings')):.1f} s")
    before, start_s = len(service.events("it is running")), time.monotonic()
    sonar.accept().sendall(header + b"".join(packets))
    until(lambda: len(service.events("it is running")) > before, every_s=0.02)
    print(f"running again after {time.monotonic() - start_s:.1f} s")
    print(f"SIGTERM with {len(packets)} pings in hand: {seconds_until(lambda: not service.stop()):.1f} s")


def throughput(processes, folder):
    recording = long_recording(folder / "line.xtf", 8 * LAPS)
    start_s = time.monotonic()
    count = sum(1 for _ in Sonar().run(recording))
    python_s, pings = time.monotonic() - start_s, len(sample_packets(recording)[1])
    service = processes.serve(folder, {"a": {"instrument": "sonar", "recording": recording, "stall_s": 0.1}})
    until(lambda: service.events("it is running"), every_s=0.01)
    service_s = seconds_until(lambda: service.entries(after=count + 1, kind="record"))
    print(f"pings a second: Python {pings / python_s:.0f}, service {pings / service_s:.0f}")
    service.stop()


if __name__ == "__main__":
    for bench in stream, throughput:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Processes() as processes:
            bench(processes, Path(folder))
