"""A simulated survey line: pings as a vehicle logs them, and the truth about what it passed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.instruments.sonar.contacts import BOX_MARGIN_M
from edge.records import Array, Box, Ping
from edge_export.noise import Random, log_uniform, wander
from edge_export.sonar import objects
from edge_export.sonar.echoes import Device, insonify, receive, spread_beam
from edge_export.sonar.seabed import Ground, make_seabed

_START_S = 1_750_000_000.0
_EQUATOR_M = 6378137.0
_ECCENTRICITY_SQUARED = 0.00669438


@dataclass
class Target:
    kind: str
    side: int
    """0 is port."""
    size_m: float
    height_m: float
    lat: float
    lon: float
    box_m: Box
    """Slant range and distance along track of its echo, with a margin."""
    hidden: bool
    """Mostly in something else's shadow, or cut by the end of the line: neither a find nor a miss."""


@dataclass
class Survey:
    device: Device
    pings: list[Ping]
    altitudes_m: Array
    targets: list[Target]

    @property
    def length_m(self) -> float:
        return len(self.pings) * self.device.step_m


@dataclass
class _Track:
    """The transducer's path, at several pulses a ping so that small things are not stepped over."""

    pulses_a_ping: int
    pulse_m: float
    east: Array
    north: Array
    heading: Array
    pitch: Array
    altitude: Array
    origin: tuple[float, float]

    def at_pings(self, series: Array) -> Array:
        means: Array = series.reshape(-1, self.pulses_a_ping).mean(axis=1)
        return means

    def lat_lon(self, east: float, north: float) -> tuple[float, float]:
        lat, lon = self.origin
        flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(lat)) ** 2
        meridian = _EQUATOR_M * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
        parallel = _EQUATOR_M / math.sqrt(flattening) * math.cos(math.radians(lat))
        return lat + math.degrees(north / meridian), lon + math.degrees(east / parallel)


@dataclass
class _Placed:
    shape: objects.Shape
    pulse: int
    cell: int
    area: tuple[slice, slice]
    inside: Array


def simulate(
    rng: Random, device: Device, length_m: float, small: int, large: int, cell_m: float = 0.05
) -> Survey:
    """Fly one line past up to `small` and `large` objects a side. `cell_m` is the finest detail drawn."""
    track = _fly(rng, device, length_m, cell_m)
    altitudes = track.at_pings(track.altitude)
    depth_m = log_uniform(rng, 2, 150)
    sides, targets = [], []
    for side in range(2):
        ground = _ground(rng, track, device, side, cell_m)
        makers = [objects.LARGE[i] for i in rng.integers(len(objects.LARGE), size=large)]
        makers += [objects.SMALL[i] for i in rng.integers(len(objects.SMALL), size=small)]
        placed = [p for make in makers if (p := _place(rng, make(rng), ground, track, cell_m))]
        diffuse, slant, light = insonify(rng, ground, track.altitude, cell_m)
        steady = np.zeros_like(diffuse)
        targets += [_observe(p, side, ground, track, slant, light, steady, cell_m) for p in placed]
        size = (device.samples, len(altitudes))
        diffuse, steady = (
            cv2.resize(cv2.blur(spread_beam(power, device, track.pulse_m), (1, track.pulses_a_ping)), size)
            for power in (diffuse, steady)
        )
        sides.append(receive(rng, diffuse, steady, altitudes, device, depth_m))
    return Survey(device, _log(rng, track, device, sides, depth_m), altitudes, targets)


