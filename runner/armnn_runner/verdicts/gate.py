"""Decides whether a run passes, given its results and what was expected."""

import fnmatch
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from armnn_golden.policy import Policy
from armnn_runner.runs.models import is_as_shipped
from armnn_runner.runs.run import Environment, Run
from armnn_runner.verdicts.expectations import Expectation, Expectations, recorded_expectations
from armnn_runner.verdicts.judge import RIGHT, UNTESTED, WRONG, Result, judge_run
from armnn_runner.verdicts.requirements import staleness, unmet
from armnn_runner.verdicts.scorecard import Scorecard, scorecards


class Ruling(NamedTuple):
    objection: str = ""
    """Why the result fails the run; empty if it does not."""
    expected: str = ""
    """The reason that the expectations give for its status."""


_FINE = Ruling()


@dataclass(frozen=True)
class Gate:
    expectations: Expectations | None
    require_delegation: bool
    interpreter: str

    @classmethod
    def of(cls, environment: Environment) -> "Gate":
        expectations = recorded_expectations(environment)
        return cls(expectations, environment.require_delegation, environment.interpreter)

    def rule(self, result: Result) -> Ruling:
        """The one place where expectations are applied."""
        entries = self.expectations.about(result.record, self.interpreter) if self.expectations else None
        status = result.status
        if status == "pass" and result.reference != "drifted" and not entries:
            return _FINE
        listed = [entry for entry in entries or () if entry.statuses]
        excuse = next((entry for entry in listed if entry.allows(result)), None)
        if listed and not excuse:
            wanted = " or ".join(dict.fromkeys(each for entry in listed for each in entry.statuses))
            advice = "; remove it from the expectations" if status == "pass" else ""
            return Ruling(f"{status}, but {wanted} is expected ({listed[0].where}){advice}")
        if result.unchecked and not excuse:
            return Ruling("it could not be checked")
        is_users_model = is_as_shipped(result.record.case) and not result.record.legacy
        if not excuse and status in UNTESTED and is_users_model:
            return Ruling("none of your model was tested on the backend")
        if not excuse and status in WRONG:
            return Ruling(status)
        if not excuse and status != "pass" and (self.require_delegation or entries is not None):
            return Ruling(f"{status}, but every operator is required to run on the backend")
        expected = excuse.reason if excuse and status != "pass" else ""
        return Ruling(self._drift(result, [entry for entry in entries or () if entry.drifted]), expected)

    def _drift(self, result: Result, listed: Sequence[Expectation]) -> str:
        # A golden that the reference did not make says already that the reference is wrong.
        if result.reference == "drifted" and not listed and result.record.case.source == "reference":
            return f"the live reference ({self.interpreter}) has drifted from the golden"
        if result.reference == "agrees" and listed:
            return f"the live reference agrees, but is expected to drift ({listed[0].where})"
        return ""


@dataclass(frozen=True)
class Verdict:
    run: Run
    policy: Policy
    results: Sequence[Result]
    rulings: Mapping[tuple[str, str], Ruling]
    """By case id and backend."""
    backend_problems: Sequence[str]
    """What fails a backend as a whole."""
    warnings: Sequence[str]

    @cached_property
    def scorecards(self) -> Mapping[tuple[str, str], Scorecard]:
        """Of each user's model, by suite and backend."""
        return scorecards(self.results, self.run.models)

    @cached_property
    def unmet(self) -> Mapping[tuple[str, str], list[str]]:
        """The requirements that each user's model does not meet."""
        return {key: list(unmet(card, self.run.models[key[0]])) for key, card in self.scorecards.items()}

    def objections_to(self, suite: str, backend: str) -> list[str]:
        """What fails a user's model, whatever its results."""
        model = self.run.models[suite]
        return [staleness(suite, model)] * bool(model.stale) + self.unmet[suite, backend]

    @property
    def model_problems(self) -> list[str]:
        stale = [staleness(suite, model) for suite, model in self.run.models.items() if model.stale]
        return [*stale, *(f"in {s} on {b}, {line}" for (s, b), lines in self.unmet.items() for line in lines)]

    @property
    def problems(self) -> list[str]:
        """What fails the run and belongs to no case."""
        missing = sum(result.status == "missing" for result in self.results)
        if not missing:
            return [*self.model_problems, *self.backend_problems]
        unfinished = f"the run is unfinished: {missing} of {len(self.results)} results are missing"
        return [unfinished, *self.model_problems, *self.backend_problems]

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if self.rulings[result.record.key].objection]

    @property
    def passed(self) -> bool:
        return not self.problems and not self.failures


def decide(run: Run, policy: Policy | None = None) -> Verdict:
    """Judges and gates a run, by default under the policy that it was made with."""
    policy = policy or run.environment.load_policy()
    gate = Gate.of(run.environment)
    results = judge_run(run, policy)
    rulings = {result.record.key: gate.rule(result) for result in results}
    tested = {r.record.backend for r in results if r.status in RIGHT or rulings[r.record.key].expected}
    problems = [f"nothing passed on {each}" for each in run.environment.backends if each not in tested]
    known = gate.expectations.dies_at_exit if gate.expectations else ()
    problems += [dying(backend) for backend in run.environment.dies_at_exit if backend not in known]
    warnings = [*run.environment.warnings, *policy.warnings(), *_idle(gate, run)]
    return Verdict(run, policy, results, rulings, problems, warnings)


def dying(backend: str) -> str:
    return f"the process dies as it exits, after any model on {backend}"


def _idle(gate: Gate, run: Run) -> list[str]:
    """Warns of what a user's expectations name, and the run does not have."""
    expectations = gate.expectations
    if not expectations or expectations.shipped:
        return []
    ids, suites = [case.id for case in run.cases], {case.suite for case in run.cases}
    idle = [entry.where for entry in expectations.entries if not any(map(entry.cases.match, ids))]
    idle += [
        f"{expectations.name}, suite {pattern!r}"
        for pattern in expectations.suites or ()
        if not fnmatch.filter(suites, pattern)
    ]
    # Under -k that is most of a sound file, so one line is enough.
    if idle and run.environment.selection:
        others = f", nor do {len(idle) - 1} more" if len(idle) > 1 else ""
        return [f"{idle[0]} matches nothing that was selected{others}"]
    return [f"{where} matches nothing" for where in idle]
