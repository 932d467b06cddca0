"""The service's time limits and memory, with real processes on loopback. Needs `mosquitto`.

PYTHONPATH=tests python tests/bench/service_speed.py
"""

import statistics
import tempfile
import time
from datetime import datetime
from pathlib import Path

import cv2
import msgspec
from command_speed import write_film
from sonar_speed import write_recording

from edge import Sonar
from edge.instruments import INSTRUMENTS, instrument_class, sample_of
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


def write_long_input(instrument, folder):
    sample = sample_of(instrument)
    if instrument == "sonar":
        write_recording(folder / "line.xtf", 50, 40_000)
    elif instrument == "impact":
        write_film(folder / "film.mp4", 10)
    else:
        for index in range(40 if instrument == "plate" else 400):  # A copy would be skipped.
            (folder / f"{index}{sample.suffix}").write_bytes(sample.read_bytes() + b"%d" % index)


def throughput(processes, folder):
    """From the first record to the last, on one thread. The service also draws and stores pictures."""
    cv2.setNumThreads(1)
    for instrument in INSTRUMENTS:
        (inputs := folder / instrument).mkdir()
        write_long_input(instrument, inputs)
        turns = [one_turn(processes, folder / f"{instrument}{n}", instrument, inputs) for n in range(2)]
        python_s, service_s = map(min, zip(*turns, strict=True))
        print(f"{instrument}: Python {python_s:.2f} s, service {service_s:.2f} s", flush=True)


def one_turn(processes, folder, instrument, inputs):
    times_s = [time.monotonic() for _ in instrument_class(instrument)().run(inputs)]
    source = {"instrument": instrument, "folder": inputs, "settle_s": 0.05}
    service = processes.serve(folder, {"a": source}, threads=1)
    until(lambda: service.entries(after=len(times_s), kind="record"), every_s=1)
    records = until(lambda: len(found := service.entries(kind="record")) == len(times_s) and found)
    service.stop()
    first, last = msgspec.convert([records[0]["logged"], records[-1]["logged"]], list[datetime])
    return times_s[-1] - times_s[0], (last - first).total_seconds()


if __name__ == "__main__":
    for bench in stream, throughput:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Processes() as processes:
            bench(processes, Path(folder))
