"""Turns a suspicion into a shrunk failure that holds when judged in full, and tells which have one cause."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from armnn_generator.explain.explanation import Judged
from armnn_generator.search.drawing import Graph, build
from armnn_generator.search.shrinking import PLAINEST, shrink
from armnn_generator.search.trials import GraphCase, Referee, Trial, oracle_case
from armnn_golden.case import DTYPES
from armnn_runner.faults.traits import FEEDS, READS, VALUES, Profile, profiles
from armnn_runner.verdicts.symptom import Symptom, symptom_of


def is_neighbour(trait: str) -> bool:
    return trait.startswith((READS, FEEDS))


def _fact(trait: str) -> str:
    return trait.rpartition(": ")[2]


def _odd(traits: Iterable[str]) -> set[str]:
    """Those that say more than a type or a neighbour."""
    return {trait for trait in traits if _fact(trait) not in DTYPES and not is_neighbour(trait)}


@dataclass(frozen=True, eq=False)
class ShrunkFailure:
    shrunk: GraphCase
    judged: Judged

    @property
    def symptom(self) -> Symptom:
        return symptom_of(self.judged.result)

    @cached_property
    def needs(self) -> Sequence[Profile]:
        """For each node, its types, its neighbours, and the traits that its plainest form lacks."""
        plan = self.shrunk.graph.plan
        steps = tuple(replace(step, choices={"type": step.choices.get("type", 0)}) for step in plan.steps)
        plainest = build(replace(plan, steps=steps))
        usual = dict(profiles(oracle_case(plainest).model)[0]) if plainest else {}

        def needed(operator: str, traits: frozenset[str]) -> Profile:
            # Shrinking aims at vectors, and does not choose values.
            by_chance = {each for each in traits if _fact(each) == "vector" or each.startswith(VALUES)}
            return Profile(operator, traits - _odd(usual.get(operator, ())) - by_chance)

        return [needed(*profile) for profile in self.shrunk.profiles]

    @cached_property
    def actors(self) -> list[int]:
        """The nodes, but for those that stand in for any operator."""
        return [node for node, name in enumerate(self.shrunk.case.operators) if name != PLAINEST] or [0]

    @cached_property
    def focus(self) -> int:
        """The node that says most about the fault: the first with the most neighbours."""
        return max(self.actors, key=lambda node: sum(map(is_neighbour, self.needs[node].traits)))

    def is_within(self, others: Sequence[Profile]) -> bool:
        """Whether a model with these nodes has all that this failure needs."""
        return all(
            any(need.operator == other.operator and need.traits <= other.traits for other in others)
            for need in (self.needs[node] for node in self.actors)
        )

    def is_like(self, other: "ShrunkFailure") -> bool:
        """Whether the two are taken to have one cause."""
        has_same_needs = self._own_needs and self._own_needs == other._own_needs
        if has_same_needs and self.symptom.status == other.symptom.status:
            return True
        if self.symptom != other.symptom:
            return False
        is_within = self.is_within(other.shrunk.profiles) or other.is_within(self.shrunk.profiles)
        return is_within or (bool(self.symptom.message) and not self._facts.isdisjoint(other._facts))

    @property
    def _own_needs(self) -> Profile | None:
        """What the focus needs whatever its neighbours are, if that is more than its types."""
        operator, traits = self.needs[self.focus]
        own = frozenset(trait for trait in traits if not is_neighbour(trait))
        return Profile(operator, own) if _odd(own) else None

    @property
    def _facts(self) -> set[str]:
        """One exception can have many causes, so failures must also share one of these."""
        needs = [self.needs[node] for node in self.actors]
        return {fact for need in needs for fact in (need.operator, *map(_fact, _odd(need.traits)))}


@dataclass(eq=False)
class Cause:
    example: ShrunkFailure
    known: str
    """The summary of its known fault, or the reason in a user's expectations, or ""."""
    fault: str
    """The id of its known fault, or ""."""
    count: int = 0
    """How many graphs failed of it."""


_TRIES, _TRIES_OF_A_HANG = 500, 20


def smallest_failure(start: Graph, symptom: Symptom, trial: Trial, referee: Referee) -> ShrunkFailure | None:
    """None if the graph is only off by honest rounding, or does not fail when it runs alone."""

    @cache
    def confirmed(graph: Graph) -> ShrunkFailure | None:
        for drawn in referee.agreed([graph]):
            found = trial.failure(referee.as_a_users_model(drawn))
            if found and symptom_of(found.result) == symptom:
                return ShrunkFailure(drawn, found)
        return None

    def first_suspect(graphs: Sequence[Graph]) -> Graph | None:
        position = trial.first_with(symptom, list(map(oracle_case, graphs)))
        return None if position is None else graphs[position]

    def first_confirmed(graphs: Sequence[Graph]) -> Graph | None:
        while (suspect := first_suspect(graphs)) and not confirmed(suspect):
            graphs = graphs[graphs.index(suspect) + 1 :]
        return suspect

    # Most suspected mismatches are rounding, while an error is nearly always what it seems.
    if symptom.status in ("mismatch", "timeout") and not confirmed(start):
        return None
    tries = _TRIES_OF_A_HANG if symptom.status == "timeout" else _TRIES
    if fault := confirmed(shrink(start, first_suspect, tries)):
        return fault
    # Quick runs led to a graph that is right, or that the reference doubts. So each try is judged in full.
    return confirmed(start) and confirmed(shrink(start, first_confirmed, tries))
