"""Writes the demo's recording and its truth: `python -m edge_export.sonar.sample edge/samples/sonar.xtf`."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import typer

from edge.instruments.truth import Truth
from edge_export.sonar.echoes import Device
from edge_export.sonar.survey import Survey, Target, simulate
from edge_export.sonar.xtf_writer import write_xtf


def sample_survey() -> Survey:
    device = Device(range_m=30, samples=500, altitude_m=5, step_m=0.12, beam_deg=0.4, looks=2, noise_db=-15)
    return simulate(np.random.default_rng(5), device, length_m=54, small=4, large=1)


def write_sample(path: Path) -> None:
    survey = sample_survey()
    pings = survey.pings
    gain = 45 / np.mean([ping.port for ping in pings])  # 8 bits keep the file small
    for ping in pings:
        ping.port, ping.starboard = ping.port * gain, ping.starboard * gain
    write_xtf(path, pings, np.uint8)
    points = [_pixel(survey.device, target) for target in survey.targets if not target.hidden]
    # Two objects lie among boulders, and a wreck may be reported in parts.
    Truth([*points], tolerance_px=25, leeway=0.5).write_beside(path)


def _pixel(device: Device, target: Target) -> tuple[int, int]:
    near_m, first_m, far_m, last_m = target.box_m
    from_nadir = (near_m + far_m) / 2 / device.range_m * device.samples
    x = device.samples + (from_nadir if target.side else -from_nadir)
    return round(x), round((first_m + last_m) / 2 / device.step_m)


if __name__ == "__main__":
    typer.run(write_sample)
