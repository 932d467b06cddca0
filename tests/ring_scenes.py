"""A panel of ring targets, as calibrated cameras see it."""

import cv2
import numpy as np

from edge.instruments.rings.families import named
from edge.vision.calibration import Camera, StereoRig
from edge_export.rings.targets import Target, photograph

FAMILY = named("schneider12")
SIZE = (640, 480)
LEFT = Camera(np.array([[700.0, 0, 325], [0, 702, 236], [0, 0, 1]]), np.array([-0.2, 0.08, 1e-3, 0, 0]), SIZE)
RIGHT = Camera(np.array([[690.0, 0, 316], [0, 690, 244], [0, 0, 1]]), np.array([-0.15, 0, 0, -1e-3, 0]), SIZE)
RIG = StereoRig(LEFT, RIGHT, cv2.Rodrigues(np.array([0, 0.3, 0]))[0], np.array([-150.0, 2, 25]), "mm")
PANEL = {1 + 5 * row + column: (50.0 * column, 50.0 * row, 0.0) for row in range(4) for column in range(5)}
DOT_RADIUS = 5.0


def in_left_frame(points, turn):
    return (np.array(points) - (100, 75, 0)) @ cv2.Rodrigues(np.array(turn, float))[0].T + (0, 0, 480)


def stereo_pair(turn, panel=None, seed=0):
    """`panel` lists id and place. Each target gets the homography that the lens makes of its plane."""
    rng = np.random.default_rng(seed)
    corners = np.array([[-2.0, -2], [2, -2], [2, 2], [-2, 2], [0, 0], [0, 0], [0, 0]])
    pictures = []
    for camera, rotation, shift in ((LEFT, np.eye(3), 0), (RIGHT, RIG.rotation, RIG.translation)):
        targets = []
        for number, place in panel or PANEL.items():
            points = in_left_frame(place + DOT_RADIUS * np.pad(corners, ((0, 0), (0, 1))), turn)
            homography = cv2.findHomography(corners, camera.project(points @ rotation.T + shift))[0]
            targets.append(Target(FAMILY.layout, FAMILY.codes()[number], homography))
        pictures.append(photograph(rng, targets, SIZE, noise=1, fineness=2))
    return pictures
