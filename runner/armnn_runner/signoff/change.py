"""Names what became of one case between a base and a candidate."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

from armnn_golden.diff import identical
from armnn_golden.policy import Policy
from armnn_runner.runs.record import DEATHS
from armnn_runner.signoff.latency import slowdown
from armnn_runner.verdicts.judge import RIGHT, STATUSES, UNTESTED, WRONG, Result

# Worst first.
Kind = Literal[
    "regressed",
    "new_failure",
    "lost_support",
    "slower",
    "not_compared",
    "still_failing",
    "now_declined",
    "fixed",
    "newly_supported",
    "bits_changed",
    "unchanged",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
_REJECTING = KINDS[:4]

# By the base's statuses and the candidate's. Two right results need a closer look.
_CELLS: Mapping[tuple[tuple[str, ...], tuple[str, ...]], Kind] = {
    (RIGHT, UNTESTED): "lost_support",
    (RIGHT, WRONG): "regressed",
    (UNTESTED, RIGHT): "newly_supported",
    (UNTESTED, UNTESTED): "unchanged",
    (UNTESTED, WRONG): "new_failure",
    (WRONG, RIGHT): "fixed",
    (WRONG, UNTESTED): "now_declined",
    (WRONG, WRONG): "still_failing",
}
_TABLE = {(old, new): kind for (olds, news), kind in _CELLS.items() for old in olds for new in news}


class Change(NamedTuple):
    case: str
    backend: str
    """The candidate's, where two different backends are compared."""
    change: Kind
    base: Result | None
    candidate: Result | None
    serious: bool
    """It rejects, unless it is waived."""
    note: str = ""
    """What the statuses do not say, such as why the two were not compared, or how much slower one is."""
    waiver: str = ""
    """The reason of the waiver that accepts it."""

    @property
    def waived(self) -> bool:
        return bool(self.waiver)

    @property
    def rejects(self) -> bool:
        return self.serious and not self.waiver


def classify(
    base: Result | None, candidate: Result, policy: Policy, options: Mapping[str, str], swing: float
) -> Change:
    """`options` are those that the candidate's backend ran with, and `swing` is as in latency.swing."""
    case, backend = candidate.record.key
    if candidate.status == "missing":
        return Change(case, backend, "not_compared", base, candidate, True, "the candidate never ran it")
    if base is None or base.status == "missing":
        note, worse = "the base never ran it" if base else "it is not in the base", False
    elif base.record.case.content_hash != candidate.record.case.content_hash:
        note = "its content differs between the two versions of the goldens"
        # New content must not be a way to lose an operator unnoticed.
        worse = base.status in RIGHT and STATUSES.index(candidate.status) > STATUSES.index(base.status)
    else:
        kind, note = _TABLE.get((base.status, candidate.status)), ""
        if kind is None:
            kind, note = _both_right(base, candidate, policy, options, swing)
        elif kind == "still_failing" and _dies(candidate) and not _dies(base):
            kind = "regressed"
        return Change(case, backend, kind, base, candidate, kind in _REJECTING, note)
    if candidate.status in WRONG:
        return Change(case, backend, "new_failure", base, candidate, True, note)
    return Change(case, backend, "not_compared", base, candidate, worse, note)


def _dies(result: Result) -> bool:
    return result.status in DEATHS or not result.seen.isdisjoint(DEATHS)


def _both_right(
    base: Result, candidate: Result, policy: Policy, options: Mapping[str, str], swing: float
) -> tuple[Kind, str]:
    moved = base.delegated != candidate.delegated
    if moved and not set(base.delegated) <= set(candidate.delegated):
        return "lost_support", ""
    record = candidate.record
    if base.record.timing and record.timing:
        tolerance = policy.tolerance(record.case, record.goldens[0].values, record.backend, options)
        if note := slowdown(base.record.timing, record.timing, tolerance, swing):
            return "slower", note
    if moved:
        return "newly_supported", ""
    before, after = (each.attempt.outputs if each.attempt else () for each in (base, candidate))
    return "unchanged" if all(map(identical, before, after)) else "bits_changed", ""
