"""Arithmetic on single boxes, which is too little work to hand to NumPy."""

from __future__ import annotations

from edge.records import Box

Point = tuple[float, float]


def size_of(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1]) + 1


def grown(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def shifted(box: Box, by: Point, sign: int = 1) -> Box:
    right, down = by[0] * sign, by[1] * sign
    return box[0] + right, box[1] + down, box[2] + right, box[3] + down


def union(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def meet(a: Box, b: Box) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]


def holds(outer: Box, inner: Box) -> bool:
    return union(outer, inner) == outer
