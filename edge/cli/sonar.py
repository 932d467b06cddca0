"""The options of `edge sonar`."""

from pathlib import Path
from typing import Annotated

from edge.cli.options import Common, Inputs, MinScore, instrument_command, option


@instrument_command
def command(
    inputs: Inputs,
    common: Common,
    min_score: MinScore = None,
    frequency_khz: Annotated[
        float | None,
        option("KHZ", "Which of a recording's frequencies. By default the highest.", "--frequency"),
    ] = None,
    crs: Annotated[
        str | None, option("CRS", "The system of positions logged in metres, such as EPSG:32619.", "--crs")
    ] = None,
    forward_m: Annotated[
        float | None,
        option("M", "The sonar's place ahead of the fix, instead of the logged one.", "--forward"),
    ] = None,
    starboard_m: Annotated[
        float | None, option("M", "Its place to starboard of the fix, likewise.", "--starboard")
    ] = None,
    layback_m: Annotated[
        float | None, option("M", "How far a towed sonar trails the fix, likewise.", "--layback")
    ] = None,
    yaw_deg: Annotated[float, option("DEG", "Mounting angle: nose to starboard is positive.", "--yaw")] = 0,
    pitch_deg: Annotated[float, option("DEG", "Mounting angle: nose up is positive.", "--pitch")] = 0,
    declination_deg: Annotated[
        float, option("DEG", "Added to a magnetic heading: east is positive.", "--declination")
    ] = 0,
    clock_offset_s: Annotated[
        float, option("S", "Place each ping by the navigation logged this much later.", "--clock-offset")
    ] = 0,
    fix_error_m: Annotated[
        float | None,
        option("M", "The error of one fix, for the error estimate. By default 2.", "--fix-error"),
    ] = None,
) -> Path | None:
    """Find seabed contacts in XTF, JSF and picture files."""
    from edge.cli.run import run
    from edge.cli.sonar_job import SonarJob

    settings = {
        "min_score": min_score,
        "crs": crs,
        "forward_m": forward_m,
        "starboard_m": starboard_m,
        "layback_m": layback_m,
        "yaw_deg": yaw_deg,
        "pitch_deg": pitch_deg,
        "declination_deg": declination_deg,
        "clock_offset_s": clock_offset_s,
        "fix_error_m": fix_error_m,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    return run(lambda: SonarJob(frequency_khz, common.engine | given), inputs, common)
