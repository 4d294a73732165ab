"""Compares a candidate's run with a base's, and decides whether the candidate may ship."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from armnn_golden.errors import GoldenError
from armnn_golden.policy import Policy, load_policy
from armnn_runner.runs.run import Run
from armnn_runner.signoff import latency
from armnn_runner.signoff.change import Change, Terms, classify
from armnn_runner.signoff.waivers import Waiver, WaiverUse, waive
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.gate import Gate, dying
from armnn_runner.verdicts.judge import RIGHT, UNTESTED, judge, judge_run


@dataclass(frozen=True)
class Comparison:
    base: Run
    candidate: Run
    backends: Sequence[tuple[str, str]]
    """The base's and the candidate's, for each pair that was compared."""
    policy: Policy
    policy_origin: str
    today: datetime.date
    swing: float
    """The factor by which times varied within a run. A smaller slowdown cannot be told from that."""
    outcomes: Sequence[Change]
    """One for each case and backend, the unchanged too."""
    waivers: Sequence[WaiverUse]
    problems: Sequence[str]
    """What rejects the candidate whatever the waivers say."""

    @property
    def changes(self) -> list[Change]:
        return [each for each in self.outcomes if each.change != "unchanged"]

    @cached_property
    def approved(self) -> bool:
        return not self.problems and not any(each.rejects for each in self.outcomes)

    @property
    def decision(self) -> Literal["approve", "reject"]:
        return "approve" if self.approved else "reject"

    @property
    def same_build(self) -> bool:
        return self.base.environment.build() == self.candidate.environment.build()

    @property
    def run_warnings(self) -> list[str]:
        """What was doubtful about how each side was run."""
        sides = {"base": self.base, "candidate": self.candidate}
        return [f"in the {side}, {line}" for side, run in sides.items() for line in run.environment.warnings]

    @property
    def warnings(self) -> list[str]:
        lapses = [use.warning for use in self.waivers if use.warning]
        return [*self.run_warnings, *self.policy.warnings(), *lapses]


def compare(
    base: Run,
    candidate: Run,
    *,
    policy: Policy | None = None,
    waivers: Sequence[Waiver] | None = None,
    backends: tuple[str, str] | None = None,
    today: datetime.date | None = None,
) -> Comparison:
    """`backends` names the base's and the candidate's; without it each backend is compared with itself."""
    today = today or datetime.date.today()
    policy, origin = (policy, "given for this comparison") if policy else _common_policy(base, candidate)
    pairs = _pairs(base, candidate, backends)
    swing = max(latency.swing(run.records.values()) for run in (base, candidate))
    timed_alike = base.environment.check_memory == candidate.environment.check_memory
    terms = Terms(policy, candidate.environment, swing if timed_alike else None)
    outcomes, uses = waive(list(_outcomes(base, candidate, dict(pairs), terms)), waivers or (), today)
    problems = list(_problems(base, candidate, pairs, outcomes))
    return Comparison(base, candidate, pairs, policy, origin, today, swing, outcomes, uses, problems)


def _common_policy(base: Run, candidate: Run) -> tuple[Policy, str]:
    ours, theirs = ([text for _, text in run.environment.policy] for run in (base, candidate))
    if ours == theirs:
        return candidate.environment.load_policy(), "as both runs recorded it"
    return load_policy(), "since the two runs recorded different policies"


def _pairs(base: Run, candidate: Run, backends: tuple[str, str] | None) -> list[tuple[str, str]]:
    if backends is None:
        names = dict.fromkeys([*base.environment.backends, *candidate.environment.backends])
        return [(name, name) for name in names]
    for side, run, backend in zip(("base", "candidate"), (base, candidate), backends, strict=True):
        if backend not in run.environment.backends:
            raise GoldenError(
                f"the {side} was not run on {backend} (it has: {', '.join(run.environment.backends)}); "
                "correct --backends"
            )
    return [backends]


def _outcomes(base: Run, candidate: Run, partners: dict[str, str], terms: Terms) -> Iterator[Change]:
    policy = terms.policy
    before = {
        (result.record.case.id, partners[result.record.backend]): result
        for result in judge_run(base, policy)
        if result.record.backend in partners
    }
    same_build = base.environment.build() == candidate.environment.build()
    twin = Gate.of(base.environment) if same_build else None
    for new in judge_run(candidate, policy):
        case, backend = new.record.case, new.record.backend
        if backend not in partners.values():
            continue
        old = before.pop((case.id, backend), None)
        if old and old.record.case != case and old.record.case.content_hash == case.content_hash:
            # Another version of the goldens can put equal content in another tolerance class.
            own = options_for(base.environment.options, old.record.backend)
            old = judge(old.record._replace(case=case), policy, own)
        change = classify(old, new, terms)
        yield _unless_chance(change, twin) if twin and change.change in ("regressed", "fixed") else change
    for (case_id, backend), old in before.items():
        yield Change(case_id, backend, "not_compared", old, None, True, "it is not in the candidate")


def _unless_chance(change: Change, gate: Gate) -> Change:
    """Between two runs of one build, a known fault with undefined behaviour is no change of Arm NN's."""
    old, new = change.base, change.candidate
    if not (old and new and gate.expectations and old.record.backend == new.record.backend):
        return change
    entries = gate.expectations.about(old.record, gate.interpreter) or ()
    if not any(entry.allows(old) and entry.allows(new) for entry in entries):
        return change
    note = f"both runs are of one build, which is known to give {old.status} or {new.status} by chance"
    return change._replace(change="still_failing", serious=False, note=note)


def _problems(
    base: Run, candidate: Run, backends: Sequence[tuple[str, str]], outcomes: Sequence[Change]
) -> Iterator[str]:
    sides = {"base": base, "candidate": candidate}
    shards = {side: tuple(run.environment.shard or (1, 1)) for side, run in sides.items()}
    for side, run in sides.items():
        if not run.finished:
            yield f"the {side} run is unfinished; complete it with 'run --resume'"
        number, count = shards[side]
        if count > 1 and shards["base"] != shards["candidate"]:
            yield f"the {side} is only shard {number}/{count} of a run; join the shards with 'merge'"
    for old_backend, backend in backends:
        if backend in candidate.environment.dies_at_exit and old_backend not in base.environment.dies_at_exit:
            yield f"in the candidate, {dying(backend)}"
    pairs = (
        (old.status, new.status)
        for _, _, kind, old, new, *_ in outcomes
        if old and new and kind != "not_compared" and old.status != "missing"
        if old.record.case.content_hash == new.record.case.content_hash
    )
    first = next(pairs, None)
    if first is None:
        hint = "goldens, -k and backends, or give --backends"
        yield f"there is nothing to compare: no case ran in both; use the same {hint}"
    # Lost support counts, since only a waiver lets it through.
    elif not any(old in RIGHT or new not in UNTESTED for old, new in (first, *pairs)):
        yield "there is nothing to compare: the candidate's Arm NN ran none of the cases that the runs share"
