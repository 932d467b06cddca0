"""What one side of a side-scan sonar hears from the ground."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.records import Array
from edge_export.noise import Random, field, log_uniform, wander
from edge_export.sonar.seabed import Ground


@dataclass
class Device:
    """A sonar and the way it is flown."""

    range_m: float
    samples: int
    altitude_m: float
    step_m: float
    beam_deg: float
    looks: float
    """1 is fully developed speckle; recorders that average samples give more."""
    noise_db: float
    """Noise against the seabed's echo at full range."""

    @classmethod
    def random(cls, rng: Random, shortest_m: float = 15, longest_m: float = 100) -> Device:
        range_m = log_uniform(rng, shortest_m, longest_m)
        coarsest = max(0.07, longest_m / 1400)
        sample_m = log_uniform(rng, max(0.02, range_m / 2000), coarsest)
        return cls(
            range_m=range_m,
            samples=round(range_m / sample_m),
            altitude_m=range_m * log_uniform(rng, 0.08, 0.3),
            step_m=max(range_m / 750 * rng.uniform(1.0, 1.8), rng.uniform(0.05, 0.14)),
            beam_deg=min(rng.uniform(0.2, 0.6), 20 / range_m),
            looks=log_uniform(rng, 1, 5),
            noise_db=rng.uniform(-22, -6),
        )


def insonify(rng: Random, ground: Ground, altitude: Array, cell_m: float) -> tuple[Array, Array, Array]:
    """Return power by slant cell (1 for flat seabed), and each ground cell's slant range and light."""
    pulses, width = ground.height.shape
    across = (np.arange(width, dtype=np.float32) + 0.5) * np.float32(cell_m)
    above = altitude.astype(np.float32)[:, None]
    depth = np.maximum(above - ground.height, 0.1)
    slant = np.sqrt(across**2 + depth**2)
    # A cell catches the part of the fan that nothing nearer has caught: that is slope and shadow at once.
    horizon = np.maximum.accumulate(np.arctan(across / depth), axis=1)
    light = np.diff(horizon, axis=1, prepend=np.float32(0)) * ((across**2 + above**2) / (above * cell_m))
    facing = np.minimum(light, 5) ** np.float32(rng.uniform(0.0, 0.5))
    power = ground.backscatter * np.minimum(light, 60) * facing * np.maximum(across / slant, 0.1)

    place = np.minimum(slant / np.float32(cell_m) - 0.5, width)
    near = place.astype(np.intp)
    spill = (power * (place - near)).ravel()
    near = (near + np.arange(pulses)[:, None] * (width + 2)).ravel()
    size = pulses * (width + 2)
    summed = np.bincount(near, power.ravel() - spill, size) + np.bincount(near + 1, spill, size)
    return summed.reshape(pulses, -1)[:, :width].astype(np.float32), slant, light


def spread_beam(power: Array, device: Device, pulse_m: float) -> Array:
    """Blur along track by the beam, which widens with range."""
    bands = np.array_split(power, 8, axis=1)
    widths_m = np.hypot(0.08, math.radians(device.beam_deg) * device.range_m * (np.arange(8) + 0.5) / 8)
    return np.hstack(
        [
            cv2.GaussianBlur(b, (1, 0), 0.01, None, w / 2.35 / pulse_m)
            for b, w in zip(bands, widths_m, strict=True)
        ]
    )


