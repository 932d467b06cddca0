"""Finds where a half-trained network is wrong. Such places are too rare to be learned at their own rate."""

from __future__ import annotations

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from edge.records import Array
from edge.vision.boxes import STRIDES, decode_yolo, intersections, ious, suppress
from edge_export.sonar.scenes import Scene

_FALSE_SCORE, _FOUND_SCORE, _FOUND_IOU = 0.2, 0.8, 0.6


@dataclass
class Critic:
    model: nn.Module
    anchors: Array

    def __post_init__(self) -> None:
        self.model = copy.deepcopy(self.model).eval()

    @torch.no_grad()
    def __call__(self, scene: Scene) -> Array:
        """Return the boxes of its false finds and of the objects that it does not find well."""
        levels = np.pad(scene.levels, [(0, -side % STRIDES[-1]) for side in scene.levels.shape])
        outputs = [output.numpy() for output in self.model(torch.from_numpy(levels)[None, :, :, None])]
        found = suppress(decode_yolo(outputs, self.anchors, _FALSE_SCORE), 0.3)
        overlap = ious(found.boxes, scene.boxes)
        is_excused = intersections(found.boxes, scene.unsure).any(axis=1)
        is_false = (overlap.max(axis=1, initial=0) < 0.3) & ~is_excused
        is_missed = overlap[found.scores > _FOUND_SCORE].max(axis=0, initial=0) < _FOUND_IOU
        return np.vstack([found.boxes[is_false], scene.boxes[is_missed]])
