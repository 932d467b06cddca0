import pytest

from edge.errors import InputError, SettingError
from sonar_files import echo, jsf_trace, read_bytes, usual_jsf_ping, xtf_header, xtf_ping


def dual_xtf(first_khz, second_khz):
    header = xtf_header([{"Frequency": khz} for khz in (first_khz, first_khz, second_khz, second_khz)])
    return header + xtf_ping([echo(100)[::-1], echo(100), echo(300)[::-1], echo(300)]) * 50


@pytest.mark.parametrize(("khz", "count"), [((100, 400), 300), ((900, 400), 100), ((0, 0), 300)])
def test_the_highest_is_the_default_and_that_is_said_once(khz, count):
    pings = read_bytes(dual_xtf(*khz))
    assert [len(ping.port) for ping in pings] == [count] * 50
    assert [len(ping.notes) for ping in pings] == [1] + [0] * 49
    assert "--frequency" in pings[0].notes[0]
    assert not pings[0].data_lost


def test_the_option_picks_the_nearest():
    pings = read_bytes(dual_xtf(114, 410), frequency_khz=100)
    assert [(ping.frequency_khz, ping.notes) for ping in pings] == [(114, ())] * 50


def test_a_frequency_that_is_not_there():
    with pytest.raises(InputError, match="no pings near 900 kHz, only 100 kHz and 400 kHz"):
        read_bytes(dual_xtf(100, 400), frequency_khz=900)
    with pytest.raises(SettingError):
        read_bytes(dual_xtf(100, 400), frequency_khz=0)


def test_interleaved_jsf_subsystems():
    data = b"".join(
        jsf_trace(echo(), side, subsystem, khz, number=number)
        for number in range(40)
        for side in (0, 1)
        for subsystem, khz in ((20, 600), (21, 1600))
    )
    assert [(ping.frequency_khz, len(ping.starboard)) for ping in read_bytes(data)] == [(1600, 200)] * 40


def test_a_frequency_that_is_switched_off_gives_way_unless_it_was_asked_for():
    high = b"".join(usual_jsf_ping(number, subsystem=21, khz=900) for number in range(40))
    low = b"".join(usual_jsf_ping(number) for number in range(40, 90))
    pings = read_bytes(high + low)
    assert [ping.frequency_khz for ping in pings] == [900] * 40 + [400] * 50
    assert "going on with 400 kHz" in pings[40].notes[0]
    pings = read_bytes(high + low, frequency_khz=900)
    assert (len(pings), pings[-1].notes) == (40, ("skipped a stretch that holds only 400 kHz",))
