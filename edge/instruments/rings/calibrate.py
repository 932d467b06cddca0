"""Calibrates a camera or a rig, through OpenCV, from views of targets whose coordinates are known."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.errors import InputError
from edge.instruments.rings.panel import Panel
from edge.instruments.rings.stereo import Sighting
from edge.records import Array
from edge.vision.calibration import Camera, StereoRig

LEAST_POINTS = 8
_LEAST_VIEWS = 3
_WORST_RMS_PX = 1.5
_WORST_FOCAL_ERROR = 0.01
_LEAST_TURN_DEG = 8
_FOCAL_STARTS = np.array([0.8, 4])
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-10)


class View(NamedTuple):
    name: str
    size: tuple[int, int]
    ids: Array
    points: Array
    centres: Array
    """On the sensor."""

    @classmethod
    def of(cls, sighting: Sighting, panel: Panel) -> View:
        ids = [target.id or 0 for target in sighting.targets]
        counts = Counter(ids)
        known = [index for index, number in enumerate(ids) if number in panel.points and counts[number] == 1]
        points = np.reshape([panel.points[ids[index]] for index in known], (-1, 3))
        # OpenCV takes single precision, in which a far origin would cost accuracy.
        points = (points - next(iter(panel.points.values()))).astype(np.float32)
        centres = sighting.centres[known].astype(np.float32)
        return cls(str(sighting.record.source), sighting.size, np.array(ids, int)[known], points, centres)

    def only(self, chosen: Array) -> View:
        return self._replace(ids=self.ids[chosen], points=self.points[chosen], centres=self.centres[chosen])

    @property
    def is_usable(self) -> bool:
        """Points along one line give no pose."""
        if len(self.points) < LEAST_POINTS:
            return False
        extents = np.linalg.svd(self.points - self.points.mean(axis=0), compute_uv=False)
        return bool(extents[1] > 0.05 * extents[0])


class Calibrated(NamedTuple):
    result: Camera | StereoRig
    rms_px: float
    report: list[str]


class _Solution(NamedTuple):
    camera: Camera
    rms_px: float
    focal_error: float
    turns: Sequence[Array]
    errors: list[Array]


def calibrate_camera(views: Sequence[View]) -> Calibrated:
    solution, _, report = _calibrate(views, "camera")
    return Calibrated(solution.camera, solution.rms_px, report)


def calibrate_rig(pairs: Sequence[tuple[View, View]], units: str | None) -> Calibrated:
    left, left_views, report = _calibrate([pair[0] for pair in pairs], "left")
    right, right_views, right_report = _calibrate([pair[1] for pair in pairs], "right")
    shared = [
        (one.only(np.isin(one.ids, other.ids)), other.only(np.isin(other.ids, one.ids)))
        for one, other in zip(left_views, right_views, strict=True)
    ]
    shared = [pair for pair in shared if pair[0].is_usable]
    if not shared:
        raise InputError(f"in no pair do both pictures show the same {LEAST_POINTS} targets")
    rms_px, *_, rotation, translation, _, _ = cv2.stereoCalibrate(
        [one.points for one, _ in shared],
        [one.centres for one, _ in shared],
        [other.centres for _, other in shared],
        left.camera.matrix,
        left.camera.distortion,
        right.camera.matrix,
        right.camera.distortion,
        shared[0][0].size,
        flags=cv2.CALIB_FIX_INTRINSIC,
        criteria=_UNTIL_CONVERGED,
    )
    if not rms_px < 4 * max(left.rms_px, right.rms_px) + 0.1:
        raise InputError(
            f"each camera fits alone, but the rig only to {rms_px:.2f} px: the pictures of a pair must be of "
            "one moment, in the order LEFT RIGHT, and the cameras must not move against each other"
        )
    baseline = np.linalg.norm(translation)
    if not baseline > 1e-4 * np.ptp(shared[0][0].points):
        raise InputError("the left and right pictures are from one place, so the rig has no baseline")
    report += [*right_report, f"rig: {len(shared)} pairs, baseline {baseline:.6g} {units or ''}".rstrip()]
    return Calibrated(
        StereoRig(left.camera, right.camera, rotation, translation.ravel(), units), rms_px, report
    )


def _calibrate(views: Sequence[View], name: str) -> tuple[_Solution, list[View], list[str]]:
    """Also returns the views without their outliers."""
    for view in views:
        if view.size != views[0].size:
            sizes = (f"{v.name} is {v.size[0]}x{v.size[1]}" for v in (view, views[0]))
            raise InputError(", but ".join(sizes))
    kept = list(views)
    for last_round in (False, False, True):
        used = [index for index, view in enumerate(kept) if view.is_usable]
        solution = _solve([kept[index] for index in used], name)
        limit = max(6 * np.median(np.concatenate(solution.errors)), 0.1)
        if last_round or all(errors.max() <= limit for errors in solution.errors):
            break
        for index, errors in zip(used, solution.errors, strict=True):
            kept[index] = kept[index].only(errors <= max(limit, errors.max() / 3))
    if not solution.rms_px < _WORST_RMS_PX:
        raise InputError(
            f"{name}: the photos fit only to {solution.rms_px:.1f} px: the coordinates are of another panel, "
            "or it bent, or the lens changed"
        )
    if not solution.focal_error < _WORST_FOCAL_ERROR or _is_flat_and_unturned(kept, solution.turns):
        raise InputError(
            f"{name}: the photos do not fix the focal length; tilt the panel by 30 degrees each way"
        )
    points = sum(map(len, solution.errors))
    outliers = sum(len(views[index].ids) for index in used) - points
    (focal, _, x), (_, _, y), _ = solution.camera.matrix
    report = (
        f"{name}: {len(used)} of {len(views)} photos, {points} points ({outliers} outliers left out), "
        f"{solution.rms_px:.3f} px RMS; focal length {focal:.1f} +- {focal * solution.focal_error:.1f} px, "
        f"principal point {x:.1f}, {y:.1f}"
    )
    return solution, kept, [report]


def _solve(views: Sequence[View], name: str) -> _Solution:
    if len(views) < _LEAST_VIEWS:
        raise InputError(
            f"{name}: {_LEAST_VIEWS} photos must each show {LEAST_POINTS} of the panel's targets, "
            f"but {len(views)} do; is the family right?"
        )
    size, points, centres = views[0].size, [view.points for view in views], [view.centres for view in views]
    # OpenCV can start by itself only on a panel at z = 0, and the wrong start may end in a false minimum.
    guesses = (
        np.array([[f, 0, size[0] / 2], [0, f, size[1] / 2], [0, 0, 1]]) for f in max(size) * _FOCAL_STARTS
    )
    try:
        fits = [
            cv2.calibrateCameraExtended(
                points,
                centres,
                size,
                guess,
                np.zeros(5),
                flags=cv2.CALIB_USE_INTRINSIC_GUESS,
                criteria=_UNTIL_CONVERGED,
            )
            for guess in guesses
        ]
    except cv2.error as error:
        raise InputError(f"{name}: no calibration fits these photos ({error.err.strip()})") from error
    rms_px, matrix, distortion, turns, shifts, deviations, *_ = min(fits, key=lambda fit: fit[0])
    errors = [
        np.linalg.norm(
            cv2.projectPoints(v.points, turn, shift, matrix, distortion)[0].reshape(-1, 2) - v.centres, axis=1
        )
        for v, turn, shift in zip(views, turns, shifts, strict=True)
    ]
    camera = Camera(matrix, distortion.ravel(), size)
    return _Solution(camera, rms_px, float(abs(deviations.flat[0] / matrix[0, 0])), turns, errors)


def _is_flat_and_unturned(views: Sequence[View], turns: Sequence[Array]) -> bool:
    """Parallel views of a plane fit any focal length, and OpenCV's own deviation does not always show it."""
    every = np.vstack([view.points for view in views])
    _, extents, axes = np.linalg.svd(every - every.mean(axis=0), full_matrices=False)
    normals = np.array([cv2.Rodrigues(turn)[0] @ axes[2] for turn in turns])
    return bool(
        extents[2] < 0.02 * extents[0] and (normals @ normals.T).min() > np.cos(np.radians(_LEAST_TURN_DEG))
    )
