"""The options of `edge plate`."""

from pathlib import Path
from typing import Annotated

from edge.cli.camera_options import Frames
from edge.cli.options import Common, Inputs, MinScore, instrument_command, option


@instrument_command
def command(
    inputs: Inputs,
    common: Common,
    before: Annotated[
        Path | None,
        option("PHOTO", "The plate before the shot, or a folder of photos with the inputs' names."),
    ] = None,
    size: Annotated[
        str | None, option("WxH", "The plate's sides, such as 2x3.5m: gives millimetres.")
    ] = None,
    corners: Annotated[
        str | None,
        option("POINTS", "Four x,y pixels instead of the outline found, or 'whole' for all."),
    ] = None,
    camera: Annotated[
        Path | None, option("CALIBRATION", "OpenCV's YAML or JSON, to correct the lens.")
    ] = None,
    split: Annotated[
        str | None,
        option("AREA", "Holes are large from this area, such as 150mm2, not a 1,000 px box."),
    ] = None,
    grid: Annotated[str | None, option("LENGTH", "The side of a counting cell, such as 250mm.")] = None,
    min_score: MinScore = None,
) -> Path | None:
    """Count and size the holes in photos of witness plates."""
    from edge.cli.camera_job import run_camera
    from edge.cli.plate_job import PlateJob
    from edge.instruments.plate.instrument import Plate

    def job() -> PlateJob:
        plate = Plate(
            **common.engine,
            min_score=min_score,
            before=before,
            corners=corners,
            size=size,
            camera=camera,
            split=split,
            grid=grid,
        )
        return PlateJob(plate, has_size=size is not None, has_before=before is not None)

    return run_camera(job, inputs, common, Frames())