def _fly(rng: Random, device: Device, length_m: float, cell_m: float) -> _Track:
    pulses_a_ping = math.ceil(device.step_m / (1.6 * cell_m)) | 1  # odd, so that one pulse is central
    pulse_m = device.step_m / pulses_a_ping
    count = round(length_m / device.step_m) * pulses_a_ping
    # Turns are kept gentle enough that the swath's inner edge still moves forward.
    turning = wander(rng, count, log_uniform(rng, 2, 40) / pulse_m) * rng.uniform(0, 0.3) / device.range_m
    heading = rng.uniform(0, 2 * math.pi) + np.cumsum(turning) * pulse_m
    swell = wander(rng, count, rng.uniform(8, 30) * math.sqrt(device.altitude_m) / pulse_m)
    return _Track(
        pulses_a_ping,
        pulse_m,
        east=np.cumsum(np.sin(heading)) * pulse_m,
        north=np.cumsum(np.cos(heading)) * pulse_m,
        heading=heading,
        pitch=np.radians(rng.uniform(-4, 4) + wander(rng, count, 15 / pulse_m) * rng.uniform(0, 2)),
        altitude=device.altitude_m * np.exp(swell * log_uniform(rng, 0.02, 0.3)),
        origin=(rng.uniform(-65, 65), rng.uniform(-179, 179)),
    )


def _ground(rng: Random, track: _Track, device: Device, side: int, cell_m: float) -> Ground:
    across = (np.arange(round(device.range_m / cell_m), dtype=np.float32) + 0.5) * (
        cell_m if side else -cell_m
    )
    ahead = track.altitude * np.tan(track.pitch)
    sin, cos = np.sin(track.heading), np.cos(track.heading)
    east, north, sin, cos = (
        series.astype(np.float32)[:, None]
        for series in (track.east + ahead * sin, track.north + ahead * cos, sin, cos)
    )
    ground = make_seabed(
        rng, east + across * cos, north - across * sin, 1.6 * device.altitude_m / device.range_m
    )
    # Altitude is measured to the seabed below, so both sides meet there.
    ground.height -= ground.height[:, :1] * np.exp(-abs(across) / device.altitude_m)
    return ground


def _place(rng: Random, shape: objects.Shape, ground: Ground, track: _Track, cell_m: float) -> _Placed | None:
    pulses, cells = ground.height.shape
    reach_m = 0.72 * shape.size_m + 2 * cell_m
    tall, wide = math.ceil(2 * reach_m / track.pulse_m), math.ceil(reach_m / cell_m)
    for _ in range(6):
        pulse = int(rng.integers(pulses))
        altitude = track.altitude[pulse]
        nearest = max(0.7 * altitude, 0.4 * shape.size_m) / cell_m
        farthest = 0.95 * math.sqrt(max(cells**2 - (altitude / cell_m) ** 2, 0)) - wide
        if farthest <= nearest:
            continue
        cell = int(rng.uniform(nearest, farthest))
        area = np.s_[max(pulse - tall, 0) : pulse + tall + 1, max(cell - wide, 0) : cell + wide + 1]
        if not ground.rocky[area].any() or (shape.size_m > 6 and not ground.rocky[pulse, cell]):
            break
    else:
        return None
    angle = rng.uniform(0, 2 * math.pi)
    cos, sin = (f(angle) * (objects.GRID - 1) / shape.size_m for f in (math.cos, math.sin))
    east, north = ground.east[area] - ground.east[pulse, cell], ground.north[area] - ground.north[pulse, cell]
    u, v = east * cos + north * sin + objects.GRID // 2, north * cos - east * sin + objects.GRID // 2
    shape.height = np.minimum(shape.height, 0.6 * altitude).astype(np.float32)
    height = cv2.remap(shape.height, u, v, cv2.INTER_LINEAR)
    inside = height > 0.01
    if not inside.any():
        return None
    backscatter = np.broadcast_to(shape.backscatter, shape.height.shape).astype(np.float32)
    ground.height[area] += height
    ground.backscatter[area][inside] *= cv2.remap(backscatter, u, v, cv2.INTER_NEAREST)[inside]
    rows, columns = np.nonzero(inside)
    rows, columns = rows + area[0].start, columns + area[1].start
    clear_rows, clear_cells = round(1 / track.pulse_m), round(1 / cell_m)
    ground.rocky[
        max(rows.min() - clear_rows, 0) : rows.max() + clear_rows,
        max(columns.min() - clear_cells, 0) : columns.max() + 3 * clear_cells,
    ] = True
    return _Placed(shape, pulse, cell, area, inside)


