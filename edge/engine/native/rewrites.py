"""Rewrites of a whole program that give the same bytes sooner."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from edge.engine.native.program import BLOCK, Program, Step
from edge.engine.native.values import LEVELS

BY_CHANNEL = ("weights", "bias", "scale", "zero_point")
WORTH_COPYING = 4  # Channels. Copying more out of a merged layer would cost what merging saves.


def read_pictures_in_place(program: Program) -> None:
    """A first layer copies the rows under its window anyway, so it can take them from the caller."""
    readers = _readers(program)
    for step in [step for step in program.steps if step.kind == "look_up"]:
        storages = [program.tensors[tensor][3] for tensor in (*step.inputs, step.output)]
        is_copy = storages == ["bytes", "tight"] and np.array_equal(
            step.parameters["table"].ravel(), range(256)
        )
        if is_copy and all(
            each.kind == "dense" and each.parameters["stride"][0] > 1 for each in readers[step.output]
        ):
            program.steps = [each for each in program.steps if each is not step]
            for reader in readers[step.output]:
                reader.inputs[0] = step.inputs[0]


def merge_heads(program: Program) -> None:
    """Run narrow layers that read the same tensor as one, so that they share a block of channels."""
    readers = _readers(program)

    def is_read_in_place(tensor: int) -> bool:
        return all(reader.kind in ("look_up", "gather") for reader in readers[tensor])

    families: dict[tuple[object, ...], list[Step]] = defaultdict(list)
    for step in program.steps:
        height, width, channels, storage = program.tensors[step.output]
        is_narrow = channels <= (BLOCK if is_read_in_place(step.output) else WORTH_COPYING)
        if step.kind == "dense" and storage == "blocked" and is_narrow:
            shared = (array.tobytes() for name, array in step.parameters.items() if name not in BY_CHANNEL)
            families[(*step.inputs, height, width, *shared)].append(step)

    replacements: dict[int, list[Step]] = {}
    for heads in (family for family in families.values() if len(family) > 1):
        merged, first = _merged(program, heads), 0
        replacements |= {head.output: [] for head in heads} | {heads[0].output: [merged]}
        for head in heads:
            if is_read_in_place(head.output):
                for reader in readers[head.output]:
                    _redirect(reader, merged.output, first)
            else:
                parameters = {"table": LEVELS.astype(np.int32), "first_channel": np.array([first], np.int32)}
                replacements[heads[0].output].append(
                    Step("look_up", [merged.output], head.output, parameters)
                )
            first += len(head.parameters["bias"])
    program.steps = [new for step in program.steps for new in replacements.get(step.output, [step])]


def write_outputs_early(program: Program) -> None:
    """Put each output right after the step that makes it, while its row is still in the cache."""
    places = {step.output: place for place, step in enumerate(program.steps)}

    def place(step: Step) -> float:
        is_output = program.tensors[step.output][3] in ("bytes", "floats")
        return places[step.inputs[0]] + 0.5 if is_output else places[step.output]

    program.steps.sort(key=place)


def _readers(program: Program) -> dict[int, list[Step]]:
    readers: dict[int, list[Step]] = defaultdict(list)
    for step in program.steps:
        for tensor in step.inputs:
            readers[tensor].append(step)
    return readers


def _merged(program: Program, heads: list[Step]) -> Step:
    joined = {name: np.concatenate([head.parameters[name] for head in heads]) for name in BY_CHANNEL}
    height, width, _, storage = program.tensors[heads[0].output]
    program.tensors.append((height, width, len(joined["bias"]), storage))
    return Step("dense", heads[0].inputs, len(program.tensors) - 1, heads[0].parameters | joined)


def _redirect(reader: Step, tensor: int, first_channel: int) -> None:
    reader.inputs[0] = tensor
    name, move = (
        ("channels", [first_channel, 0, 0]) if reader.kind == "gather" else ("first_channel", first_channel)
    )
    reader.parameters[name] = reader.parameters[name] + np.array(move, np.int32)
