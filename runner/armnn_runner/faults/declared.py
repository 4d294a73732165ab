"""Reads faults.toml, where each known fault of Arm NN and of the reference is declared once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from armnn_golden.files.tomlfile import Table, shipped_text
from armnn_golden.patterns import Patterns
from armnn_runner.faults.traits import UNKNOWN_VALUES, VALUES, Profile

REFERENCE = "reference"
"""In place of a front end, for a fault of TFLite's own kernels."""

_KEYS = (
    *("id", "summary", "releases", "backends", "statuses", "when", "says"),
    *("sometimes", "stray_memory", "rewrite", "cases"),
)


@dataclass(frozen=True)
class Trigger:
    """What one operator has to be like."""

    operators: frozenset[str]
    """Empty for any."""
    needs: tuple[frozenset[str], ...]
    """It has a trait of each of these sets."""
    without: frozenset[str] = frozenset()

    def fits(self, profile: Profile) -> bool:
        def has(choices: frozenset[str]) -> bool:
            may_have = UNKNOWN_VALUES in profile.traits and any(each.startswith(VALUES) for each in choices)
            return may_have or not choices.isdisjoint(profile.traits)

        is_of_operator = not self.operators or profile.operator in self.operators
        return is_of_operator and all(map(has, self.needs)) and self.without.isdisjoint(profile.traits)

    def __str__(self) -> str:
        needs = [" or ".join(sorted(choices)) for choices in self.needs]
        traits = "; ".join([*needs, *(f"not {each}" for each in sorted(self.without))])
        return (", ".join(sorted(self.operators)) or "any operator") + (f" with {traits}" if traits else "")


@dataclass(frozen=True, eq=False)
class Fault:
    """The head of faults.toml describes the fields."""

    id: str
    summary: str
    releases: Mapping[str, Sequence[str]]
    backends: Sequence[str]
    statuses: Sequence[str]
    when: Sequence[Trigger]
    says: Sequence[str]
    sometimes: bool
    stray_memory: Sequence[str]
    rewrite: str
    cases: Patterns

    def is_triggered_by(self, profile: Profile) -> bool:
        return any(trigger.fits(profile) for trigger in self.when)


def _choices(text: str) -> frozenset[str]:
    """ "output: int8 or uint8" stands for either of two traits."""
    subject, colon, facts = text.rpartition(": ")
    return frozenset(subject + colon + fact for fact in facts.split(" or "))


def _trigger(table: Table) -> Trigger:
    without = frozenset(trait for text in table.texts("without") for trait in _choices(text))
    needs = tuple(map(_choices, table.texts("traits")))
    return Trigger(frozenset(table.text("operator").split()), needs, without)


def _fault(table: Table) -> Fault:
    table.require("id", "summary", "releases", "statuses", "when")
    releases = table.table("releases", None)
    return Fault(
        id=table.text("id"),
        summary=table.text("summary"),
        releases={front_end: releases.texts(front_end) for front_end in releases.values},
        backends=table.texts("backends"),
        statuses=table.texts("statuses"),
        when=[_trigger(each) for each in table.tables("when", ("operator", "traits", "without"))],
        says=table.texts("says"),
        sometimes=table.flag("sometimes"),
        stray_memory=table.texts("stray_memory"),
        rewrite=table.text("rewrite"),
        cases=Patterns(table.texts("cases")),
    )


@cache
def declared_faults() -> dict[str, Fault]:
    """By id."""
    text = shipped_text("faults.toml")
    faults = map(_fault, Table.parse(text, "faults.toml", ["fault"]).tables("fault", _KEYS))
    return {fault.id: fault for fault in faults}


def summary_of(fault_id: str) -> str:
    return declared_faults()[fault_id].summary
