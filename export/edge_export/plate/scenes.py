"""Whole photos of a plate on a range, before and after a shot."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.instruments.plate.scale import mapped
from edge.records import Array, Image
from edge.vision.boxes import intersections
from edge.vision.calibration import Camera
from edge_export.noise import Random, log_uniform
from edge_export.photos import blurred, compressed, noisy, random_view, through_camera
from edge_export.plate import surfaces
from edge_export.plate.clutter import draw_clutter
from edge_export.plate.crops import touching
from edge_export.plate.marks import HOLE, Behind, Drawn, draw_dent, draw_hole
from edge_export.plate.paint import Spot, cover, earth, ramp, rough, scale, tinted

SIZE_MM = (3500.0, 2000.0)
_MAP_STEP = 16
_CLUTTER_A_HOLE = 1.5


@dataclass
class Truth:
    """A row for each mark. Boxes are from the photo's corner."""

    boxes: Array
    classes: Array
    places_mm: Array
    areas_mm2: Array
    existing: Array


@dataclass
class Shot:
    after: Image
    before: Image
    truth: Truth
    corners: Array
    camera: Camera


def simulate(
    rng: Random,
    size: tuple[int, int] = (6240, 4160),
    holes: int = 250,
    texture: Image | None = None,
    largest_px: float = 200,
) -> Shot:
    """A fifth of the holes are old, and there is a dent for every ten. `texture` is a photo of a surface."""
    focal = size[0] * rng.uniform(0.8, 1.4)
    centre = np.array(size) / 2 * rng.uniform(0.98, 1.02, 2)
    matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    camera = Camera(matrix, np.array([rng.uniform(-0.14, -0.04), rng.uniform(0, 0.05), 0, 0, 0]), size)
    px_per_mm = 0.76 * size[0] / SIZE_MM[0]
    shape = (round(SIZE_MM[1] * px_per_mm), round(SIZE_MM[0] * px_per_mm))
    plate = _Plate(rng, _surface(rng, shape, texture), largest_px)
    draw_clutter(rng, plate.canvas, round(_CLUTTER_A_HOLE * holes * 2 / 3), plate.sun_angle)
    plate.strike(holes // 5)
    old = len(plate.marks)
    ground = _ground(rng, (size[1] // 4, size[0] // 4))
    before = _View(rng, camera, shape).photograph(rng, plate.canvas, ground)
    plate.splash(round(_CLUTTER_A_HOLE * holes / 3))
    plate.strike(holes - holes // 5)
    view = _View(rng, camera, shape)
    to_mm = np.divide(SIZE_MM, shape[::-1])
    truth = Truth(
        np.reshape([view.box(mark) for mark in plate.marks], (-1, 4)),
        np.array([mark.label for mark in plate.marks], int),
        np.reshape([_centre(mark) for mark in plate.marks], (-1, 2)) * to_mm,
        np.array([mark.opening.sum() for mark in plate.marks]) * to_mm.prod(),
        np.arange(len(plate.marks)) < old,
    )
    corners = view.project(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * shape[::-1])
    return Shot(view.photograph(rng, plate.canvas, ground), before, truth, corners, camera)


def close_up(
    rng: Random,
    size: tuple[int, int] = (768, 512),
    holes: int = 30,
    texture: Image | None = None,
    largest_px: float = 128,
) -> tuple[Image, list[Drawn]]:
    """A photo that is all plate."""
    plate = _Plate(rng, _surface(rng, size[::-1], texture), largest_px)
    draw_clutter(rng, plate.canvas, holes // 2, plate.sun_angle)
    plate.strike(holes)
    scale(plate.canvas, surfaces.daylight(rng, size[::-1], 500))
    return through_camera(rng, plate.canvas, blur_px=0.9, noise=4), plate.marks


def _surface(rng: Random, shape: tuple[int, int], texture: Image | None) -> Array:
    if texture is not None:
        canvas: Array = random_view(rng, texture, shape, rng.uniform(1, 1.6), 20).astype(np.float32)
        canvas *= rng.uniform(100, 160) / max(float(texture.mean()), 1)
    elif rng.random() < 0.25:
        return surfaces.wood(rng, shape)
    else:
        canvas = surfaces.steel(rng, shape)
    surfaces.rust(rng, canvas, rng.uniform(0, 0.35))
    return canvas


class _Plate:
    def __init__(self, rng: Random, canvas: Array, largest_px: float) -> None:
        self.rng, self.canvas, self.largest_px = rng, canvas, largest_px
        self.sun_angle = rng.uniform(0, math.tau)
        self.behind: Behind = "dark" if rng.random() < 0.7 or canvas[::16, ::16].mean() > 150 else "sky"
        self.marks: list[Drawn] = []
        self._boxes = np.zeros((0, 4))

    def strike(self, holes: int) -> None:
        """Add these holes, some of which touch, and their dents."""
        rng = self.rng
        for _ in range(holes // 10):
            self._add(draw_dent(self.canvas, self._free_spot(10, 45), self.sun_angle, 0.25))
        while holes > 0:
            spot = self._free_spot(
                *(
                    (6, min(40, self.largest_px))
                    if rng.random() < 0.92
                    else (self.largest_px / 5, self.largest_px)
                )
            )
            self._add(draw_hole(self.canvas, spot, self.sun_angle, self.behind))
            second = touching(rng, self.marks[-1], spot) if rng.random() < 0.04 and holes > 1 else None
            holes -= 1
            if second and self._is_free(second, self._boxes[:-1]):
                self._add(draw_hole(self.canvas, second, self.sun_angle, self.behind, may_chip=False))
                holes -= 1

    def splash(self, count: int) -> None:
        """More clutter, which leaves the marks that are there in sight."""
        windows = [np.s_[max(int(b[1]), 0) : int(b[3]), max(int(b[0]), 0) : int(b[2])] for b in self._boxes]
        kept = [self.canvas[window].copy() for window in windows]
        draw_clutter(self.rng, self.canvas, count, self.sun_angle)
        for window, pixels in zip(windows, kept, strict=True):
            self.canvas[window] = pixels

    def _add(self, mark: Drawn) -> None:
        self.marks.append(mark)
        self._boxes = np.vstack([self._boxes, mark.box])

    def _free_spot(self, smallest: float, largest: float) -> Spot:
        for _ in range(1000):
            if self._is_free(
                spot := Spot.random(self.rng, self.canvas.shape, smallest, largest), self._boxes
            ):
                return spot
        raise ValueError("the plate has no room for so many holes")

    def _is_free(self, spot: Spot, boxes: Array) -> bool:
        half = 0.75 * spot.size + 2
        box = np.array([[spot.x - half, spot.y - half, spot.x + half, spot.y + half]])
        is_inside = box.min() > 0 and (box[0, 2:] < self.canvas.shape[1::-1]).all()
        return bool(is_inside and not intersections(box, boxes).any())


def _centre(mark: Drawn) -> Sequence[float]:
    if mark.label != HOLE:
        return (mark.box[0] + mark.box[2]) / 2, (mark.box[1] + mark.box[3]) / 2
    moments = cv2.moments(mark.opening)
    top, left = (part.start + 0.5 for part in mark.window)
    return left + moments["m10"] / moments["m00"], top + moments["m01"] / moments["m00"]


def _ground(rng: Random, shape: tuple[int, int]) -> Image:
    """Sky over stony earth and scrub."""
    canvas = np.empty((*shape, 3), np.float32)
    canvas[:] = np.array([235, 205, 180], np.float32) * rng.uniform(0.8, 1.05)
    rows = np.arange(shape[0], dtype=np.float32)[:, None] / shape[0] + 0.02 * rough(rng, shape, 200, 3)
    land = ramp(rows, rng.uniform(0.1, 0.6), 0.002)
    cover(canvas, land, earth(rng, 110, 190), 1 + 0.15 * rough(rng, shape, 40, 1.3, 0.9))
    cover(canvas, land * ramp(rough(rng, shape, 30, 1.3, 0.9), 0.6, 0.3), earth(rng, 50, 110)[[0, 2, 1]])
    cover(canvas, land * ramp(rough(rng, shape, 5, 2), 1.9, 0.2), tinted(rng, 25))
    return canvas.clip(0, 255).astype(np.uint8)


class _View:
    """A camera's place in front of the plate, whose units are the pixels of its canvas."""

    def __init__(self, rng: Random, camera: Camera, shape: tuple[int, int]) -> None:
        self.camera, self.shape = camera, shape
        turn = cv2.Rodrigues(np.radians(rng.uniform(-1, 1, 3) * (8, 18, 3)))[0]
        shift = np.array(
            [*(rng.uniform(-0.03, 0.03, 2) * shape[0]), camera.matrix[0, 0] * rng.uniform(0.96, 1.04)]
        )
        self.to_rays = np.column_stack([turn[:, :2], shift - turn[:, :2] @ shape[::-1] / 2])

    def project(self, points: Array) -> Array:
        return self.camera.project(points @ self.to_rays[:, :2].T + self.to_rays[:, 2])

    def box(self, mark: Drawn) -> Array:
        x0, y0, x1, y1 = mark.box
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        ends = self.project(np.array([[x0, y], [x, y0], [x1, y], [x, y1]]))
        box: Array = ends[range(4), [0, 1, 0, 1]] + 0.5
        return box

    def photograph(self, rng: Random, canvas: Array, ground: Image) -> Image:
        assert self.camera.size
        (width, height), step = self.camera.size, _MAP_STEP
        grid = np.stack(np.meshgrid(np.arange(-1, width // step + 2), np.arange(-1, height // step + 2)), 2)
        places = mapped(self.camera.rays((grid + 0.5) * step - 0.5), np.linalg.inv(self.to_rays)) - 0.5
        dense = cv2.resize(places.reshape(grid.shape).astype(np.float32), None, fx=step, fy=step)
        x, y = cv2.split(dense[step : step + height, step : step + width])
        lit = canvas.copy()
        small = (self.shape[0] // 4, self.shape[1] // 4)
        scale(
            lit,
            cv2.resize(
                surfaces.daylight(rng, small, small[1] / 3) * rng.uniform(0.7, 1.15), self.shape[::-1]
            ),
        )
        plate = cv2.convertScaleAbs(cv2.transform(lit, np.diag(tinted(rng, 1, 0.04))))
        del lit
        photo = cv2.resize(ground, (width, height))
        # The plates on either side have the same holes, which must not be counted.
        apart = self.shape[1] * (1 + log_uniform(rng, 0.02, 0.1))
        for picture, shift in ((cv2.flip(plate, 0), -apart), (cv2.flip(plate, -1), apart), (plate, 0)):
            cv2.remap(picture, x - np.float32(shift), y, cv2.INTER_LINEAR, photo, cv2.BORDER_TRANSPARENT)
        return compressed(noisy(rng, blurred(photo, rng.uniform(0.3, 0.9)), rng.uniform(1.5, 4)), 90)
