"""Keeps some pictures out of training, such that none has a neighbour or a twin in it."""

from __future__ import annotations

import re
from collections import Counter
from itertools import pairwise

import cv2
import numpy as np

from edge.records import Array
from edge.sources.paths import natural_order
from edge.sources.pictures import as_grey8
from edge_export.sets.examples import TEST, TRAIN, VALIDATION, Example, LabelledSet

_HELD_OUT_SHARE = 0.2
_THUMBNAIL = 24
_TWINS, _NEIGHBOURS = 0.96, 0.6
"""Any two thumbnails that correlate this well show one scene; or this well, if numbered in a row."""


def split(data: LabelledSet) -> tuple[LabelledSet, LabelledSet]:
    """Return what to train on and what to score on: the set's own split, if it has one.

    Every picture is read, so that a damaged one is named before training starts.
    """
    examples = sorted(data, key=lambda example: (example.path.parent, natural_order(example.path)))
    thumbnails = {example.path: _thumbnail(example) for example in examples}
    given = data.part(TEST) or data.part(VALIDATION)
    train = data.part(TRAIN) or data.part(None)
    if given or not train:
        return train, given
    examples = [example for example in examples if example.split == train.examples[0].split]
    groups = _groups(examples, np.array([thumbnails[example.path] for example in examples]))
    held = _held_out(examples, groups)
    return (
        data.of(example for example, group in zip(examples, groups, strict=True) if group not in held),
        data.of(example for example, group in zip(examples, groups, strict=True) if group in held),
    )


def _thumbnail(example: Example) -> Array:
    small = cv2.resize(as_grey8(example.picture()), (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
    centred = (small - small.mean()).astype(np.float32)
    unit: Array = centred / max(float(np.linalg.norm(centred)), 1e-6)
    return unit


def _groups(examples: list[Example], thumbnails: Array) -> list[int]:
    groups = np.arange(len(examples))

    def join(members: Array) -> None:
        groups[np.isin(groups, groups[members])] = groups[members].min()

    plain = thumbnails.reshape(len(examples), -1)
    mirrored = [np.flip(thumbnails, axes).reshape(plain.shape) for axes in ((), 1, 2, (1, 2))]
    for index, thumbnail in enumerate(plain):
        likeness = np.max([view[: index + 1] @ thumbnail for view in mirrored], axis=0)
        join(np.append(np.flatnonzero(likeness > _TWINS), index))
    for index, pair in enumerate(pairwise(example.path for example in examples)):
        # Roboflow names each altered copy "<original>.rf.<hash>".
        originals = [str(path.with_suffix("")).partition(".rf.")[0] for path in pair]
        series = {re.sub(r"\d+", "", original) for original in originals}
        if len(set(originals)) == 1 or (len(series) == 1 and plain[index] @ plain[index + 1] > _NEIGHBOURS):
            join(np.array([index, index + 1]))
    return list(map(int, groups))


def _held_out(examples: list[Example], groups: list[int]) -> set[int]:
    """Whole groups from the end, while no class, nor the empty pictures, loses much over its share."""
    contents: dict[int, Counter[str]] = {}
    for example, group in zip(examples, groups, strict=True):
        contents.setdefault(group, Counter()).update(set(example.labels) or {""})
    total, taken, held = sum(contents.values(), Counter[str]()), Counter[str](), set()
    for group, counts in reversed(contents.items()):
        is_wanted = any(taken[label] < _HELD_OUT_SHARE * total[label] for label in counts)
        if is_wanted and all(2 * (taken[label] + count) <= total[label] for label, count in counts.items()):
            taken += counts
            held.add(group)
    return held
