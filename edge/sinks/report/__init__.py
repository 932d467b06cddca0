"""One HTML file that shows a run's results offline, and lets a user accept or reject them."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from string import Template
from urllib.parse import quote

import msgspec

from edge.sinks.folder import REPORT
from edge.sinks.report.contents import Section, read_section

_PICTURE_BYTES = 60 << 20
"""Pictures beyond this are linked, not held."""


def write_report(folder: Path, runs: Sequence[Path]) -> Path:
    """`runs` are folders of results, within `folder`."""
    sections = list(map(read_section, runs))
    identity = hashlib.sha256(msgspec.json.encode(sections)).hexdigest()[:16]
    held = _choose_pictures(sections, runs, folder)
    parts = resources.files(__name__)
    # Only "<" could end the script element that holds the users' text.
    data = msgspec.json.encode({"identity": identity, "sections": sections}).replace(b"<", rb"\u003c")
    code = "".join((parts / name).read_text("utf-8") for name in ("viewer.js", "track.js", "report.js"))
    texts = {"style": (parts / "report.css").read_text("utf-8"), "data": data.decode(), "code": code}
    head, tail = (parts / "page.html").read_text("utf-8").split("$pictures")
    with (folder / REPORT).open("wb") as file:
        file.write(Template(head).substitute(texts).encode())
        for path in held:  # One at a time, to spare memory.
            file.write(b'<script type="text/plain">%b</script>\n' % base64.b64encode(path.read_bytes()))
        file.write(Template(tail).substitute(texts).encode())
    return folder / REPORT


def _choose_pictures(sections: Sequence[Section], runs: Sequence[Path], folder: Path) -> list[Path]:
    """Return those to hold, and link the rest. Those that show a finding come first."""
    held: list[Path] = []
    room = _PICTURE_BYTES
    for section, run in zip(sections, runs, strict=True):
        shown = {row.view for row in section.rows}
        for index in sorted(range(len(section.views)), key=lambda index: index not in shown):
            view = section.views[index]
            path = run / view.name
            if (size := path.stat().st_size) <= room:
                view.held_as, room = len(held), room - size
                held.append(path)
            else:
                view.link = quote(path.relative_to(folder).as_posix())
    return held
