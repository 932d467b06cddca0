"""Lengths, sizes and areas as users type them, such as "38.1mm", "2x3.5m" and "150mm2"."""

from __future__ import annotations

import math
import re

from edge.errors import SettingError

_MM = {"um": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, '"': 25.4, "ft": 304.8}
_NUMBER = r"(\d{1,9}(?:[.,]\d*)?|[.,]\d+)"
_UNIT = f"({'|'.join(_MM)})"
_BY = "[x*\N{MULTIPLICATION SIGN}]"


def length_mm(text: str) -> float:
    number, unit = _parts(text, rf"{_NUMBER}\s*{_UNIT}", "a length with its unit, such as 38.1mm")
    return _positive(number, text) * _MM[unit]


def size_mm(text: str) -> tuple[float, float]:
    """Two lengths. The first may leave its unit to the second."""
    pattern = rf"{_NUMBER}\s*{_UNIT}?\s*{_BY}\s*{_NUMBER}\s*{_UNIT}"
    first, first_unit, second, unit = _parts(text, pattern, "a size with its unit, such as 2x3.5m")
    return _positive(first, text) * _MM[first_unit or unit], _positive(second, text) * _MM[unit]


def area_mm2(text: str) -> float:
    pattern = rf"{_NUMBER}\s*{_UNIT}(?:\^?2|\N{{SUPERSCRIPT TWO}})"
    number, unit = _parts(text, pattern, "an area with its unit, such as 150mm2")
    return _positive(number, text) * _MM[unit] ** 2


def round_step(least: float) -> float:
    """The first of ... 1, 2, 5, 10, 20 ... that is no smaller."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least * (1 - 1e-12))


def _parts(text: str, pattern: str, wanted: str) -> tuple[str, ...]:
    match = re.fullmatch(pattern, str(text).strip().lower())
    if match is None:
        raise SettingError(f"{text!r} is not {wanted}; the units are um, mm, cm, m, in and ft")
    return match.groups()


def _positive(number: str, text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        raise SettingError(
            f"{text!r}: the comma in {number} could mark thousands or decimals; write it without"
        )
    value = float(number.replace(",", "."))
    if value == 0:
        raise SettingError(f"{text!r}: it must be more than zero")
    return value
