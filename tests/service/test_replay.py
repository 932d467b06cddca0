import socket
import threading
import time

import pytest

from edge.errors import InputError
from edge.service.replay import replay
from edge.sources.ports import Address
from edge.sources.recordings import read_pings
from edge.sources.spool import Spool
from service.rig import SAMPLE, free_port, until


def test_replay_sends_the_file_no_faster_than_asked():
    address, told = Address("127.0.0.1", free_port()), []
    threading.Thread(target=replay, args=(SAMPLE, address, 100, 1, told.append), daemon=True).start()
    until(lambda: told)
    start_s = time.monotonic()
    with socket.create_connection(address) as line, line.makefile("rb") as stream:
        assert stream.read() == SAMPLE.read_bytes()
    first, *_, last = read_pings(SAMPLE)
    assert time.monotonic() - start_s >= (last.time_s - first.time_s) / 100


def test_replay_refuses_what_is_no_recording(tmp_path):
    (tmp_path / "a.xtf").write_text("hello")
    with pytest.raises(InputError, match="not an XTF or JSF"):
        replay(tmp_path / "a.xtf", Address("127.0.0.1", free_port()), 1, 1, print)


def test_a_spool_without_room_passes_pings_on_until_the_reader_is_far_behind(tmp_path):
    spool = Spool(tmp_path, 7, keep_free=1 << 62, on_read=lambda: None)
    take = spool.begin(".jsf")
    take.write(b"first")
    assert not spool.is_choked(False)
    take.write(bytes(17 << 20))
    take.end()
    assert spool.is_choked(False) and (tmp_path / "00000007.jsf").stat().st_size == 0
    assert [len(take.read(100)) for _ in range(3)] == [5, 17 << 20, 0] and not spool.is_choked(False)
    take.close()
