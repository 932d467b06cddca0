"""Lays targets out on pages, and writes them at true size as PDF or SVG."""

from __future__ import annotations

import cmath
import math
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge.errors import SettingError
from edge.instruments.rings.families import LAYOUTS, Family
from edge.instruments.rings.panel import Panel
from edge.vision.units import length_mm, size_mm

PAPERS_MM = {
    "a0": (841.0, 1189.0),
    "a1": (594.0, 841.0),
    "a2": (420.0, 594.0),
    "a3": (297.0, 420.0),
    "a4": (210.0, 297.0),
    "a5": (148.0, 210.0),
    "letter": (215.9, 279.4),
    "legal": (215.9, 355.6),
    "tabloid": (279.4, 431.8),
}
_MARGIN_MM, _FOOT_MM, _CAPTION_MM = 10, 8, 2.8
_LONGEST_SIDE_MM = 5000  # PDF's own limit is 200 inches.
_LEAST_DOT_MM = 0.5
_CLEARANCE = 1.3
"""Bare ground round the ring, in radii of the dot."""
_POINTS_A_MM = 72 / 25.4

# A place on the page is a complex number: millimetres right of and below its top-left corner.
Outline = list[tuple[complex, ...]]
"""A start, then the end of each line, or the two handles and the end of each cubic curve."""


class Text(NamedTuple):
    words: str
    start: complex
    height_mm: float


