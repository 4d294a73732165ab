"""Tells a change of Arm NN's from the luck of a fault that reads stray memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from armnn_runner.faults.declared import Fault
from armnn_runner.runs.record import Golden
from armnn_runner.runs.run import Environment
from armnn_runner.signoff.change import Change
from armnn_runner.signoff.growth import answers
from armnn_runner.verdicts.expectations import Expectations, recorded_expectations
from armnn_runner.verdicts.judge import WRONG, Result
from armnn_runner.verdicts.known_faults import stray_faults_in

_LUCK = frozenset({"mismatch", "error", "crash"})
# No arithmetic on a test's data is this many times further off than its output is large.
_GARBAGE = 1e9
# Honest rounding in a quantized model reaches this share of its range.
_GROSS = 1 / 3


@dataclass(frozen=True)
class StrayMemory:
    base: Environment
    candidate: Environment

    def discount(self, change: Change) -> Change:
        """The change, or `still_failing` if the base could have given the candidate's result too."""
        old, new = change.base, change.candidate
        if not (change.change in ("regressed", "fixed") and old and new):
            return change
        if old.record.backend != new.record.backend or not self._explains(old, new):
            return change
        varies = "other wrong values" if old.status == new.status else f"{old.status} or {new.status}"
        note = f"the base has a fault that gives {varies} by chance"
        return change._replace(change="still_failing", serious=False, note=note)

    @cached_property
    def _same_build(self) -> bool:
        return self.base.build() == self.candidate.build()

    @cached_property
    def _may_be_rebuilt(self) -> bool:
        """No hash tells a rebuild of one source from a patch, so this is as near as can be known."""
        old, new = self.base, self.candidate
        return (old.front_end, old.armnn["version"]) == (new.front_end, new.armnn["version"])

    @cached_property
    def _expectations(self) -> Expectations | None:
        return recorded_expectations(self.base)

    @cached_property
    def _faults(self) -> list[Fault]:
        return [each for each in stray_faults_in(self.base) if each in stray_faults_in(self.candidate)]

    def _explains(self, old: Result, new: Result) -> bool:
        if not self._same_build and _is_checked(old, self.base) and _is_checked(new, self.candidate):
            return False
        if old.status not in WRONG or new.status not in WRONG:
            # Another build that is right may have the fix.
            return self._same_build and (self._is_known(old, new) or self._is_expected(old, new))
        if self._is_known(old, new):
            return True
        return self._may_be_rebuilt and (self._is_expected(old, new) or self._is_seen(old, new))

    def _is_known(self, old: Result, new: Result) -> bool:
        statuses = _statuses(old) | _statuses(new)
        return any(
            fault.cases.match(old.record.case.id) and statuses <= _LUCK.union(fault.statuses)
            for fault in self._faults
        )

    def _is_expected(self, old: Result, new: Result) -> bool:
        """Whether one entry of the base's expectations lists several statuses, and allows both results."""
        entries = self._expectations.about(old.record, self.base.interpreter) if self._expectations else None
        return any(len(set(e.statuses)) > 1 and e.allows(old) and e.allows(new) for e in entries or ())

    def _is_seen(self, old: Result, new: Result) -> bool:
        """Whether the results themselves show stray memory, as they must in a user's model."""
        if not _statuses(old) | _statuses(new) <= _LUCK:
            return False
        if _is_garbage(old) or _varies(old):
            return True
        # These signs are too weak to excuse any build but the base itself.
        triggers = (trigger for fault in self._faults for trigger in fault.when)
        is_suspect = any(not each.operators.isdisjoint(old.record.case.operators) for each in triggers)
        return self._same_build and (_varies(new) or (is_suspect and (_is_gross(old) or _is_garbage(new))))


def _is_checked(result: Result, environment: Environment) -> bool:
    """Whether it had fresh memory for each allocation, with which such a fault repeats itself."""
    is_unmapped = environment.check_memory or (result.attempt is not None and result.attempt.unmapped)
    return is_unmapped and not result.record.legacy


def _statuses(result: Result) -> frozenset[str]:
    return result.seen or frozenset([result.status])


def _varies(result: Result) -> bool:
    """Whether its repeats gave wrong answers of sizes that differ by more than rounding would."""
    worst = [max(each.worst for each in attempt.to_golden) for attempt in answers(result.record)]
    return len(worst) > 1 and max(worst) > 2 * min(worst)


def _worst_errors(result: Result) -> Iterator[tuple[Golden, float]]:
    for attempt in answers(result.record):
        yield from zip(result.record.goldens, (each.worst for each in attempt.to_golden), strict=True)


def _is_garbage(result: Result) -> bool:
    return any(
        golden.scale and _GARBAGE * max(golden.scale, 1) < worst < math.inf
        for golden, worst in _worst_errors(result)
    )


def _is_gross(result: Result) -> bool:
    """Whether it gave no answer, or one that is off by much of an output's range."""
    return not answers(result.record) or any(
        worst > _GROSS * (float(golden.values.max()) - float(golden.values.min()))
        for golden, worst in _worst_errors(result)
        if worst
    )
