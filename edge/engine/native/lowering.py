"""Turns a graph into a program for one size of input."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from edge.engine.native.graph import Graph, Input, Node, UnsupportedError
from edge.engine.native.operators import RULES, Call
from edge.engine.native.program import Program, ShapeError
from edge.engine.native.rewrites import merge_heads, read_pictures_in_place, write_outputs_early
from edge.engine.native.values import LEVELS, Feed, Mapped, Shape, Value
from edge.errors import ModelError


def check_support(graph: Graph) -> None:
    """Refuse a graph for the reasons that do not depend on a size."""
    missing = sorted({node.operator for node in graph.nodes} - RULES.keys())
    if missing:
        raise UnsupportedError(f"the native engine has no operator {', '.join(missing)}")
    for declared in graph.inputs:
        if len(declared.shape) != 4 or declared.dtype.name not in ("float32", "uint8", "int8"):
            raise UnsupportedError(f"input {declared.name!r} is not a 4-D float32, uint8 or int8 tensor")


def fold_constants(graph: Graph) -> tuple[Graph, dict[str, Value]]:
    """Work out once what depends on no input, so that each size of input does not have to."""
    values: dict[str, Value] = dict(graph.constants)
    program, nodes = Program(), []
    with np.errstate(all="ignore"):
        for node in graph.nodes:
            if all(name in values for name in node.inputs if name):
                values.update(_lower_node(program, node, values))
            else:
                nodes.append(node)
    return replace(graph, nodes=nodes), values


def lower(graph: Graph, shapes: Sequence[Shape], folded: Mapping[str, Value] | None = None) -> Program:
    """Raise ShapeError if other shapes might do, and ModelError if none would."""
    program = Program()
    values: dict[str, Value] = dict(folded or graph.constants)
    for index, declared in enumerate(graph.inputs):
        values[declared.name] = _feed(index, declared, shapes[index])
    with np.errstate(all="ignore"):  # Overflow saturates, or is refused when the plan is built.
        for node in graph.nodes:
            values.update(_lower_node(program, node, values))
        for name in graph.outputs:
            with _blaming(f"output {name!r}"):
                program.add_output(_look_up(values, name))
    read_pictures_in_place(program)
    merge_heads(program)
    write_outputs_early(program)
    return program


def _feed(index: int, declared: Input, shape: Shape) -> Value:
    feed = Feed(index, shape)
    if declared.dtype == np.float32:
        return feed
    # The plan sees the caller's bytes as they are, so the table starts as their meaning.
    return Mapped(feed, shape, LEVELS.view(declared.dtype))


def _lower_node(program: Program, node: Node, values: dict[str, Value]) -> Iterator[tuple[str, Value]]:
    with _blaming(f"{node.operator} {node.name!r}"):
        inputs = [_look_up(values, name) if name else None for name in node.inputs]
        result = RULES[node.operator](
            Call(program, node.operator, inputs, node.attributes, len(node.outputs))
        )
        results = result if isinstance(result, tuple) else (result,)
        if any(node.outputs[len(results) :]):
            raise UnsupportedError("only its first output is supported")
    return zip(node.outputs, results, strict=False)


def _look_up(values: dict[str, Value], name: str) -> Value:
    if name not in values:
        raise UnsupportedError(f"{name!r} is not computed before it is used")
    return values[name]


@contextmanager
def _blaming(culprit: str) -> Iterator[None]:
    try:
        yield
    except (UnsupportedError, ShapeError) as error:
        raise type(error)(f"{culprit}: {error}") from error
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        # Rules take attributes at their word; this is how a wrong or missing one shows.
        raise ModelError(f"{culprit} is malformed: {error}") from error