class Sheet:
    """Without `ids`, as many as fit on one page."""

    def __init__(
        self,
        family: Family,
        ids: Sequence[int] | None = None,
        dot: str = "8mm",
        paper: str = "a4",
        invert: bool = False,
    ) -> None:
        self._family, self._codes, self._invert = family, family.codes(), invert
        self._radius = length_mm(dot) / 2
        try:
            self._size = width, height = PAPERS_MM.get(paper.lower()) or size_mm(paper)
        except SettingError as error:
            raise SettingError(f"the paper is not one of {', '.join(PAPERS_MM)}, and {error}") from error
        if max(self._size) > _LONGEST_SIDE_MM or 2 * self._radius < _LEAST_DOT_MM:
            raise SettingError(
                f"the paper may be up to {_LONGEST_SIDE_MM} mm long, and the dot from {_LEAST_DOT_MM} mm"
            )
        pitch = 2 * self._radius * (family.layout.outer + _CLEARANCE)
        columns, rows = (
            int((width - 2 * _MARGIN_MM) // pitch),
            int((height - 2 * _MARGIN_MM - _FOOT_MM) // pitch),
        )
        if min(columns, rows) < 1:
            raise SettingError(
                f"a target with a dot of {dot} needs {pitch:.0f} mm, and does not fit on {paper}"
            )
        ids = list(self._codes)[: columns * rows] if ids is None else list(dict.fromkeys(ids))
        if unknown := [number for number in ids if number not in self._codes]:
            first, *_, last = *self._codes, max(self._codes)
            raise SettingError(
                f"{family.name} has no id {unknown[0]}; its {len(self._codes)} ids lie from {first} to {last}"
            )
        corner = complex((width - (columns - 1) * pitch) / 2, _MARGIN_MM + pitch / 2)
        self.pages = [
            {
                number: corner + pitch * complex(place % columns, place // columns)
                for place, number in enumerate(ids[start : start + columns * rows])
            }
            for start in range(0, len(ids), columns * rows)
        ]
        self._bar_mm = 100 if width >= 100 + 2 * _MARGIN_MM else 10

    def write(self, path: Path) -> Path:
        """Returns the file beside it that holds the first page's coordinates."""
        kind, panel = path.suffix.lower(), path.with_suffix(".panel.json")
        if kind not in (".pdf", ".svg"):
            raise SettingError(f"{path}: a sheet's name ends in .pdf or .svg")
        if kind == ".svg" and len(self.pages) > 1:
            raise SettingError(
                f"{path}: these targets need {len(self.pages)} pages, and only a PDF has several"
            )
        contents = {
            path: self._pdf() if kind == ".pdf" else self._svg(),
            panel: msgspec.json.encode(self._panel()),
        }
        # The same sheet as PDF and as SVG shares one panel.
        if panel.is_file() and panel.read_bytes() == contents[panel]:
            del contents[panel]
        for file in contents:
            if file.exists():
                raise SettingError(f"{file} is there already; name another file")
        path.parent.mkdir(parents=True, exist_ok=True)
        for file, content in contents.items():
            file.write_bytes(content)
        return panel

    def _panel(self) -> Panel:
        page, is_own = self.pages[0], self._family.name not in LAYOUTS
        return Panel(
            points={number: [round(at.real, 4), round(at.imag, 4), 0] for number, at in page.items()},
            units="mm",
            family=f"raw{self._family.layout.sectors}" if is_own else self._family.name,
            radii=self._family.layout[1:],
            codes={number: self._codes[number] for number in page} if is_own else None,
            bar_mm=self._bar_mm,
        )

    def _outlines(self, page: dict[int, complex]) -> Iterator[Outline]:
        sectors, inner, outer = self._family.layout
        for number, centre in page.items():
            yield _arc(centre, self._radius, 0, 1)
            start = 0.0
            for bit, run in groupby(f"{self._codes[number]:0{sectors}b}"):
                end = start + len(list(run)) / sectors
                if bit == "1":
                    yield _arc(centre, outer * self._radius, start, end) + _arc(
                        centre, inner * self._radius, end, start
                    )
                start = end
        left = complex(_MARGIN_MM, self._size[1] - _MARGIN_MM - 1)
        yield [(left + corner,) for corner in (0, self._bar_mm, self._bar_mm + 1j, 1j)]

    def _texts(self, page: dict[int, complex]) -> Iterator[Text]:
        # In the corner of its cell, a number stays clear of the ring.
        reach = self._radius * (self._family.layout.outer + _CLEARANCE - 0.3)
        for number, centre in page.items():
            yield Text(str(number), centre + complex(-reach, reach), 0.8 * self._radius)
        caption = f"{self._family.name}, dot {2 * self._radius:g} mm. The bar must be {self._bar_mm} mm long."
        yield Text(caption, complex(_MARGIN_MM, self._size[1] - _MARGIN_MM - 2.5), _CAPTION_MM)

    def _svg(self) -> bytes:
        (width, height), (page,) = self._size, self.pages
        ink, ground = ("white", "black") if self._invert else ("black", "white")
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}mm" height="{height:g}mm" '
            f'viewBox="0 0 {width:g} {height:g}" font-family="Helvetica, sans-serif">',
            f'<rect width="{width:g}" height="{height:g}" fill="{ground}"/>',
        ]
        for outline in self._outlines(page):
            steps = " ".join(f"{verb.upper()} {places}" for verb, places in _steps(outline))
            lines.append(f'<path fill="{ink}" d="{steps} Z"/>')
        for words, at, size in self._texts(page):
            lines.append(
                f'<text x="{at.real:.2f}" y="{at.imag:.2f}" font-size="{size:.2f}" '
                f'fill="{ink}">{words}</text>'
            )
        return "\n".join([*lines, "</svg>\n"]).encode()

    def _pdf(self) -> bytes:
        width, height = (f"{side * _POINTS_A_MM:.4f}" for side in self._size)
        media = f"0 0 {width} {height}"
        pages = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(self.pages)))
        objects = [
            b"<< /Type /Catalog /Pages 2 0 R /ViewerPreferences << /PrintScaling /None >> >>",
            f"<< /Type /Pages /Kids [{pages}] /Count {len(self.pages)} /MediaBox [{media}] >>".encode(),
            b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        ]
        for page in self.pages:
            lines = [f"0 g {media} re f 1 g" if self._invert else "0 g"]
            lines.append(f"{_POINTS_A_MM:.8f} 0 0 {-_POINTS_A_MM:.8f} 0 {height} cm")
            for outline in self._outlines(page):
                lines.append(" ".join(f"{places} {verb}" for verb, places in _steps(outline)) + " f")
            for words, at, size in self._texts(page):
                lines.append(f"BT /F1 {size:.2f} Tf 1 0 0 -1 {at.real:.2f} {at.imag:.2f} Tm ({words}) Tj ET")
            stream = zlib.compress("\n".join(lines).encode())
            objects += [
                b"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F1 3 0 R >> >> /Contents %d 0 R >>"
                % (len(objects) + 2),
                b"<< /Length %d /Filter /FlateDecode >>\nstream\n%b\nendstream" % (len(stream), stream),
            ]
        file, index = bytearray(b"%PDF-1.6\n"), [b"0000000000 65535 f \n"]
        for number, body in enumerate(objects, 1):
            index.append(b"%010d 00000 n \n" % len(file))
            file += b"%d 0 obj\n%b\nendobj\n" % (number, body)
        trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (len(index), len(file))
        return bytes(file) + b"xref\n0 %d\n" % len(index) + b"".join(index) + trailer


def _arc(centre: complex, radius: float, start: float, end: float) -> Outline:
    """Between two shares of a clockwise turn. Curves of 45 degrees are true to 5 parts in a million."""
    pieces = math.ceil(abs(end - start) * 8)
    spokes = [
        cmath.rect(radius, 2 * math.pi * (start + (end - start) * i / pieces)) for i in range(pieces + 1)
    ]
    handle = 4j / 3 * math.tan(math.pi * (end - start) / pieces / 2)
    curves = [(centre + a * (1 + handle), centre + b * (1 - handle), centre + b) for a, b in pairwise(spokes)]
    return [(centre + spokes[0],), *curves]


def _steps(outline: Outline) -> Iterator[tuple[str, str]]:
    """PDF and SVG both call them m, l and c."""
    for index, places in enumerate(outline):
        verb = "c" if len(places) == 3 else "l" if index else "m"
        yield verb, " ".join(f"{place.real:.4f} {place.imag:.4f}" for place in places)
