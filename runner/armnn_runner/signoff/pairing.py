"""Pairs each record of the candidate with the base's, and judges both by the same terms."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from armnn_golden.policy import Policy
from armnn_runner.runs.record import Record
from armnn_runner.runs.recorded_policy import StricterPolicy
from armnn_runner.runs.run import Run
from armnn_runner.runs.upgrade import counted_alike
from armnn_runner.signoff.change import NOT_IN_CANDIDATE, Change, Standard, classify
from armnn_runner.signoff.same_checks import checked_like
from armnn_runner.signoff.stray_memory import StrayMemory
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.judge import RIGHT, Result, judge


class Pairing:
    """Sets a candidate's records beside a base's. Of the two runs it uses only how they were made."""

    def __init__(self, base: Run, candidate: Run, standard: Standard) -> None:
        self._base, self._candidate, self._standard = base, candidate, standard
        self._stray = StrayMemory(base.environment, candidate.environment)
        self._same_goldens = base.environment.goldens["hash"] == candidate.environment.goldens["hash"]

    def change(self, old: Record | None, new: Record) -> Change:
        if old:
            old, new = counted_alike(old, new), counted_alike(new, old)
        if old and _were_checked_differently(old, new, self._same_goldens):
            new = _with_label_of(new, old)
            old = checked_like(old, new)
            new = checked_like(new, old)
        return _under_each_policy(partial(self._classified, old, new), self._standard)

    def _classified(self, old: Record | None, new: Record, standard: Standard) -> Change:
        base = _judged(old, self._base, standard.policy) if old else None
        return self._stray.discount(classify(base, _judged(new, self._candidate, standard.policy), standard))


def _judged(record: Record, run: Run, policy: Policy) -> Result:
    return judge(record, policy, options_for(run.environment.options, record.backend))


def changes(base: Run, candidate: Run, partners: dict[str, str], standard: Standard) -> Iterator[Change]:
    """One for each case and backend. `partners` gives the candidate's backend for each of the base's."""
    paired = (record for record in base.due_records() if record.backend in partners)
    before = {(record.case.id, partners[record.backend]): record for record in paired}
    pairing = Pairing(base, candidate, standard)
    for new in candidate.due_records():
        if new.backend in partners.values():
            yield pairing.change(before.pop(new.key, None), new)
    for (case_id, backend), old in before.items():
        result = _judged(old, base, standard.policy)
        yield Change(case_id, backend, "not_compared", result, None, True, NOT_IN_CANDIDATE)


def _with_label_of(record: Record, other: Record) -> Record:
    """Adding a model again without its labels must not switch the check of accuracy off."""
    if record.case.label is not None:
        return record
    return record._replace(case=record.case._replace(label=other.case.label))


def _were_checked_differently(old: Record, new: Record, same_goldens: bool) -> bool:
    """Another version of the goldens can give equal content another class, own limits or checks."""

    def extras(record: Record) -> tuple[bool, bool, bool]:
        checks = [check for each in record.attempts for check in (each.twin, each.stepwise) if check]
        has_problem = not record.legacy and any(check.problem for check in checks)
        return any(golden.own for golden in record.goldens), bool(checks), has_problem

    if old.case.content_hash != new.case.content_hash:
        return False
    return (
        old.case != new.case
        or bool(old.legacy) != bool(new.legacy)
        or extras(old) != extras(new)
        or (any(extras(new)) and not same_goldens)
    )


def _under_each_policy(change: Callable[[Standard], Change], standard: Standard) -> Change:
    """A stricter limit makes more of the base wrong. That must not excuse what either policy would reject."""
    found = change(standard)
    if found.serious or not found.base or found.base.status in RIGHT:
        return found
    for policy in standard.policy.parts if isinstance(standard.policy, StricterPolicy) else ():
        alone = change(replace(standard, policy=policy))
        if alone.serious and alone.base and alone.candidate:
            note = f"under {policy.name} alone it goes from {alone.base.status} to {alone.candidate.status}"
            return found._replace(change=alone.change, serious=True, note=note)
    return found
