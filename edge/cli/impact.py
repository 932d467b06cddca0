"""The options of `edge impact`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.camera_options import CameraInputs, Frames
from edge.cli.options import Common, MinScore, instrument_command, option


@instrument_command
def command(
    inputs: CameraInputs,
    common: Common,
    frames: Frames,
    min_score: MinScore = None,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="POLYGON", help='Count only plumes whose foot is in here: "0,400 900,400 450,700".'
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None, option("POLYGON", "Count none in here. Both may be repeated.")
    ] = None,
) -> Path | None:
    """Find plumes of flame, smoke or dust, and their feet."""
    from edge.cli.camera_job import run_camera
    from edge.cli.impact_job import ImpactJob

    settings = common.engine | {"min_score": min_score, "include": include or (), "exclude": exclude or ()}
    return run_camera(lambda: ImpactJob(common.out is not None, settings), inputs, common, frames)
