"""No command opens a network connection, on any backend. A preloaded library sees what C code does too."""

import os
import subprocess
import sys

import pytest

WATCHER = r"""
#define _GNU_SOURCE
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
int socket(int domain, int type, int protocol) {
  if (domain != AF_INET && domain != AF_INET6) return syscall(SYS_socket, domain, type, protocol);
  return write(2, "SOCKET\n", 7), -1;
}
"""
EVERY_COMMAND = """
import sys
from edge.cli import build_app
from edge.instruments import INSTRUMENTS, sample_of
for backend in ("native", "onnxruntime", "tflite"):
    for name in INSTRUMENTS:
        options = ["--backend", backend] + ["--out", sys.argv[1]] * (backend == "native")
        assert build_app()([name, str(sample_of(name)), *options], standalone_mode=False) not in (1, 2)
"""


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    library = tmp_path_factory.mktemp("watcher") / "watcher.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=WATCHER, text=True, check=True
    )
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}

    def run(*arguments):
        command = [sys.executable, "-c", *arguments]
        return subprocess.run(
            command, env=environment | {"LD_PRELOAD": library}, capture_output=True, text=True
        )

    return run


def test_the_watcher_sees_a_socket(watched):
    assert "SOCKET" in watched("import socket; socket.socket()").stderr


def test_no_instrument_opens_one(watched, tmp_path):
    result = watched(EVERY_COMMAND, tmp_path)
    assert result.returncode == 0, result.stderr
    assert "SOCKET" not in result.stderr
