"""Times `edge sonar` and the Python call on a 100 MB and a 1 GB recording of 2 x 1,000 samples.

python tests/bench/sonar_speed.py [--range 50] [--megabytes 100 1000]
"""

import argparse
import tempfile
from pathlib import Path

from children import timed

LINE_M = 100
PACKET_BYTES = 4384


def write_recording(path, range_m, count):
    """Goes over one simulated seabed again and again, on a straight course."""
    import numpy as np
    from msgspec.structs import replace

    from edge_export.sonar.echoes import Device
    from edge_export.sonar.survey import simulate
    from edge_export.sonar.xtf_writer import write_xtf

    speed, interval = 1.5, range_m / 750
    device = Device(range_m, 1000, range_m / 8, speed * interval, beam_deg=0.3, looks=2, noise_db=-14)
    line = simulate(np.random.default_rng(3), device, LINE_M, small=2, large=0).pings
    line += line[::-1]
    course = {"lon": 5.0, "heading_deg": 0.1, "speed_m_s": speed}
    pings = (
        replace(
            line[i % len(line)], time_s=1.75e9 + i * interval, lat=50 + i * device.step_m / 111_230, **course
        )
        for i in range(count)
    )
    write_xtf(path, pings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--range", type=float, default=50)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--write", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for megabytes in options.megabytes:
        count = megabytes * 10**6 // PACKET_BYTES
        if options.write:
            return write_recording(options.write, options.range, count)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "line.xtf")
            # In a child, since a process's peak memory starts at its parent's.
            timed(__file__, "--range", options.range, "--megabytes", megabytes, "--write", path)
            ways = {
                "edge sonar --json": ["-m", "edge", "sonar", path, "--json"],
                "edge sonar --out": ["-m", "edge", "sonar", path, "--out", Path(folder, "out")],
                "Sonar().run": ["-c", "import edge, sys\nfor _ in edge.Sonar().run(sys.argv[1]): pass", path],
            }
            for name, arguments in ways.items():
                seconds, peak = timed(*arguments)
                print(
                    f"{megabytes:5} MB  {name:18} {count / seconds:7.0f} pings/s  {peak:4.0f} MB", flush=True
                )


if __name__ == "__main__":
    main()
