"""Runs on the board: prints the longest that the sonar takes, in ms, over a ping that releases a record.

python latency_on_board.py RECORDING
"""

import sys
import time
from pathlib import Path

import msgspec

from edge import Sonar
from edge.sinks.journal import Journal
from edge.sources.recordings import read_pings

LAPS = 5


def main(recording):
    sonar, journal, times_s = Sonar(), Journal(Path("latency")), []
    for ping in list(read_pings(recording)) * LAPS:
        start_s = time.perf_counter()
        if records := sonar.push(ping):
            for record in records:
                journal.add("a", "record", msgspec.json.encode(record).decode())
            journal.commit()
            times_s.append(time.perf_counter() - start_s)
    print(1000 * max(times_s[1:]))  # The first includes an import.


if __name__ == "__main__":
    main(sys.argv[1])
