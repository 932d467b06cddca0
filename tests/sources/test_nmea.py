import pytest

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
        b"$HEHDT,nan,T",
        b"\xff\xfe",
        b"",
    ],
)
def test_void_and_damaged_sentences_give_nothing(sentence):
    assert parse_sentence(sentence) == Reading()
