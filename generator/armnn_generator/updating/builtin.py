"""The declarations of the built-in suites."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from armnn_generator.authoring.builder import Builder
from armnn_generator.authoring.declaration import Declaration, Operator
from armnn_generator.operators import OPERATORS
from armnn_generator.operators.graphs import GRAPHS
from armnn_generator.operators.networks import NETWORKS


def _with_constant_input(operator: Operator) -> Operator:
    """Every visitor of the delegate has a line of its own for a constant where an input is usual."""
    _, dtype, first = next(operator.recipes())

    def build(t: Builder) -> Any:
        t.constant_input = True
        return first.build(t)

    recipe = replace(first, build=build, dtypes=(dtype,))
    return replace(operator, cases={**operator.cases, "constant_input": recipe})


@cache
def builtin_suites() -> Mapping[str, Declaration]:
    suites: list[Declaration] = [*map(_with_constant_input, OPERATORS.values()), GRAPHS, NETWORKS]
    return {each.suite: each for each in sorted(suites, key=lambda each: each.suite)}
