"""No command opens a network connection. Those that need more input are tried beside their other tests."""

import pytest

from edge.engine.backends import BACKENDS
from edge.instruments import INSTRUMENTS, sample_of
from edge.sinks.journal import Journal
from offline import assert_offline, watched


def test_the_watcher_sees_a_socket():
    assert "SOCKET" in watched("import socket; socket.socket()").stderr


@pytest.mark.parametrize("backend", BACKENDS)
def test_no_instrument_opens_one(backend):
    assert_offline(*([name, sample_of(name), "--backend", backend] for name in INSTRUMENTS))


def test_nor_does_a_tool(tmp_path):
    config = tmp_path / "edge.toml"
    config.write_text('sources.a = {instrument = "sonar", folder = "in"}')
    Journal(tmp_path / "journal").close()
    assert_offline(
        ["demo", "--out", tmp_path / "demo"],
        ["rings", sample_of("rings"), sample_of("rings"), "--jobs", 2],
        ["rings-sheet", "--out", tmp_path / "sheet.pdf"],
        ["selftest"],
        ["bench", "rings", "--seconds", 0],
        ["serve", "--check", config],
        ["journal", config],
    )
