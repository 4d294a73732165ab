"""Follows one case through the runs of one lane, by what a sign-off would say of each step."""

from collections.abc import Set
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

from armnn_golden.case import Entry
from armnn_runner.reports.findings import fault_key, operator_of, symptom
from armnn_runner.runs.record import Record
from armnn_runner.signoff.change import Change, lost_operators
from armnn_runner.verdicts.gate import Gate
from armnn_runner.verdicts.judge import RIGHT, UNTESTED, WRONG, Status
from armnn_runner.verdicts.known_faults import KnownFaults

# What has become of a fault, worst first. docs/reference/history.md says what each means.
State = Literal["open", "unsteady", "not_run", "declined", "changed", "fixed"]
STATES: tuple[State, ...] = get_args(State)


class Diagnosis(NamedTuple):
    text: str
    key: tuple[str, str]
    """Equal for the cases of one fault."""


@dataclass
class BadPeriod:
    """A time in which a case was wrong, or had lost Arm NN's support. The numbers are indexes of runs."""

    first_bad: int
    last_good: int | None
    """The run just before, if the same content was right in it."""
    cause: Diagnosis
    """As in the last run that was bad."""
    cause_since: int
    was_wrong: bool = False
    """False if it only lost support."""
    bad: list[int] = field(default_factory=list)
    worse: list[int] = field(default_factory=list)
    """The runs after the first that a sign-off would call `regressed`."""
    state: State = "open"
    since: int | None = None
    """The run that began its state; None if it is open."""

    @property
    def is_over(self) -> bool:
        return self.state in ("changed", "fixed")

    def enter(self, state: State, run: int) -> None:
        if state != self.state:
            self.state, self.since = state, None if state == "open" else run


class Sighting(NamedTuple):
    run: int
    record: Record


class Visit(NamedTuple):
    """The run that is being followed."""

    run: int
    gate: Gate
    known: KnownFaults
    same_build: Set[int]
    """The runs of its board so far that have its build."""
    repeats: Set[int]
    """Those of them that have its goldens too."""


@dataclass
class Track:
    case: Entry
    statuses: dict[int, Status] = field(default_factory=dict)
    """By run. One that did not select the case has none."""
    periods: list[BadPeriod] = field(default_factory=list)
    varies: bool = False
    """One build has had it both right and wrong."""
    basis: Sighting | None = None
    """What the next result is compared with: the last one, or in a period, the one that a fix has to beat."""

    @property
    def current(self) -> BadPeriod | None:
        return self.periods[-1] if self.periods and not self.periods[-1].is_over else None

    @property
    def comes_and_goes(self) -> bool:
        """Lost support is not the return of a wrong answer."""
        returns = (a.state == "fixed" and a.was_wrong == b.was_wrong for a, b in pairwise(self.periods))
        return self.varies or any(returns)

    def see(self, record: Record, change: Change, visit: Visit) -> None:
        """`change` is against the basis."""
        assert change.candidate
        run, period = visit.run, self.current
        status = self.statuses[run] = change.candidate.status
        if status == "missing":
            return
        self.case = record.case
        is_basis_build = self.basis is not None and self.basis.run in visit.same_build
        if self.periods or status in WRONG:
            self.varies |= self._varies(change, is_basis_build, visit)
        has_lost_support = change.serious and change.base and change.base.status in RIGHT
        if status in WRONG or (has_lost_support and not period):
            self._is_bad(change, visit)
        elif period:
            is_bad_build = is_basis_build or not visit.repeats.isdisjoint(period.bad)
            period.enter(_state_after(change, period.was_wrong, is_bad_build), run)
            if period.state == "open":
                period.bad.append(run)
        if status in WRONG or not self.current:
            self.basis = Sighting(run, record)

    def _varies(self, change: Change, is_basis_build: bool, visit: Visit) -> bool:
        statuses = {self.statuses[run] for run in visit.repeats if run in self.statuses} - {"missing"}
        if is_basis_build and change.base and _is_comparable(change):
            statuses.add(change.base.status)
        return "flaky" in statuses or not (statuses.isdisjoint(RIGHT) or statuses.isdisjoint(WRONG))

    def close(self, last_run: int) -> None:
        """Comes after the lane's last run."""
        self.basis = None
        last_seen = max((run for run, status in self.statuses.items() if status != "missing"), default=None)
        if self.current and self.current.state == "open" and last_seen != last_run:
            self.current.enter("not_run", last_run)

    def _is_bad(self, change: Change, visit: Visit) -> None:
        run, cause, period = visit.run, _cause(change, visit), self.current
        if period and period.state == "unsteady":
            # Whoever bisects needs the start of the present failure, not that of the first.
            last_right = max(earlier for earlier, status in self.statuses.items() if status in RIGHT)
            period = BadPeriod(run, last_right, cause, run)
            self.periods.append(period)
        elif not period:
            was_right = _is_comparable(change) and change.base and change.base.status in RIGHT
            period = BadPeriod(run, self.basis.run if self.basis and was_right else None, cause, run)
            self.periods.append(period)
        elif change.change == "regressed":
            period.worse.append(run)
        if cause.key != period.cause.key:
            period.cause_since = run
        period.cause = cause
        period.was_wrong |= self.statuses[run] in WRONG
        period.bad.append(run)
        period.enter("open", run)


def _is_comparable(change: Change) -> bool:
    old, new = change.base, change.candidate
    return bool(old and new and old.record.case.content_hash == new.record.case.content_hash)


def _state_after(change: Change, was_wrong: bool, is_bad_build: bool) -> State:
    """Of a period whose case is not wrong now. The base is its last wrong result, or the last supported."""
    old, new = change.base, change.candidate
    assert old and new
    if new.status in UNTESTED or (_is_comparable(change) and lost_operators(old, new)):
        return "declined" if was_wrong else "open"
    # New limits in the goldens can make the old answer right too.
    if not _is_comparable(change) or (was_wrong and old.status not in WRONG):
        return "changed"
    return "unsteady" if is_bad_build else "fixed"


def _cause(change: Change, visit: Visit) -> Diagnosis:
    """In the words of the run's expectations or of a known fault, where there are any."""
    result = change.candidate
    assert result
    known = visit.gate.rule(result).expected or " ".join(each.summary for each in visit.known.met_by(result))
    text = known or symptom(result) or change.note
    if result.status not in WRONG:
        text, known = f"no longer run by the backend: {text}", ""
    return Diagnosis(text, fault_key(operator_of(result.record.case), text, bool(known)))
