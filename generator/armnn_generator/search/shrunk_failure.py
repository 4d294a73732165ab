"""What a shrunk failure needs in order to fail, by which it is told from others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from armnn_generator.explain.explanation import Judged
from armnn_generator.search.candidate import Candidate
from armnn_generator.search.graph import build
from armnn_generator.search.shrinking import PLAINEST
from armnn_generator.search.symptom import Symptom, symptom_of
from armnn_generator.search.traits import VECTOR, Profile, Traits, is_neighbour, is_rank, is_type, profiles


@dataclass(frozen=True, eq=False)
class ShrunkFailure:
    shrunk: Candidate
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
        usual: dict[str, Traits] = dict(profiles(plainest.draft.model)) if plainest else {}

        def needed(operator: str, traits: Traits) -> Profile:
            always = {trait for trait in traits if is_type(trait) or is_neighbour(trait)}
            odd = {trait for trait in traits - usual.get(operator, frozenset()) if trait.fact != VECTOR}
            return Profile(operator, frozenset(odd | always))

        return [needed(*profile) for profile in self.shrunk.profiles]

    @cached_property
    def focus(self) -> int:
        """The node that says most about the fault: the first with the most neighbours."""
        return max(self._actors, key=lambda node: sum(map(is_neighbour, self.needs[node].traits)))

    @cached_property
    def _actors(self) -> list[int]:
        """The nodes, but for those that stand in for any operator."""
        operators = self.shrunk.case.operators
        return [node for node, name in enumerate(operators) if name != PLAINEST] or [0]

    @cached_property
    def oddity(self) -> Profile | None:
        """What the focus needs whatever its neighbours are, if that is more than its types."""
        operator, traits = self.needs[self.focus]
        own = frozenset(trait for trait in traits if not is_neighbour(trait))
        return None if all(map(is_type, own)) else Profile(operator, own)

    def is_within(self, others: Sequence[Profile], *, at_any_rank: bool = False) -> bool:
        """Whether a model with these nodes has all that this failure needs."""

        def is_met(need: Profile, other: Profile) -> bool:
            lacking = need.traits - other.traits
            return need.operator == other.operator and all(at_any_rank and is_rank(each) for each in lacking)

        return all(any(is_met(self.needs[node], other) for other in others) for node in self._actors)

    def is_like(self, other: "ShrunkFailure") -> bool:
        """Whether the two are taken to have one cause."""
        if self.symptom.status == other.symptom.status and self.oddity and self.oddity == other.oddity:
            return True
        if self.symptom != other.symptom:
            return False
        is_within = self.is_within(other.shrunk.profiles) or other.is_within(self.shrunk.profiles)
        return is_within or (bool(self.symptom.message) and not self._clues.isdisjoint(other._clues))

    @property
    def _clues(self) -> set[str]:
        """One exception can have many causes, so failures must also share one of these."""
        needs = [self.needs[node] for node in self._actors]
        odd = (
            trait for need in needs for trait in need.traits if not is_type(trait) and not is_neighbour(trait)
        )
        return {*(need.operator for need in needs), *(trait.fact for trait in odd)}
