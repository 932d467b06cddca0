"""What `edge calibrate` does."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from edge.cli.rings_job import find_pairs
from edge.cli.terminal import print_result, tell
from edge.errors import SettingError
from edge.instruments.rings.calibrate import LEAST_POINTS, View, calibrate_camera, calibrate_rig
from edge.instruments.rings.instrument import Rings
from edge.instruments.rings.panel import Panel
from edge.instruments.rings.stereo import Sighting
from edge.sources.paths import expand_paths
from edge.sources.pictures import PICTURE_SUFFIXES


def calibrate_from(inputs: Sequence[Path], panel: Panel, rings: Rings, stereo: bool, out: Path) -> None:
    if out.suffix.lower() not in (".yml", ".yaml", ".json"):
        raise SettingError(f"{out}: a calibration's name ends in .yml, .yaml or .json")
    if out.exists():
        raise SettingError(f"{out} is there already; name another file with --out")

    def look(path: Path) -> View:
        sighting = Sighting.of(rings, path)
        view = View.of(sighting, panel)
        for warning in sighting.record.warnings:
            tell(f"warning: {path}: {warning}")
        if len(view.points) < LEAST_POINTS:
            tell(f"warning: {path}: left out, as it shows only {len(view.points)} of the panel's targets")
        return view

    if stereo:
        made = calibrate_rig([(look(left), look(right)) for left, right in find_pairs(inputs)], panel.units)
    else:
        made = calibrate_camera([look(path) for path in expand_paths(inputs, PICTURE_SUFFIXES)])
    out.parent.mkdir(parents=True, exist_ok=True)
    made.result.write(out, rms_px=made.rms_px)
    for line in made.report:
        print_result(line)
    print_result(f"{out}: {made.rms_px:.3f} px RMS")
