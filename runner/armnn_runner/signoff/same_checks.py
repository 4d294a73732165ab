"""Gives two records of one case the same checks, so that a sharper check makes no change of its own."""

from armnn_golden.diff import identical
from armnn_runner.runs.record import Attempt, Record, deviations


def checked_like(record: Record, other: Record) -> Record:
    """The record as it would be had it been made with the class, limits and checks that `other` has.

    Both are of one content. What `other` lacks, the record keeps. No check can be made afterwards, but
    outputs that equal the other's bit for bit came about in the same way.
    """
    if not record.attempts or len(record.goldens) != len(other.goldens):
        return record._replace(case=other.case)
    alike = [_alike(attempt, other) for attempt in record.attempts]
    if bool(record.legacy) != bool(other.legacy):
        # The same bits get today's verdict. Other bits can only get that of their own time.
        if record.legacy and all(alike):
            attempts = tuple(map(_with_findings, record.attempts, alike))
            return record._replace(case=other.case, goldens=other.goldens, attempts=attempts, legacy=0)
        return record._replace(case=other.case)
    goldens = tuple(
        theirs._replace(values=ours.values, own=theirs.own or ours.own, scale=max(ours.scale, theirs.scale))
        for ours, theirs in zip(record.goldens, other.goldens, strict=True)
    )
    wanted = [golden.values for golden in goldens]
    has_limits = any(golden.own for golden in goldens)

    def measured_again(attempt: Attempt) -> Attempt:
        if not has_limits:
            return attempt
        attempt = attempt._replace(to_golden=deviations(attempt.outputs, wanted, goldens))
        if attempt.to_reference and record.reference:
            return attempt._replace(
                to_reference=deviations(attempt.outputs, record.reference.outputs, goldens)
            )
        return attempt

    return record._replace(
        case=other.case,
        goldens=goldens,
        attempts=tuple(map(_with_checks, map(measured_again, record.attempts), alike)),
        reference=record.reference and measured_again(record.reference),
        without_delegate=record.without_delegate and measured_again(record.without_delegate),
    )


def _alike(attempt: Attempt, other: Record) -> Attempt | None:
    """The other record's attempt with the same outputs, bit for bit."""
    same_count = (each for each in other.attempts if len(each.outputs) == len(attempt.outputs))
    return next((each for each in same_count if all(map(identical, attempt.outputs, each.outputs))), None)


def _with_checks(attempt: Attempt, alike: Attempt | None) -> Attempt:
    """With the other's twin and stepwise check, where its own are missing or gave no answer."""
    is_cut_short = attempt.stepwise and attempt.twin and (attempt.stepwise.problem or attempt.twin.problem)
    if alike and alike.twin and (is_cut_short or not attempt.twin):
        return attempt._replace(twin=alike.twin, stepwise=alike.stepwise)
    return attempt


def _with_findings(attempt: Attempt, alike: Attempt | None) -> Attempt:
    assert alike
    return alike._replace(
        **{name: getattr(attempt, name) for name in ("outcome", "phase", "message", "delegated", "nested")}
    )
