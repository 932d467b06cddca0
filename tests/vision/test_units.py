import pytest

from edge.errors import SettingError
from edge.vision.units import area_mm2, length_mm, size_mm


@pytest.mark.parametrize("text", ["38.1mm", " 38,1 MM ", "3.81cm", "1.5in", '1.5"', ".0381m", "0,0381m"])
def test_lengths(text):
    assert length_mm(text) == pytest.approx(38.1)


@pytest.mark.parametrize(
    "text", ["2x3.5m", "2 X 3,5 m", "200cm*3.5m", "2000\N{MULTIPLICATION SIGN}3500mm", "2m x 3500mm"]
)
def test_sizes(text):
    assert size_mm(text) == (2000, 3500)


@pytest.mark.parametrize("text", ["150mm2", "1.5 cm^2", "150 mm\N{SUPERSCRIPT TWO}"])
def test_areas(text):
    assert area_mm2(text) == 150


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (length_mm, "38.1", "with its unit"),
        (length_mm, "-3mm", "with its unit"),
        (length_mm, "0mm", "more than zero"),
        (size_mm, "2,000x3,500mm", "thousands or decimals"),
        (size_mm, "2m", "such as 2x3.5m"),
        (area_mm2, "150mm", "such as 150mm2"),
    ],
)
def test_what_could_be_misread_is_refused(read, text, cause):
    with pytest.raises(SettingError, match=cause):
        read(text)
