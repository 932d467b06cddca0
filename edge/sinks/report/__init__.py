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
    room = _PICTURE_BYTES
    for section, run in zip(sections, runs, strict=True):
        room = _hold_pictures(section, run, folder, room)
    parts = resources.files(__name__)
    # Only "<" could end the script element that holds the users' text.
    data = msgspec.json.encode({"identity": identity, "sections": sections}).replace(b"<", rb"\u003c")
    code = "".join((parts / name).read_text("utf-8") for name in ("viewer.js", "track.js", "report.js"))
    page = Template((parts / "page.html").read_text("utf-8"))
    text = page.substitute(style=(parts / "report.css").read_text("utf-8"), data=data.decode(), code=code)
    (folder / REPORT).write_text(text, "utf-8")
    return folder / REPORT


def _hold_pictures(section: Section, run: Path, folder: Path, room: int) -> int:
    """Those that show a finding come first. Return the room that is left."""
    shown = {row.view for row in section.rows}
    for index in sorted(range(len(section.views)), key=lambda index: index not in shown):
        view = section.views[index]
        path = run / view.name
        if (size := path.stat().st_size) <= room:
            view.content, room = base64.b64encode(path.read_bytes()).decode(), room - size
        else:
            view.link = quote(path.relative_to(folder).as_posix())
    return room
