"""Compares a candidate's run with a base's, and decides whether the candidate may ship."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

from armnn_golden.backends import slip_of
from armnn_golden.errors import GoldenError
from armnn_golden.patterns import Selection
from armnn_golden.policy import Policy, load_policy
from armnn_golden.spelling import spell
from armnn_runner.runs.file_content import FileContent, read_toml
from armnn_runner.runs.recorded_policy import StricterPolicy, recorded_strictest, same_rules
from armnn_runner.runs.run import Environment, Run
from armnn_runner.signoff import latency, pairing
from armnn_runner.signoff.change import Change, Standard
from armnn_runner.signoff.inputs import Input, Role, policy_sources
from armnn_runner.signoff.models import Loss, ModelChange, model_changes
from armnn_runner.signoff.own_models import changed_models, with_own_models_held
from armnn_runner.signoff.waivers import Waiver, WaiverUse, parse_waivers, waive
from armnn_runner.verdicts.gate import dying
from armnn_runner.verdicts.judge import RIGHT, UNTESTED
from armnn_runner.verdicts.requirements import staleness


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
    models: Sequence[ModelChange] = ()
    losses: Sequence[Loss] = ()
    backends_were_chosen: bool = False
    policy_file: FileContent | None = None
    waivers_file: FileContent | None = None

    @property
    def inputs(self) -> list[Input]:
        sides: dict[Role, Run] = {"base": self.base, "candidate": self.candidate}
        found = [Input(side, run.source) for side, run in sides.items() if run.source]
        recorded = {side: list(map(tuple, run.environment.policy)) for side, run in sides.items()}
        for source in dict.fromkeys(chain(*policy_sources(self.policy, self.policy_file))):
            holders = [side for side in sides if (source.name, source.text) in recorded[side]]
            found.append(Input("policy", source, () if self.policy_file else holders))
        return [*found, Input("waivers", self.waivers_file)] if self.waivers_file else found

    @property
    def changes(self) -> list[Change]:
        return [each for each in self.outcomes if each.change != "unchanged"]

    @cached_property
    def approved(self) -> bool:
        return not self.problems and not self.rejected

    @cached_property
    def rejected(self) -> set[tuple[str, str]]:
        """The suites in which something rejects, each with its backend."""
        of_cases = {(each.entry.suite, each.backend) for each in self.outcomes if each.rejects}
        return of_cases | {(loss.suite, loss.backend) for loss in self.losses if loss.rejects}

    def losses_of(self, model: ModelChange) -> list[Loss]:
        return [loss for loss in self.losses if (loss.suite, loss.backend) == (model.suite, model.backend)]

    @property
    def decision(self) -> Literal["approve", "reject"]:
        return "approve" if self.approved else "reject"

    @cached_property
    def same_build(self) -> bool:
        """Not if one of the user's models has changed, since that is then what is being signed off."""
        is_same = self.base.environment.build() == self.candidate.environment.build()
        return is_same and not changed_models(self.base, self.candidate)

    @property
    def policies_differ(self) -> bool:
        return isinstance(self.policy, StricterPolicy)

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
    today = today or datetime.datetime.now(datetime.timezone.utc).date()
    origin = "given for this comparison"
    if policy is None:
        policy, origin = _common_policy(base.environment, candidate.environment)
    pairs = _pairs(base, candidate, backends)
    swing = max(latency.swing(run.records.values()) for run in (base, candidate))
    timed_alike = base.environment.check_memory == candidate.environment.check_memory
    standard = Standard(policy, candidate.environment, swing if timed_alike else None, base.environment)
    changes = list(pairing.changes(base, candidate, dict(pairs), standard))
    changes = list(with_own_models_held(changes, base, candidate))
    models, losses = model_changes(changes, {**base.models, **candidate.models}, standard)
    outcomes, losses, uses = waive(changes, losses, waivers or (), today)
    problems = list(_problems(base, candidate, pairs, outcomes))
    chosen = backends is not None
    return Comparison(
        base, candidate, pairs, policy, origin, today, swing, outcomes, uses, problems, models, losses, chosen
    )


