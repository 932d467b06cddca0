"""The options of `edge sphere`."""

from pathlib import Path
from typing import Annotated

from edge.cli.camera_options import CameraInputs, Frames
from edge.cli.options import Common, MinScore, instrument_command, option


@instrument_command
def command(
    inputs: CameraInputs,
    common: Common,
    frames: Frames,
    min_score: MinScore = None,
    camera: Annotated[
        Path | None, option("CALIBRATION", "The camera's calibration, for the bearing.")
    ] = None,
    diameter: Annotated[
        str | None,
        option("LENGTH", "Of the spheres, such as 38.1mm or 1.5in, for the range."),
    ] = None,
) -> Path | None:
    """Find retroreflectors and other polished spheres."""
    from edge.cli.camera_job import run_camera
    from edge.cli.sphere_job import SphereJob
    from edge.instruments.sphere.instrument import Sphere

    def make_job() -> SphereJob:
        sphere = Sphere(**common.engine, min_score=min_score, camera=camera, diameter=diameter)
        return SphereJob(sphere, camera is not None, diameter is not None)

    return run_camera(make_job, inputs, common, frames)
