"""Matches a case, a model or an operator to the declared faults. Nothing else does."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from armnn_runner.faults.declared import Fault, declared_faults
from armnn_runner.faults.traits import SEVERAL_STEPS, Profile
from armnn_runner.runs.models import UserModel
from armnn_runner.runs.run import Environment
from armnn_runner.verdicts.judge import WRONG, Result

# The index of the operator that a case was cut from, after those of the operators and subgraphs around it.
_CUT = re.compile(r"[/-]op-(\d+(?:\.\d+)*)-")


def path_of_cut(case_id: str) -> list[int]:
    """Empty for a case that was not cut from a model."""
    cut = _CUT.search(case_id)
    return list(map(int, cut[1].split("."))) if cut else []


def measured_release(front_end: str, release: str) -> str:
    """Upstream has fixed little, so a release that nobody measured is taken to be as the newest that was,
    unless it is older than all of them."""
    measured = {each for fault in declared_faults().values() for each in fault.releases.get(front_end, ())}
    is_older = release[:1].isdigit() and release < min(measured, default="")
    return release if release in measured or is_older else max(measured, default="")


@cache
def faults_of(front_end: str, release: str, backend: str | None = None) -> list[Fault]:
    """Those that a build has: on one backend, or on any."""
    release = measured_release(front_end, release)
    return [
        fault
        for fault in declared_faults().values()
        if release in fault.releases.get(front_end, ())
        and (backend is None or not fault.backends or backend in fault.backends)
    ]


def faults_in(environment: Environment, backend: str | None = None) -> list[Fault]:
    return faults_of(environment.front_end, environment.armnn["release"], backend)


def stray_faults_in(environment: Environment) -> list[Fault]:
    release = measured_release(environment.front_end, environment.armnn["release"])
    return [fault for fault in faults_in(environment) if release in fault.stray_memory]


def reads_stray_memory(case_id: str) -> bool:
    """Whether a built-in case has such a fault in any build."""
    return any(fault.cases.match(case_id) for fault in _stray_faults())


@cache
def _stray_faults() -> list[Fault]:
    return [fault for fault in declared_faults().values() if fault.stray_memory]


def _fits(fault: Fault, result: Result) -> bool:
    """Whether it does what the result shows."""
    statuses = (result.seen or {result.status}).intersection(WRONG)
    message = result.attempt.message if result.attempt else ""
    has_words = not fault.says or any(words in message for words in fault.says)
    return has_words and not statuses.isdisjoint(fault.statuses)


def explaining(faults: Iterable[Fault], result: Result, suspects: Sequence[Profile]) -> Fault | None:
    """The fault that one of the suspects triggers, and that does what the result shows.

    Of several, one whose own words are in the message comes first, then that of the earliest suspect, and
    then that with the most particular trigger.
    """
    steps = {SEVERAL_STEPS} if result.record.goldens and len(result.record.goldens[0].values) > 1 else set()
    ranked = [
        ((not fault.says, position, fault.sometimes, -len(trigger.needs)), fault)
        for fault in faults
        if _fits(fault, result)
        for position, (operator, traits) in enumerate(suspects)
        for trigger in fault.when
        if trigger.fits(Profile(operator, traits | steps))
    ]
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _suspects(result: Result, graphs: Sequence[Sequence[Profile]]) -> Iterator[Sequence[Profile]]:
    """For each place at which a model goes wrong, the operators that may be to blame."""

    def at(path: Sequence[int]) -> Profile:
        return graphs[path[-2] if len(path) > 1 else 0][path[-1]]

    attempt = result.attempt
    if path := path_of_cut(result.record.case.id):
        yield [at(path)]
    elif result.wrong_operators or any(each.operators for each in result.wrong_stretches):
        yield from ([at(each.measured.path)] for each in result.wrong_operators)
        yield from ([graphs[0][index] for index in each.operators] for each in result.wrong_stretches)
    elif attempt and attempt.fails_from is not None:
        # It may fail only once a later operator reads it.
        yield [*graphs[0][attempt.fails_from :: -1], *(each for graph in graphs[1:] for each in graph)]
    else:
        yield [profile for graph in graphs for profile in graph]


def faults_of_model(
    faults: Sequence[Fault], result: Result, graphs: Sequence[Sequence[Profile]]
) -> list[Fault]:
    """Those that a wrong result of a model with these profiles has met: at most one for each place."""
    if result.status not in WRONG or not graphs:
        return []
    found = (explaining(faults, result, suspects) for suspects in _suspects(result, graphs))
    return list(dict.fromkeys(filter(None, found)))


class KnownFaults:
    """For the results of one run."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self._models = environment, environment.user_models
        self._users: dict[str, tuple[str, ...]] = {}

    def met_by(self, result: Result | None) -> list[Fault]:
        if result is None or result.status not in WRONG:
            return []
        case, faults = result.record.case, faults_in(self._environment, result.record.backend)
        if model := self._models.get(case.suite):
            return faults_of_model(faults, result, model.profiles_of(case))
        return [fault for fault in faults if fault.cases.match(case.id) and _fits(fault, result)][:1]

    def in_users_model(self, result: Result | None) -> tuple[str, ...]:
        """The summaries of those that a failure of a user's model has met."""
        is_users = result and result.record.case.suite in self._models
        return tuple(fault.summary for fault in self.met_by(result)) if is_users else ()

    def models_with(self, result: Result | None) -> tuple[str, ...]:
        """For a built-in case that fails of a known fault, the user's models that have its trigger."""
        is_built_in = result and result.record.case.suite not in self._models
        faults = self.met_by(result) if self._models and is_built_in else []
        for fault in (fault for fault in faults if fault.id not in self._users):
            having = (suite for suite, model in self._models.items() if triggering(model, fault))
            self._users[fault.id] = tuple(having)
        return self._users[faults[0].id] if faults else ()


def triggering(model: UserModel, fault: Fault) -> list[str]:
    """The operators of a model that have the fault's trigger."""
    steps = set() if model.resets_state else {SEVERAL_STEPS}
    profiles = (Profile(name, traits | steps) for name, traits in model.all_profiles())
    return list(dict.fromkeys(each.operator for each in profiles if fault.is_triggered_by(each)))
