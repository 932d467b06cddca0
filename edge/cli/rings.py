"""The options of `edge rings`, `edge rings-sheet` and `edge calibrate`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.camera_options import CameraInputs, Frames
from edge.cli.failures import explained
from edge.cli.options import Common, Inputs, instrument_command, option

_DEFAULT_FAMILY = "schneider12"
_MOST_IDS = 100_000


FamilyName = Annotated[
    str, option("NAME", "schneider12|14, metashape12|14|16|20, photomodeler8, or raw8 to raw20.")
]
Codes = Annotated[Path | None, option("FILE", "Your own table of id and code, for the family's sectors.")]
Radii = Annotated[str | None, option("INNER-OUTER", "Your own ring, in radii of the dot, such as 2.5-4.3.")]


def _radii(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d+(?:[.,]\d+)??)\s*[-,;:\s]\s*(\d+(?:[.,]\d+)?)\s*", text)
    if match is None or re.fullmatch(r"\d+,\d+,\d+", text):
        raise typer.BadParameter(f"{text!r} is not two radii, such as 2.5-4.3", param_hint="--radii")
    inner, outer = (float(number.replace(",", ".")) for number in match.groups())
    return inner, outer


def _ids(text: str | None, option: str) -> list[int] | None:
    if text is None:
        return None
    ids: list[int] = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*-\s*", "-", text.strip(" ,;"))):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not 0 < len(span) <= _MOST_IDS - len(ids):
            problem = f"{text!r} is not a list of at most {_MOST_IDS:,} ids, such as 1-20,35"
            raise typer.BadParameter(problem, param_hint=option)
        ids += span
    return ids


@instrument_command
def command(
    inputs: CameraInputs,
    common: Common,
    frames: Frames,
    family: FamilyName = _DEFAULT_FAMILY,
    codes: Codes = None,
    radii: Radii = None,
    dots: Annotated[bool, typer.Option("--dots", help="Also report plain dots.")] = False,
    stereo: Annotated[
        Path | None,
        option("CALIBRATION", "Measure in 3D. The inputs are LEFT RIGHT [LEFT RIGHT]..., files or folders."),
    ] = None,
    between: Annotated[
        str | None, option("IDS", "With --stereo, only these ids' distances: 2,5,10-14.")
    ] = None,
    upscale: Annotated[str, option("HOW", "For doubtful patches: network, bicubic or none.")] = "network",
    scale: Annotated[int, option("N", "Enlarge them 2, 3 or 4 times.")] = 2,
    thorough: Annotated[bool, typer.Option("--thorough", help="Enlarge all of them, however many.")] = False,
) -> Path | None:
    """Read ring-coded targets, and measure in stereo pairs."""
    from edge.cli.camera_job import run_camera
    from edge.cli.rings_job import RingsJob, StereoJob, pair_sources
    from edge.cli.run import run
    from edge.instruments.rings.instrument import Rings

    ring_radii, wanted = _radii(radii), _ids(between, "--between")
    if stereo and (dots or common.labels or frames != Frames()):
        raise typer.BadParameter(
            "it takes pairs of still pictures, and only coded targets", param_hint="--stereo"
        )
    if stereo and not common.is_one_pass:
        raise typer.BadParameter("it pools its pairs in one pass", param_hint="--stereo")
    if wanted and not stereo:
        raise typer.BadParameter("it needs --stereo", param_hint="--between")

    def make_rings() -> Rings:
        return Rings(
            family,
            codes=codes,
            radii=ring_radii,
            dots=dots,
            upscale=upscale,
            scale=scale,
            thorough=thorough,
            **common.engine,
        )

    paths = [Path(named) for named in inputs]
    if stereo is None:
        return run_camera(lambda: RingsJob(make_rings()), inputs, common, frames)
    return run(
        lambda: StereoJob(make_rings(), stereo, wanted, paths), paths, common, lambda: pair_sources(paths)
    )


def sheet(
    out: Annotated[Path, option("FILE", "The PDF or SVG to write.")] = Path("rings.pdf"),
    family: FamilyName = _DEFAULT_FAMILY,
    codes: Codes = None,
    radii: Radii = None,
    ids: Annotated[
        str | None, option("IDS", "Such as 1-20,35. By default the first that fill a page.")
    ] = None,
    dot: Annotated[str, option("LENGTH", "The diameter of the centre dot.")] = "8mm",
    paper: Annotated[str, option("SIZE", "a0 to a5, letter, legal, tabloid, or such as 600x400mm.")] = "a4",
    invert: Annotated[bool, typer.Option("--invert", help="White targets on black.")] = False,
) -> None:
    """Print ring targets at true size."""
    from edge.cli.terminal import print_result
    from edge.instruments.rings.families import Family
    from edge.instruments.rings.sheet import Sheet

    with explained():
        drawn = Sheet(Family.choose(family, codes, _radii(radii)), _ids(ids, "--ids"), dot, paper, invert)
        panel = drawn.write(out)
        print_result(f"{out}: {sum(map(len, drawn.pages))} targets; print at 100%, and check the scale bar")
        print_result(f"{panel}: where they lie on the first page, for edge calibrate --panel")


def calibrate(
    inputs: Inputs,
    panel: Annotated[
        Path, option("FILE", "The targets' coordinates: from edge rings-sheet, or a table of id, x, y, z.")
    ],
    out: Annotated[Path, option("FILE", "The YAML or JSON to write.")] = Path("calibration.yml"),
    stereo: Annotated[
        bool, typer.Option("--stereo", help="The inputs are LEFT RIGHT [LEFT RIGHT]..., files or folders.")
    ] = False,
    family: Annotated[
        str | None, option("NAME", f"As for edge rings. By default the sheet's, or {_DEFAULT_FAMILY}.")
    ] = None,
    codes: Codes = None,
    radii: Radii = None,
    units: Annotated[str | None, option("NAME", "Of the panel's coordinates, if it does not say.")] = None,
    bar: Annotated[str | None, option("LENGTH", "The sheet's scale bar as printed, such as 99.7mm.")] = None,
) -> None:
    """Calibrate a camera or a stereo rig on ring targets."""
    from edge.cli.rings_tools import calibrate_from
    from edge.instruments.rings.instrument import Rings
    from edge.instruments.rings.panel import Panel

    with explained():
        known = Panel.read(panel, units, bar)
        rings = Rings(
            family or known.family or _DEFAULT_FAMILY,
            codes=codes or known.codes,
            radii=_radii(radii) or known.radii,
        )
        calibrate_from(inputs, known, rings, stereo, out)