def _observe(
    placed: _Placed,
    side: int,
    ground: Ground,
    track: _Track,
    slant: Array,
    light: Array,
    steady: Array,
    cell_m: float,
) -> Target:
    """Draw an object's glints into `steady`, and say where its echo lies."""
    shape, area, inside = placed.shape, placed.area, placed.inside
    rows = np.flatnonzero(inside.any(axis=1)) + area[0].start
    ranges = slant[area][inside]
    near, far = float(ranges.min()), float(ranges.max())
    lit = (light[area] * inside).sum() / inside.sum()
    shaded = (light[rows, max(area[1].start - 2, 0)] < 0.05).mean()
    hidden = lit < 0.5 or (shaded > 0.6 and shape.size_m < 6) or rows[0] == 0 or rows[-1] == len(slant) - 1
    for glint in shape.glints if lit >= 0.5 else []:
        along = (np.arange(len(slant))[area[0]] - placed.pulse) * track.pulse_m - glint.along_m
        behind = (np.arange(slant.shape[1]) + 0.5) * cell_m - near - glint.behind_m
        close = abs(behind) < 3 * glint.radius_m + cell_m
        radii = max(glint.radius_m, 0.7 * track.pulse_m), max(glint.radius_m, 0.7 * cell_m)
        spot = np.exp(-np.square(along / radii[0])[:, None] - np.square(behind[close] / radii[1]))
        steady[area[0], close] += spot * glint.strength * ground.backscatter[placed.pulse, area[1].start]
    box = (
        near - BOX_MARGIN_M,
        float(rows[0] * track.pulse_m) - BOX_MARGIN_M,
        far + BOX_MARGIN_M,
        float((rows[-1] + 1) * track.pulse_m) + BOX_MARGIN_M,
    )
    centre = (float(axis[area][inside].mean()) for axis in (ground.east, ground.north))
    return Target(
        shape.kind, side, shape.size_m, float(shape.height.max()), *track.lat_lon(*centre), box, bool(hidden)
    )


def _log(rng: Random, track: _Track, device: Device, sides: list[Array], depth_m: float) -> list[Ping]:
    """Record the echoes as a sonar would: clipped, quantised, and with navigation of its own rate."""
    top = log_uniform(rng, 4, 40) * float(np.mean([side.mean() for side in sides]))
    steps = 255 if top < 10 * sides[0].mean() and rng.random() < 0.5 else 32767
    port, starboard = (np.minimum(side * (steps / top) + 0.5, steps).astype(np.uint16) for side in sides)
    east, north, heading, pitch, altitude = map(
        track.at_pings, (track.east, track.north, track.heading, track.pitch, track.altitude)
    )
    speed = rng.uniform(1.0, 2.2)
    pings_a_fix = int(rng.choice([1, 1, 2, 5]))
    altimeter = rng.choice([1.0, 1.0, 0.0, rng.uniform(0.7, 0.95)])  # right, missing or wrong
    pings = []
    for i in range(len(port)):
        fix = i - i % pings_a_fix
        lat, lon = track.lat_lon(east[fix], north[fix])
        pings.append(
            Ping(
                port=port[i],
                starboard=starboard[i],
                slant_range_m=device.range_m,
                time_s=_START_S + i * device.step_m / speed,
                lat=lat,
                lon=lon,
                heading_deg=math.degrees(heading[i]) % 360,
                pitch_deg=math.degrees(pitch[i]),
                speed_m_s=speed,
                altitude_m=float(altitude[i] * altimeter) or None,
                depth_m=depth_m,
            )
        )
    return pings