def receive(
    rng: Random, diffuse: Array, steady: Array, altitude: Array, device: Device, depth_m: float
) -> Array:
    """Turn [ping][sample] power into logged amplitudes, with the faults of real recordings."""
    pings, samples = diffuse.shape
    slant = ((np.arange(samples) + 0.5) * (device.range_m / samples)).astype(np.float32)
    reach = slant / np.float32(device.range_m)
    roll = wander(rng, pings, rng.uniform(5, 40)) * log_uniform(rng, 0.002, 0.03)
    angle = np.arccos(np.minimum(altitude.astype(np.float32)[:, None] / slant, 1))
    angle += roll.astype(np.float32)[:, None]
    lobes = rng.uniform(0, 0.5) * np.sin(angle * rng.uniform(6, 25) + rng.uniform(0, 6))
    pattern = np.exp(lobes + rng.uniform(-1.8, 1.5) * np.square(1 - angle / 1.5))

    floor = 10 ** (rng.uniform(-30, -15) / 10) + 10 ** (device.noise_db / 10) * reach**3
    if rng.random() < 0.5:  # multipath fills the shadows
        floor = floor + np.roll(diffuse, round(samples * rng.uniform(0.03, 0.2)), axis=1) * (
            log_uniform(rng, 0.01, 0.1) * (slant > 1.5 * device.altitude_m)
        )
    power = (diffuse * pattern + floor).astype(np.float32)
    _add_water_column(rng, power, slant, depth_m)
    speckle = rng.standard_gamma(device.looks, power.shape, np.float32) / np.float32(device.looks)
    if rng.random() < 0.5:  # a pulse longer than a sample
        speckle = cv2.GaussianBlur(speckle, (0, 1), rng.uniform(0.4, 0.9))
    amplitude: Array = np.sqrt(power * speckle + steady * pattern * (0.9 + 0.1 * speckle))

    if rng.random() < 0.4:  # ringing after the transmit pulse
        for _ in range(rng.integers(1, 5)):
            place, width = rng.uniform(0.02, 0.45) * device.altitude_m, rng.uniform(0.03, 0.12)
            amplitude += rng.uniform(0.2, 2) * np.exp(-np.minimum(np.square((slant - place) / width), 30))
    amplitude[:, slant < rng.uniform(0.05, 0.3)] = 5
    amplitude *= np.exp(rng.uniform(-2.5, 0.7) * reach + 0.2 * wander(rng, samples, samples / 4)).astype(
        np.float32
    )
    _add_dropouts(rng, amplitude)
    return amplitude


def _add_water_column(rng: Random, power: Array, slant: Array, depth_m: float) -> None:
    pings, samples = power.shape
    if depth_m < slant[-1]:  # the surface's echo
        surface = (depth_m + wander(rng, pings, rng.uniform(3, 60)) * rng.uniform(0.02, 0.3)).astype(
            np.float32
        )
        beyond = (slant - surface[:, None]) / rng.uniform(0.1, 0.8)
        power += (beyond > 0) * np.exp(-np.clip(beyond, 0, 30)) * log_uniform(rng, 0.05, 2)
    if rng.random() < 0.25:  # fish, bubbles and other sonars: bright, with no shadow behind
        shoal = field(rng, power.shape, rng.uniform(40, 200)) > rng.uniform(0.5, 2)
        specks = field(rng, power.shape, rng.uniform(2, 4), rng.uniform(1, 3)) > rng.uniform(2.2, 3.2)
        power += (shoal & specks) * log_uniform(rng, 1, 10)
    if rng.random() < 0.15:  # interference, in single pings
        for ping in rng.integers(0, pings, pings // 15):
            start = rng.integers(samples)
            power[ping, start : start + rng.integers(3, 60)] += log_uniform(rng, 2, 30)


def _add_dropouts(rng: Random, amplitude: Array) -> None:
    pings, samples = amplitude.shape
    amplitude *= np.exp(rng.normal(0, log_uniform(rng, 0.01, 0.15), (pings, 1))).astype(np.float32)
    if rng.random() < 0.4:
        stripes = np.flatnonzero(rng.random(pings) < 0.015)
        amplitude[stripes] *= rng.choice([0, 0.3, 0.6, 2.5], (len(stripes), 1)).astype(np.float32)
    if rng.random() < 0.3:
        for ping in rng.integers(0, pings, pings // 2):
            start = rng.integers(samples)
            amplitude[ping, start : start + rng.integers(1, 12)] = 0
