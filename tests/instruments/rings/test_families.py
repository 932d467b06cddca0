import json

import pytest

from edge.errors import SettingError
from edge.instruments.rings.families import Family, named, smallest_rotation


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("schneider12", 147, 65),
        ("schneider14", 516, 129),
        ("metashape12", 161, 71),
        ("metashape16", 2001, 263),
        ("metashape20", 26013, 1031),
        ("raw12", 350, 1),
        ("raw15", 2190, 1),
    ],
)
def test_a_family_has_its_known_count_and_first_code(name, count, first):
    codes = named(name).codes()
    assert (len(codes), codes[1]) == (count, first)


def test_the_lists_are_the_published_ones(shared_data):
    books = json.loads((shared_data / "targets/rings/codebooks.json").read_text())
    for name in ("schneider12", "schneider14", "metashape12", "metashape14"):
        assert list(named(name).codes().values()) == books[name]


def test_every_turn_of_a_ring_has_one_code():
    assert {smallest_rotation(bits, 8) for bits in (0b10110000, 0b01100001, 0b00001011)} == {0b1011}


@pytest.mark.parametrize(
    "text",
    [
        "id,code\n7,11\n9,5\n",
        "\ufeffOur targets\r\n\r\nCODE;ID\r\n11;7\r\n;\r\n5;9\r\n",
        "7 10110000  # turned, in binary\n9\t00000101",
    ],
)
def test_a_users_table_is_read_as_it_was_saved(tmp_path, text):
    (tmp_path / "codes.csv").write_text(text, "utf-8")
    assert Family.choose("RAW8", tmp_path / "codes.csv").codes() == {7: 11, 9: 5}


def test_a_bare_list_of_codes_is_numbered_from_one(tmp_path):
    (tmp_path / "codes.txt").write_text("11\n5\n")
    assert Family.choose("raw8", tmp_path / "codes.txt").codes() == {1: 11, 2: 5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,11\n2,22", "line 2: ids 1 and 2 are the same ring"),
        ("1,11\n1,5", "line 2: id 1 is given twice"),
        ("1,300", "line 1: 300 is no code"),
        ("1,11\n2,five", "line 2: expected"),
        ("id,code\n7,\n9,", "line 2: expected"),
        ("", "no codes"),
    ],
)
def test_a_faulty_table_is_refused_by_line(tmp_path, text, cause):
    (tmp_path / "codes.csv").write_text(text)
    with pytest.raises(SettingError, match=cause):
        Family.choose("raw8", tmp_path / "codes.csv")
