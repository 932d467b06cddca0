"""Runs commands, and fails if one opens a network socket. A preloaded library sees what C code does too."""

import json
import os
import subprocess
import sys
import tempfile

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
COMMANDS = """
import json, sys
from edge.cli import build_app
for words in json.loads(sys.argv[1]):
    assert not build_app()(words, standalone_mode=False), words
"""


def watched(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/watcher.so"
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=WATCHER, text=True, check=True
        )
        environment = os.environ | {"LD_PRELOAD": library}
        del environment["ORT_DISABLE_TELEMETRY"]
        return subprocess.run(
            [sys.executable, "-c", *arguments], env=environment, capture_output=True, text=True
        )


def assert_offline(*commands):
    result = watched(COMMANDS, json.dumps([[*map(str, words)] for words in commands]))
    assert result.returncode == 0, result.stderr
    assert "SOCKET" not in result.stderr
