"""Names what became of one case between a base and a candidate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from armnn_golden.case import Entry
from armnn_golden.diff import identical
from armnn_golden.policy import Policy
from armnn_runner.runs.record import DEATHS
from armnn_runner.runs.recorded_policy import parts_of
from armnn_runner.runs.run import Environment
from armnn_runner.signoff.growth import growth
from armnn_runner.signoff.latency import slowdown, speed_up
from armnn_runner.targets.front_end import FRONT_ENDS
from armnn_runner.targets.options import options_for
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
NOT_IN_CANDIDATE = "it is not in the candidate"
_REJECTING = KINDS[:4]
_NO_FALLBACK_OPTION = "disable-tflite-runtime-fallback"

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
    overdue: bool = False
    """It is as in the base, and serious only because its waiver has expired."""
    speed_up: float | None = None
    """How many times faster its inference is, if the base would count as `slower` than it."""
    is_of_changed_model: bool = False
    """Whether it pairs one sample's results on two versions of a user's model."""

    @property
    def entry(self) -> Entry:
        either = self.candidate or self.base
        assert either
        return either.record.case

    @property
    def waived(self) -> bool:
        return bool(self.waiver)

    @property
    def rejects(self) -> bool:
        return self.serious and not self.waiver


@dataclass(frozen=True)
class Standard:
    """What a candidate's results are held to."""

    policy: Policy
    environment: Environment
    """The candidate's."""
    swing: float | None
    """As in latency.swing; None if the runs' times cannot be compared."""
    base: Environment

    def options(self, backend: str) -> Mapping[str, str]:
        return options_for(self.environment.options, backend)

    def why_declining_is_a_loss(self, candidate: Result) -> str:
        """Empty where it is none, because TFLite may run what Arm NN declines."""
        front_end = FRONT_ENDS.get(self.environment.front_end)
        refused = candidate.attempt is not None and candidate.attempt.outcome == "refused"
        is_turned_off = self.options(candidate.record.backend).get(_NO_FALLBACK_OPTION) in ("true", "1")
        if refused or is_turned_off or (front_end and not front_end.falls_back):
            return "there is no fallback"
        return "it was run with --require-delegation" if self.environment.require_delegation else ""


def classify(base: Result | None, candidate: Result, standard: Standard) -> Change:
    case, backend = candidate.record.key
    if candidate.status == "missing":
        return Change(case, backend, "not_compared", base, candidate, True, "the candidate never ran it")
    if base is None or base.status == "missing":
        note = "the base never ran it" if base else "it is not in the base"
        worse = bool(candidate.unchecked)
    elif base.record.case.content_hash != candidate.record.case.content_hash:
        note = "its content differs between the two versions of the goldens"
        worse = bool(candidate.unchecked) or _runs_less_of_new_content(base, candidate, standard)
    elif candidate.unchecked and not _same_bits(base, candidate):
        note, worse = f"it could not be checked: {candidate.unchecked}", True
    else:
        kind, note = _same_content(base, candidate, standard)
        faster = _speed_up(base, candidate, standard) if candidate.status in RIGHT else None
        return Change(case, backend, kind, base, candidate, kind in _REJECTING, note, speed_up=faster)
    if candidate.status in WRONG:
        return Change(case, backend, "new_failure", base, candidate, True, note)
    return Change(case, backend, "not_compared", base, candidate, worse, note)


def _runs_less_of_new_content(base: Result, candidate: Result, standard: Standard) -> bool:
    """New content must not be a way to lose an operator unnoticed."""
    if base.status in WRONG:
        return candidate.status in UNTESTED and bool(standard.why_declining_is_a_loss(candidate))
    if base.status not in RIGHT:
        return False
    same_operators = base.record.case.operators == candidate.record.case.operators
    is_lower = STATUSES.index(candidate.status) > STATUSES.index(base.status)
    return is_lower or (same_operators and bool(lost_operators(base, candidate)))


