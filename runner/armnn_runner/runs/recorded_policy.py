"""The policy that several runs are held to. Where they recorded different rules, each output gets the
stricter limit: rules cannot be merged, since later ones win."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from armnn_golden.case import Array, Case, Entry
from armnn_golden.diff import magnitude
from armnn_golden.own_limit import OwnLimit
from armnn_golden.policy import Limit, Policy, Tolerance, load_policy, meaning_of
from armnn_runner.runs.run import Environment

# The name and text of each file.
Sources = Sequence[Sequence[str]]


def users_sources(environment: Environment) -> Sources:
    return environment.policy[1:]


def common_default(environments: Sequence[Environment]) -> Sequence[str]:
    """The default policy that all recorded. It is ours if they were made by releases that differ in it."""
    first, *others = (environment.policy[:1] for environment in environments)
    return first[0] if all(same_rules(first, other) for other in others) else load_policy().sources[0]


def same_rules(one: Sources, other: Sources) -> bool:
    return one == other or meaning_of(one) == meaning_of(other)


@dataclass(frozen=True)
class _StricterTolerance(Tolerance):
    """The limits come from the parts. The settings only tell a reader which rule gave a limit."""

    parts: Sequence[Tolerance] = ()

    def limit(self, golden: Array, quantum: float, scale: float, own: OwnLimit | None = None) -> Limit:
        limits = [part.limit(golden, quantum, scale, own) for part in self.parts]
        return Limit(*map(min, zip(*limits, strict=True)))

    def worst(self, quantum: float, scale: float) -> float:
        return min(part.worst(quantum, scale) for part in self.parts)

    def has_budget(self, dtype: np.dtype[Any], in_steps: bool) -> bool:
        return all(part.has_budget(dtype, in_steps) for part in self.parts)


class StricterPolicy(Policy):
    def __init__(self, parts: Sequence[Policy]) -> None:
        super().__init__(parts[-1].sources)
        self.parts = parts

    @property
    def name(self) -> str:
        return "the stricter of " + " and ".join(f"({part.name})" for part in self.parts)

    def tolerance(
        self, case: Case | Entry, golden: Array, backend: str = "", options: Mapping[str, str] = {}
    ) -> Tolerance:
        parts = [part.tolerance(case, golden, backend, options) for part in self.parts]
        scale = magnitude(golden)
        strictest = {
            ("relative", "absolute"): min(parts, key=lambda part: part.worst(0, scale)),
            ("steps",): min(parts, key=lambda part: part.steps),
            ("bias", "bias_from"): min(parts, key=lambda part: (golden.size < part.bias_from, part.bias)),
            ("spread",): min(parts, key=lambda part: part.spread),
        }
        setters = {name: part for names, part in strictest.items() for name in names}
        return _StricterTolerance(
            **{name: getattr(part, name) for name, part in setters.items()},
            rules={name: part.rules[name] for name, part in setters.items() if name in part.rules},
            parts=parts,
        )

    @cached_property
    def for_operators(self) -> Policy:
        return StricterPolicy([part.for_operators for part in self.parts])

    @cached_property
    def for_legacy(self) -> Policy:
        return StricterPolicy([part.for_legacy for part in self.parts])

    def warnings(self) -> list[str]:
        return list(dict.fromkeys(line for part in self.parts for line in part.warnings()))


def strictest(policies: Sequence[Policy]) -> Policy:
    return policies[0] if len(policies) == 1 else StricterPolicy(policies)


def recorded_strictest(environments: Sequence[Environment]) -> Policy:
    """Of the policies that runs recorded. Equal rules count once, under the last run's names."""
    default = common_default(environments)
    distinct: list[Sources] = []
    for sources in map(users_sources, environments):
        distinct = [*(each for each in distinct if not same_rules(each, sources)), sources]
    return strictest([Policy([default, *sources]) for sources in distinct])


def parts_of(policy: Policy) -> Sequence[Policy]:
    """The policies that each hold. Each is one that `--policy` can name."""
    return policy.parts if isinstance(policy, StricterPolicy) else [policy]
