"""The table of operators, and what a rule in it is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from edge.engine.native.graph import UnsupportedError
from edge.engine.native.program import Program
from edge.engine.native.values import Flat, Mapped, Pending, Value, constant, expect, is_constant
from edge.records import Array


@dataclass(frozen=True)
class Call:
    """One node, with its inputs already lowered."""

    program: Program
    operator: str
    inputs: list[Value | None]
    attributes: dict[str, Any]
    output_count: int

    def input(self, index: int) -> Value:
        value = self.optional(index)
        if value is None:
            raise ValueError(f"input {index} is missing")
        return value

    def optional(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def constant(self, index: int) -> Array | None:
        """Return an optional input that must be a constant. An empty one counts as left out."""
        value = self.optional(index)
        return None if value is None or 0 in value.shape else constant(value)


Rule = Callable[[Call], Value | tuple[Value, ...]]
RULES: dict[str, Rule] = {}


def lowers(*operators: str) -> Callable[[Rule], Rule]:
    """Register a rule. It raises UnsupportedError for what we lack, and ValueError for what is wrong."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators, rule))
        return rule

    return register


def lowers_elementwise(*operators: str) -> Callable[[Callable[[Call], Value]], Rule]:
    """Register a rule that sees a flattened tensor as the picture that it was."""

    def register(rule: Callable[[Call], Value]) -> Rule:
        def on_any_rank(call: Call) -> Value:
            flat = next((value for value in call.inputs if isinstance(value, Flat)), None)
            if flat is None:
                return rule(call)
            result = rule(replace(call, inputs=[_unflattened(value, flat) for value in call.inputs]))
            return Flat(result if isinstance(result, Pending) else expect(result, Mapped, "it is no tensor"))

        return lowers(*operators)(on_any_rank)

    return register


def _unflattened(value: Value | None, like: Flat) -> Value | None:
    if value is None or (is_constant(value) and value.shape in ((), (1,))):
        return value
    if is_constant(value) and value.shape in (like.shape[1:], (1, like.shape[1])):
        return constant(value).reshape(1, *like.picture.shape[1:])
    if not isinstance(value, Flat) or value.picture.shape != like.picture.shape:
        raise UnsupportedError("broadcasting over a flattened tensor is not supported")
    return value.picture