def sign_off(
    base: Run, candidate: Run, policy: Path | None, waivers: Path | None, backends: tuple[str, str] | None
) -> Comparison:
    """Compares under the user's files, and keeps those as they were read."""
    policy_file, waivers_file = read_toml(policy), read_toml(waivers)
    rules = Policy([*load_policy().sources, (policy_file.name, policy_file.text)]) if policy_file else None
    accepted = parse_waivers(waivers_file) if waivers_file else None
    comparison = compare(base, candidate, policy=rules, waivers=accepted, backends=backends)
    return replace(comparison, policy_file=policy_file, waivers_file=waivers_file)


def selected(base: Run, candidate: Run, selection: Selection) -> tuple[Run, Run]:
    """The runs as if they had been made with -k."""
    if not selection.typed:
        return base, candidate
    if any(len(run.due) < len(run.cases) for run in (base, candidate)):
        raise GoldenError("-k cannot select from a shard; join the shards with 'merge'")

    def narrowed(run: Run) -> Run:
        cases = [case for case in run.cases if selection.match(case.id)]
        suites, whole = {case.suite for case in cases}, run.environment
        models = {suite: model for suite, model in whole.models.items() if suite in suites}
        environment = replace(whole, selection=[*whole.selection, *selection.typed], models=models)
        return replace(run, environment=environment, cases=cases)

    runs = narrowed(base), narrowed(candidate)
    if not any(run.cases for run in runs):
        raise GoldenError(f"no case of either run matches {selection}")
    return runs


def refuse_same_build(comparison: Comparison, remedy: str) -> None:
    """Someone who loaded the old library by mistake must not get a green gate."""
    if comparison.approved and comparison.same_build and all(old == new for old, new in comparison.backends):
        raise GoldenError(
            "the base and the candidate are the same build, in libraries, interpreter and options, "
            f"so there is no new Arm NN to approve; run the candidate's own libraries, or give {remedy}"
        )


def _common_policy(base: Environment, candidate: Environment) -> tuple[Policy, str]:
    policy = recorded_strictest([base, candidate])
    if isinstance(policy, StricterPolicy):
        return policy, "since the base and the candidate recorded different rules"
    if all(same_rules(policy.sources[:1], each.policy[:1]) for each in (base, candidate)):
        return policy, "as both runs recorded it"
    return policy, "with today's default, since a run recorded another"


def _pairs(base: Run, candidate: Run, backends: tuple[str, str] | None) -> list[tuple[str, str]]:
    if backends is None:
        names = dict.fromkeys([*base.environment.backends, *candidate.environment.backends])
        return [(name, name) for name in names]
    for side, run, backend in zip(("base", "candidate"), (base, candidate), backends, strict=True):
        if backend not in run.environment.backends:
            meant = slip_of(backend) or spell(backend, run.environment.backends)
            raise GoldenError(
                f"the {side} was not run on {backend} (it has: {', '.join(run.environment.backends)}); "
                + (f"did you mean '{meant}'?" if meant else "correct --backends")
            )
    return [backends]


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
    yield from (staleness(suite, model) for suite, model in candidate.models.items() if model.stale)
    for old_backend, backend in backends:
        if backend in candidate.environment.dies_at_exit and old_backend not in base.environment.dies_at_exit:
            yield f"in the candidate, {dying(backend)}"
    changed = changed_models(base, candidate)
    pairs = (
        (old.status, new.status)
        for _, _, kind, old, new, *_ in outcomes
        if old and new and kind != "not_compared" and old.status != "missing"
        if old.record.case.content_hash == new.record.case.content_hash or new.record.case.suite in changed
    )
    first = next(pairs, None)
    if first is None:
        hint = "goldens, -k and backends, or give --backends"
        yield f"there is nothing to compare: no case ran in both; use the same {hint}"
    # Lost support counts, since only a waiver lets it through.
    elif not any(old in RIGHT or new not in UNTESTED for old, new in (first, *pairs)):
        yield "there is nothing to compare: the candidate's Arm NN ran none of the cases that the runs share"
