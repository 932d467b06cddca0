import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.sources.nmea import Reading, parse_sentence


def test_position_and_speed():
    reading = parse_sentence(b"$GPRMC,123519,A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A\r\n\0")
    assert (*reading.lon_lat, reading.speed_m_s) == pytest.approx((11.516667, 48.1173, 11.52356))
    assert parse_sentence(b"$GNGLL,3330.00,S,07015.00,W,225444,A").lon_lat == (-70.25, -33.5)
    assert parse_sentence(b"$GPVTG,054.7,T,034.4,M,003.6,N,,K").speed_m_s == pytest.approx(1.852)


@pytest.mark.parametrize(
    "sentence",
    [
        b"$GPRMC,123519,A,4907.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A",
        b"$GPRMC,123519,V,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W",
        b"$GPGGA,123519,4807.038,N,01131.000,E,0,00",
        b"$GPGGA,123519,,,,,1",
        b"$GPGLL,3330",
        b"$GPGLL,3330.00,,07015.00,,225444,A",
        b"$GPGLL,3390.00,S,07015.00,W,225444,A",
        b"$HEHDT,nan,T",
        b"\xff\xfe",
        b"",
    ],
)
def test_void_and_damaged_sentences_give_nothing(sentence):
    assert parse_sentence(sentence) == Reading()


SENTENCES = [
    "$GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,",
    "$GPRMC,123519,A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W",
    "$GNGLL,3330.00,S,07015.00,W,225444,A",
    "$GPVTG,054.7,T,034.4,M,003.6,N,,K",
    "$HEHDT,274.07,T",
]
RUBBISH = st.sampled_from([b"", b"nan", b"-inf", b"1e999", b"9" * 5000, b"-1", b"*"]) | st.binary(max_size=8)


@given(
    st.sampled_from(SENTENCES),
    st.lists(st.tuples(st.integers(0, 8), RUBBISH), max_size=3),
    st.integers(1, 15),
)
def test_fuzzed_sentences_give_sound_readings_or_none(sentence, damage, kept):
    fields = sentence.encode().split(b",")
    for place, rubbish in damage:
        fields[place % len(fields)] = rubbish
    lon_lat, heading_deg, speed_m_s = parse_sentence(b",".join(fields[:kept]))
    assert lon_lat is None or (abs(lon_lat[0]) <= 180 and abs(lon_lat[1]) <= 90)
    assert heading_deg is None or abs(heading_deg) <= 360
    assert speed_m_s is None or 0 < speed_m_s < 50
