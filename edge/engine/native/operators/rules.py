"""The table of operators, and what a rule in it is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from edge.engine.native.program import Program
from edge.engine.native.values import Value, constant
from edge.records import Array


@dataclass(frozen=True)
class Call:
    """One node, with its inputs already lowered."""

    program: Program
    operator: str
    inputs: list[Value | None]
    attributes: dict[str, Any]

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


Rule = Callable[[Call], Value]
RULES: dict[str, Rule] = {}


def lowers(*operators: str) -> Callable[[Rule], Rule]:
    """Register a rule. It raises UnsupportedError for what we lack, and ValueError for what is wrong."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators, rule))
        return rule

    return register
