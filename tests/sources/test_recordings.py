import contextlib
import struct
import tracemalloc
from io import BytesIO

import numpy as np
import pytest

from edge.errors import InputError
from edge.sources.recordings import read_pings, read_stream
from sonar_files import echo, read_bytes, usual_jsf_ping, usual_xtf_ping, xtf_header

FORMATS = {"xtf": (xtf_header(), usual_xtf_ping), "jsf": (b"", usual_jsf_ping)}
RUBBISH = np.random.default_rng(5).bytes(777)
NUMBERS = {echo(seed=number).tobytes(): number for number in range(6)}


@pytest.fixture(params=FORMATS)
def recording(request):
    """A file header, six pings' packets, and the reader for such a file."""
    header, make = FORMATS[request.param]
    return header, [make(number) for number in range(6)], lambda data: read_bytes(data, f"a.{request.param}")


def numbers(pings):
    return [NUMBERS[ping.port.tobytes()] for ping in pings]


@pytest.mark.parametrize("kept", [1, 13, 300, 656, 1000])
def test_a_cut_file_gives_its_whole_pings_and_the_last_tells_the_loss(recording, kept):
    header, packets, read = recording
    pings = read(header + b"".join(packets[:5]) + packets[5][:kept])
    assert numbers(pings) == [0, 1, 2, 3, 4]
    assert [ping.data_lost for ping in pings] == [False] * 4 + [True]
    assert pings[-1].notes


@pytest.mark.parametrize(
    "damage",
    [
        lambda packet: packet[:400],
        lambda packet: packet[100:],
        lambda packet: bytes(len(packet)),
        lambda packet: packet[:10] + struct.pack("<HI", 77, 9_000) + packet[16:],
        lambda packet: packet[:10] + b"\xff" * 6 + packet[16:],
        lambda packet: packet[:10] + bytes(6) + packet[16:],
    ],
    ids=["tail lost", "head lost", "zeroed", "too long", "beyond the limit", "no length"],
)
def test_damage_costs_only_the_damaged_ping(recording, damage):
    header, packets, read = recording
    packets[2] = damage(packets[2])
    pings = read(header + b"".join(packets))
    assert numbers(pings) == [0, 1, 3, 4, 5]
    assert [ping.data_lost for ping in pings] == [False, False, True, False, False]


def test_rubbish_around_every_ping(recording):
    header, packets, read = recording
    pings = read(header + RUBBISH + RUBBISH.join(packets) + RUBBISH)
    assert numbers(pings) == [0, 1, 2, 3, 4, 5]
    assert all("777 damaged bytes" in ping.notes[0] for ping in pings)


def test_a_stream_that_trickles_gives_the_same_pings(recording):
    class Trickle(BytesIO):
        def read(self, size):
            return super().read(7)

    header, packets, _ = recording
    packets[3] = packets[3][:400]
    assert numbers(read_stream(Trickle(header + b"".join(packets)), "live")) == [0, 1, 2, 4, 5]


@pytest.mark.filterwarnings("error")
def test_fuzzed_files_give_sound_pings_or_an_input_error(recording):
    header, packets, read = recording
    whole = np.frombuffer(header + b"".join(packets[:3]), np.uint8)
    rng = np.random.default_rng(0)
    for _ in range(250):
        data = whole.copy()
        places = rng.integers(0, len(data), rng.choice([3, 30, 300]))
        data[places] = rng.choice([0, 1, 4, 5, 0x7F, 0x80, 0xFF, rng.integers(256)], len(places))
        with contextlib.suppress(InputError):
            for ping in read(data[: rng.integers(len(data) // 2, 2 * len(data))].tobytes()):
                assert 0 <= ping.start_range_m < ping.slant_range_m < 1e5
                assert np.isfinite(ping.port).all() and np.isfinite(ping.starboard).all()
                logged = (ping.lat, ping.lon, ping.heading_deg, ping.pitch_deg, ping.speed_m_s, ping.time_s)
                assert np.isfinite([value or 0 for value in (*logged, ping.layback_m, *ping.offset_m)]).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"hello", "not an XTF or JSF"),
        (xtf_header()[:500], "cut inside its XTF header"),
        (xtf_header([{"BytesPerSample": 3}]), "3 bytes a sample"),
        (xtf_header(), "no side-scan pings"),
        (None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_file_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "测线 7.xtf"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"测线 7.xtf: .*{cause}"):
        list(read_pings(path))


def test_a_long_file_is_read_in_little_memory_and_reports_progress(tmp_path):
    path = tmp_path / "long.xtf"
    path.write_bytes(xtf_header() + usual_xtf_ping() * 5000)
    fractions = []
    tracemalloc.start()
    count = sum(1 for _ in read_pings(path, on_progress=fractions.append))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 5000
    assert peak < path.stat().st_size / 3
    assert fractions == sorted(fractions) and fractions[0] < 0.1 and fractions[-1] > 0.9
