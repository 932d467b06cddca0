"""The known coordinates of the targets on a printed sheet or a measured panel."""

from __future__ import annotations

import math
from pathlib import Path

import msgspec

from edge.errors import SettingError
from edge.vision.text import read_columns, read_text
from edge.vision.units import length_mm

_AXES = ("x", "y", "z")
_ID_HEADINGS = ("id", "name", "point", "label", "target")


class Panel(msgspec.Struct, kw_only=True, omit_defaults=True):
    """All but the points is known only of a sheet."""

    points: dict[int, list[float]]
    units: str | None = None
    family: str | None = None
    radii: tuple[float, float] | None = None
    codes: dict[int, int] | None = None
    bar_mm: float | None = None

    @classmethod
    def read(cls, path: Path, units: str | None = None, bar: str | None = None) -> Panel:
        """From JSON that gives x, y, z by id, or from a table. `bar` is the scale bar's length as printed."""
        text = read_text(path)
        panel = _from_json(path, text) if text.lstrip().startswith("{") else cls(points=_from_table(path))
        if not panel.points:
            raise SettingError(f"{path}: it holds no points, or is not UTF-8 text")
        for number, point in panel.points.items():
            if len(point) not in (2, 3) or not all(abs(value) < 1e12 for value in point):
                raise SettingError(f"{path}: point {number} must have two or three finite coordinates")
        if units and panel.units and units.lower() != panel.units.lower():
            raise SettingError(f"{path}: its coordinates are in {panel.units}, not in {units}")
        panel.units = panel.units or units
        scale = 1.0
        if bar is not None:
            if not panel.bar_mm:
                raise SettingError(f"{path}: it is not of a sheet with a scale bar")
            scale = length_mm(bar) / panel.bar_mm
        panel.points = {n: [scale * value for value in (*point, 0)[:3]] for n, point in panel.points.items()}
        return panel


def _from_json(path: Path, text: str) -> Panel:
    try:
        tree = msgspec.json.decode(text)
        if "points" not in tree:
            # Points with other names are no coded targets.
            points = {name.strip(): point for name, point in tree.items() if name.strip().isdecimal()}
            tree = {"points": points, "units": tree.get("units")}
        return msgspec.convert(tree, Panel, strict=False, str_keys=True)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise SettingError(f"{path}: {error}") from error


def _from_table(path: Path) -> dict[int, list[float]]:
    points: dict[int, list[float]] = {}
    for line, cells in read_columns(path, ("id", *_AXES)):
        try:
            number = int(
                next(cells[heading] for heading in _ID_HEADINGS if heading in cells).removesuffix(".0")
            )
            point = [float(cells[axis]) for axis in _AXES[: 3 if "z" in cells else 2]]
            if not all(map(math.isfinite, point)):
                raise ValueError
        except (StopIteration, KeyError, ValueError) as error:
            raise SettingError(
                f"{path}, line {line}: expected an id, x, y and maybe z, as numbers"
            ) from error
        if number in points:
            raise SettingError(f"{path}, line {line}: id {number} is given twice")
        if points and len(point) != len(next(iter(points.values()))):
            raise SettingError(f"{path}, line {line}: some points have a z, and some have none")
        points[number] = point
    return points
