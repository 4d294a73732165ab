"""Groups failures by cause, and learns the marks by which a graph shows that it has one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from armnn_generator.search.candidate import Candidate
from armnn_generator.search.known import KnownFaults
from armnn_generator.search.shrunk_failure import ShrunkFailure
from armnn_generator.search.traits import Profile, Traits
from armnn_runner.verdicts.judge import Status

_FAILURES_TO_TRUST = 3


@dataclass(eq=False)
class Cause:
    example: ShrunkFailure
    known: str
    """The reason in the target's expectations, or ""."""
    count: int = 0
    """How many graphs failed of it."""


@dataclass(eq=False)
class Mark:
    """Traits of one node that have meant a failure."""

    cause: Cause
    status: Status
    traits: Traits
    failures: int = 0
    passes: int = 0

    @property
    def always_fails(self) -> bool:
        return self.failures >= _FAILURES_TO_TRUST and not self.passes


class Marked(NamedTuple):
    node: int
    mark: Mark


class Causes:
    """Those of one backend."""

    def __init__(self, known: KnownFaults) -> None:
        self.found: list[Cause] = []
        self._known = known
        self._marks: dict[str, dict[tuple[Status, Traits], Mark]] = {}

    def marked(self, profiles: list[Profile]) -> Iterator[Marked]:
        for node, (operator, traits) in enumerate(profiles):
            marks = self._marks.get(operator, {}).values()
            yield from (Marked(node, mark) for mark in marks if mark.traits <= traits)

    def suspects(self, candidate: Candidate, status: Status) -> list[Marked]:
        """The marks that may explain a failure, the most trusted first."""
        seen = {cause.known: cause for cause in self.found if cause.known}
        for operator, traits in candidate.profiles:
            # A known fault that has been seen in one operator is recognised at once in its others.
            for node in self._known.nodes(operator) if seen else ():
                is_due = node.entry.reason in seen and status in node.entry.statuses
                if is_due and node.mark and node.mark <= traits:
                    self._mark(operator, Mark(seen[node.entry.reason], status, node.mark))
        alike = [each for each in self.marked(candidate.profiles) if each.mark.status == status]
        return sorted(alike, key=lambda each: each.mark.passes / (1 + each.mark.failures))

    def add(self, fault: ShrunkFailure, original: Candidate) -> Cause:
        """Counts a failure that was shrunk from `original`."""
        cause = self._cause_of(fault)
        cause.count += 1
        operator, traits = fault.shrunk.profiles[fault.focus]
        key = fault.shrunk.graph.step_keys[fault.focus]
        for profile, step in zip(original.profiles, original.graph.step_keys, strict=True):
            if (profile.operator, step) == (operator, key):
                # What shrinking changed plays no part.
                self._mark(operator, Mark(cause, fault.symptom.status, traits & profile.traits, failures=1))
        # This one is often too broad, which its passes will show.
        self._mark(operator, Mark(cause, fault.symptom.status, fault.needs[fault.focus].traits, failures=1))
        return cause

    def _cause_of(self, fault: ShrunkFailure) -> Cause:
        reason = self._known.reason(fault)
        for cause in self.found:
            if cause.known == reason and (reason or fault.is_like(cause.example)):
                return cause
        self.found.append(Cause(fault, reason))
        return self.found[-1]

    def _mark(self, operator: str, mark: Mark) -> None:
        self._marks.setdefault(operator, {}).setdefault((mark.status, mark.traits), mark)
