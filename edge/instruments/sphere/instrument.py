"""Finds a laser tracker's retroreflectors, and other polished spheres."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from edge import _sphere
from edge.engine.model_folder import ModelFolder
from edge.errors import InputError, SettingError
from edge.instruments.camera import CameraInstrument, Follower
from edge.instruments.sphere.bearing import Cone, outline_shape
from edge.instruments.sphere.detector import Detector, DetectorSettings, Sighting
from edge.instruments.sphere.tracking import Tracker
from edge.records import Finding, Frame, Image, Record
from edge.sources.pictures import as_bgr8
from edge.vision.boxes import check_min_score
from edge.vision.calibration import Camera
from edge.vision.units import length_mm

_ROUND = np.eye(2)
_SMALL_RADIUS_PX = 8
_CORNER_STRETCH = 0.1
"""The most that an unknown lens is taken to stretch a sphere in a corner, where it looks 35 degrees aside."""


class SphereFinding(Finding, kw_only=True):
    """`x` and `y` are the middle of the outline. Angles need a calibration, and the range a diameter too."""

    radius_px: float
    rim_seen: float
    """How much of the outline showed as an edge, from 0 to 1. Where it is low, doubt the circle."""
    azimuth_deg: float | None = None
    """To the right of the optical axis."""
    elevation_deg: float | None = None
    """Above the plane of the optical axis and the picture's rows."""
    off_axis_deg: float | None = None
    range_m: float | None = None
    """From the lens to the sphere's centre."""
    track_id: int | None = None


class Sphere(CameraInstrument[Record[SphereFinding]]):
    """`camera` is a calibration file, and `diameter` the spheres' own with its unit, such as "38.1mm"."""

    name = "sphere"

    def __init__(
        self,
        model: str | Path | None = None,
        backend: str | None = None,
        threads: int = 1,
        *,
        min_score: float | None = None,
        camera: str | Path | Camera | None = None,
        diameter: str | None = None,
    ) -> None:
        check_min_score(min_score, 0.01)
        if diameter is not None and camera is None:
            raise SettingError("a diameter gives the range only with the camera's calibration")
        self._diameter_mm = None if diameter is None else length_mm(diameter)
        self._camera = camera if camera is None or isinstance(camera, Camera) else Camera.read(camera)
        folder = ModelFolder.open(self.name, model)
        settings = folder.settings(DetectorSettings)
        self._labels = settings.labels
        self._detector = Detector(folder.network(backend, threads), settings, min_score or settings.min_score)
        super().__init__(folder.identity)

    def _measure(self, frame: Frame, record: Record[SphereFinding]) -> None:
        image, camera = as_bgr8(frame.image), self._camera_of(frame, record)
        record.findings = [self._finding(image, camera, seen) for seen in self._detector.search(image)]

    def _follower(self) -> Follower[Record[SphereFinding]]:
        return _Following(self)

    def _camera_of(self, frame: Frame, record: Record[SphereFinding]) -> Camera | None:
        if self._camera is None:
            return None
        try:
            return self._camera.as_shown(frame.orientation, frame.image.shape[1], frame.image.shape[0])
        except InputError as error:
            raise InputError(f"{record.source}: {error}" if record.source else str(error)) from error

    def _finding(
        self, image: Image, camera: Camera | None, seen: Sighting, track_id: int | None = None
    ) -> SphereFinding:
        if camera:
            shape, stretch = outline_shape(camera, seen.x, seen.y), 0.0
        else:
            height, width = image.shape[:2]
            aside = math.hypot(2 * seen.x - width, 2 * seen.y - height) / math.hypot(width, height)
            shape, stretch = _ROUND, _CORNER_STRETCH * min(aside, 1) ** 2
        x, y, radius, rim_seen = _sphere.fit_outline(
            image, seen.x, seen.y, seen.radius, shape.ravel().tolist(), stretch
        )
        if seen.radius < _SMALL_RADIUS_PX:  # So few edge pixels are no surer than the network.
            x, y, radius = (x + seen.x) / 2, (y + seen.y) / 2, (radius + seen.radius) / 2
        across, down = (radius * math.hypot(*row) for row in shape.tolist())
        finding = SphereFinding(
            x=round(x, 3),
            y=round(y, 3),
            box=(round(x - across, 2), round(y - down, 2), round(x + across, 2), round(y + down, 2)),
            score=round(seen.score, 3),
            label=self._labels[int(seen.chances.argmax())],
            radius_px=round(radius, 3),
            rim_seen=round(rim_seen, 2),
            track_id=track_id,
        )
        if camera:
            cone = Cone.around(camera, x, y, shape * radius)
            finding.azimuth_deg = round(cone.azimuth_deg, 4)
            finding.elevation_deg = round(cone.elevation_deg, 4)
            finding.off_axis_deg = round(cone.off_axis_deg, 4)
            finding.range_m = self._diameter_mm and round(cone.range_m(self._diameter_mm), 4)
        return finding


class _Following:
    def __init__(self, sphere: Sphere) -> None:
        self._sphere, self._tracker = sphere, Tracker(sphere._detector)

    def push(self, frame: Frame, record: Record[SphereFinding]) -> list[Record[SphereFinding]]:
        image, camera = as_bgr8(frame.image), self._sphere._camera_of(frame, record)
        followed = self._tracker.follow(image, frame.dropped)
        record.findings = [self._sphere._finding(image, camera, seen, number) for number, seen in followed]
        return [record]

    def finish(self) -> list[Record[SphereFinding]]:
        return []