def _same_content(base: Result, candidate: Result, standard: Standard) -> tuple[Kind, str]:
    kind = _TABLE.get((base.status, candidate.status))
    if kind is None:
        return _both_right(base, candidate, standard)
    if kind == "still_failing":
        return _both_wrong(base, candidate, standard)
    if kind == "unchanged" and (note := lost_operators(base, candidate)):
        return "lost_support", note
    declines_more = kind == "now_declined" or (kind == "fixed" and lost_operators(base, candidate))
    if declines_more and (why := standard.why_declining_is_a_loss(candidate)):
        what = "it" if kind == "now_declined" else "part of it"
        return "lost_support", f"the base took it and got it wrong; the candidate declines {what}, and {why}"
    return kind, ""


def lost_operators(base: Result, candidate: Result) -> str:
    """Says what the base's backend took and the candidate's did not, where both got far enough to tell."""
    before, after = base.attempt, candidate.attempt
    if not (before and after) or before.delegated is None or after.delegated is None:
        return ""
    if lost := set(before.delegated) - set(after.delegated):
        operators = enumerate(base.record.case.operators)
        names = dict.fromkeys(name for index, name in operators if index in lost)
        return f"no longer delegated: {', '.join(names)}"
    if after.outcome == "ran" and after.nested < before.nested:
        return f"operators delegated inside branches and loops: {after.nested}, in the base {before.nested}"
    return ""


def _dies(result: Result) -> bool:
    return result.status in DEATHS or not result.seen.isdisjoint(DEATHS)


def _fails_to_load(result: Result) -> bool:
    return result.status == "error" and result.attempt is not None and result.attempt.phase == "load"


def _answers_wrongly(result: Result) -> bool:
    return result.status == "mismatch" or "mismatch" in result.seen


def _both_wrong(base: Result, candidate: Result, standard: Standard) -> tuple[Kind, str]:
    if note := lost_operators(base, candidate):
        return "lost_support", note
    if _dies(candidate) and not _dies(base):
        return "regressed", "it crashes or hangs, and the base did neither"
    no_longer_loads = _fails_to_load(candidate) and any(each.outputs for each in base.record.attempts)
    if no_longer_loads and (why := standard.why_declining_is_a_loss(candidate)):
        return "lost_support", f"the base ran it and got it wrong; the candidate cannot load it, and {why}"
    if _answers_wrongly(candidate):
        if not _answers_wrongly(base):
            return "regressed", "the base failed loudly, and the candidate gives a wrong answer in silence"
        if note := growth(base, candidate, standard.policy, standard.options(candidate.record.backend)):
            return "regressed", note
    if note := _slowdown(base, candidate, standard):
        return "slower", note
    return "still_failing", ""


def _both_right(base: Result, candidate: Result, standard: Standard) -> tuple[Kind, str]:
    if note := lost_operators(base, candidate):
        return "lost_support", note
    if note := _slowdown(base, candidate, standard):
        return "slower", note
    if lost_operators(candidate, base):
        return "newly_supported", ""
    return "unchanged" if _same_bits(base, candidate) else "bits_changed", ""


def _same_bits(base: Result, candidate: Result) -> bool:
    before, after = (each.attempt.outputs if each.attempt else () for each in (base, candidate))
    return len(before) == len(after) and all(map(identical, before, after))


def _speed_up(base: Result, candidate: Result, standard: Standard) -> float | None:
    before, after = base.record.timing, candidate.record.timing
    return speed_up(before, after) if before and after and _slowdown(candidate, base, standard) else None


def _slowdown(base: Result, candidate: Result, standard: Standard) -> str:
    record = candidate.record
    if not (base.record.timing and record.timing) or standard.swing is None:
        return ""
    options = standard.options(record.backend)
    for policy in parts_of(standard.policy):
        tolerance = policy.tolerance(record.case, record.goldens[0].values, record.backend, options)
        if note := slowdown(base.record.timing, record.timing, tolerance, standard.swing):
            return note
    return ""
