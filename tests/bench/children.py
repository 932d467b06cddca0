"""Times a Python process. Its peak memory starts at its parent's, so the caller must be small."""

import os
import subprocess
import sys
import time


def timed(*arguments, cwd=None):
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=cwd, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def first_line_s(*arguments):
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        assert child.stdout.readline(), arguments
        return time.perf_counter() - start
