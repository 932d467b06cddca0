"""The arguments and options that the camera instruments' commands share."""

from dataclasses import dataclass
from typing import Annotated

import typer

from edge.cli.options import option

# Text rather than paths, which would lose a slash of "rtsp://".
CameraInputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT", help="Pictures, videos, folders, /dev/videoN, rtsp://... or - for a pipe."
    ),
]


@dataclass
class Frames:
    """The fields of `Reading`."""

    sequence: Annotated[
        bool, typer.Option("--sequence", help="Take pictures as the frames of one camera, not as stills.")
    ] = False
    capture_fps: Annotated[float | None, option("FPS", "The true frame rate, instead of the file's own.")] = (
        None
    )
    start_time: Annotated[
        str | None, option("TIME", "Of the first frame, such as 2026-05-04T13:20:07.25Z.")
    ] = None
    raw: Annotated[
        str | None,
        option("FORMAT", "Read bare frames, such as 1920x1080:bgr, :gray16 or :rggb12."),
    ] = None
    live: Annotated[
        bool,
        typer.Option("--live", help="The pipe comes from a camera: drop frames rather than fall behind."),
    ] = False
