"""How a suite of cases is declared: an `Operator` with its oracle, or `Graphs` of several."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from armnn_generator.authoring.builder import Builder
from armnn_generator.authoring.draw import Draws
from armnn_generator.authoring.dtypes import DType
from armnn_generator.authoring.oracle import Semantics
from armnn_golden.case import ToleranceClass

Build = Callable[[Builder], Any]
"""For an `Operator`, returns the operands and then, optionally, a dict of keywords for `Builder.apply`.
For `Graphs`, returns the outputs."""


@dataclass(frozen=True)
class Recipe:
    """A case's build function, with whatever else is special about the case."""

    build: Build
    dtypes: tuple[DType, ...] = ()
    """The types to build it in, if not all of the suite's."""
    steps: int = 1
    tolerance: ToleranceClass | None = None
    """Its class, if not the one that follows from its operators."""
    weak: str = ""
    """Why a constant or saturated output, or a clamp that is never reached, is the point."""


Cases = Mapping[str, Build | Recipe]


def _recipe(case: Build | Recipe) -> Recipe:
    return case if isinstance(case, Recipe) else Recipe(case)


def only(dtypes: tuple[DType, ...], cases: Cases) -> dict[str, Recipe]:
    """The same cases, in these types rather than the suite's."""
    return {name: replace(_recipe(case), dtypes=dtypes) for name, case in cases.items()}


def without(name: str, cases: Cases) -> Cases:
    """The same cases, but for one that an operator cannot have."""
    return {each: case for each, case in cases.items() if each != name}


@dataclass(frozen=True, kw_only=True, eq=False)
class Suite:
    """What both kinds of declaration have."""

    dtypes: tuple[DType, ...]
    cases: Cases
    wrong_reference: Mapping[str, str] = field(default_factory=dict)
    """Patterns of case names whose golden is the oracle's value, each with what the reference gets wrong."""

    def reference_fault(self, name: str) -> str:
        return next((why for pattern, why in self.wrong_reference.items() if fnmatchcase(name, pattern)), "")

    def recipes(self) -> Iterator[tuple[str, DType, Recipe]]:
        """Each case in each of its types, under its name in the suite."""
        for name, case in self.cases.items():
            recipe = _recipe(case)
            for dtype in recipe.dtypes or self.dtypes:
                yield f"{name}-{dtype.name}", dtype, recipe


@dataclass(frozen=True, eq=False)
class Operator(Suite, Semantics):
    """An operator's meaning, with its suite of cases."""

    uncovered: Mapping[str, str] = field(default_factory=dict)
    """Options that no case sets and the oracle does not know, each with the reason."""
    suite: str = ""
    """The name of the suite, by default the operator's in lower case."""
    draw: Draws | None = None
    """How `search` draws its operands and options."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "suite", self.suite or self.name.lower())


@dataclass(frozen=True, eq=False)
class Graphs(Suite):
    """Cases that connect several operators with `Builder.apply`."""

    suite: str


Declaration = Operator | Graphs
