import pytest

from edge.errors import SettingError
from edge.vision.text import read_columns


def test_a_quoted_comma_is_a_decimal_one_unless_it_may_mark_thousands(tmp_path):
    table = tmp_path / "panel.csv"
    table.write_text('id,x\n1,"510,5"\n2,"1,040"\n')
    rows = read_columns(table, ("id", "x"))
    assert next(rows) == (2, {"id": "1", "x": "510.5"})
    with pytest.raises(SettingError, match='line 3: the comma in "1,040"'):
        next(rows)
