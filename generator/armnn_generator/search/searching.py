"""A search from its first graph to its last: runs them on each backend, and traces each failure's cause."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from armnn_generator.search.causes import Cause, ShrunkFailure, is_neighbour, smallest_failure
from armnn_generator.search.drawing import Graph, build, draw_graph
from armnn_generator.search.findings import Reproduced, Summary, uninterrupted, write_finding
from armnn_generator.search.trials import GraphCase, Referee, Trial, oracle_case
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Progress
from armnn_golden.storage.store import builtin_store
from armnn_runner.execution.reference import Reference
from armnn_runner.faults.declared import Fault, Trigger
from armnn_runner.faults.traits import profiles
from armnn_runner.verdicts.judge import RIGHT, Result
from armnn_runner.verdicts.known_faults import explaining
from armnn_runner.verdicts.symptom import Symptom, symptom_of

# One in so many graphs keeps its suspect operators, which shows a trigger that is too broad.
_UNSTEERED = 8
_FAILURES_TO_TRUST = 3


@dataclass(frozen=True)
class Known:
    """What a finding may be explained by."""

    faults: Sequence[Fault] = ()
    expected: Sequence[tuple[Case, str]] = ()
    """The cases that a user expects to fail, each with the reason."""


@dataclass(eq=False)
class _Lead:
    """A trigger that has meant a failure in this search."""

    trigger: Trigger
    cause: Cause
    status: str
    message: str = ""
    """What the failure has to say, where the trigger alone is not enough."""
    failures: int = 1
    passes: int = 0

    @property
    def always_fails(self) -> bool:
        return self.failures >= _FAILURES_TO_TRUST and not self.passes and not self.message

    def fits(self, symptom: Symptom) -> bool:
        return self.status == symptom.status and self.message in ("", symptom.message)


class Examiner:
    def __init__(
        self, trial: Trial, referee: Referee, known: Known, on_new_cause: Callable[[Cause], None]
    ) -> None:
        self.trial = trial
        self.reached = 0
        """The graphs of which the backend took an operator, or died trying."""
        self.unrepeatable = 0
        """The crashes that did not recur when their graph ran alone."""
        self._referee, self._known, self._on_new_cause = referee, known, on_new_cause
        self._causes: list[Cause] = []
        self._leads: dict[tuple[Trigger, str], _Lead] = {}
        self._seen = 0
        self._has_further_fault = cache(self._fails_what_should_pass)

    def examine(self, batch: Sequence[GraphCase], has_time: Callable[[], bool]) -> set[str]:
        """Returns the seeds of the graphs whose failure there was no time to look into.

        A graph that fails is run again without the operator to blame, which may have hidden a fault.
        """
        waiting = self._steered(batch)
        unjudged = set()
        while waiting:
            suspicions = self.trial.quickly([each.case for each in waiting])
            self.reached += sum(bool(each.symptom or each.result.delegated) for each in suspicions)
            rests = []
            for drawn, (result, symptom) in zip(waiting, suspicions, strict=True):
                if symptom is None:
                    self._count_passes(drawn, result)
                elif has_time():
                    rests.append(self._traced(drawn, symptom))
                else:
                    unjudged.add(drawn.graph.plan.seed)
            waiting = self._referee.agreed([rest for rest in rests if rest])
        return unjudged

    def _leads_in(self, drawn: GraphCase) -> Iterator[tuple[int, _Lead]]:
        for node, profile in enumerate(drawn.profiles):
            yield from ((node, lead) for lead in self._leads.values() if lead.trigger.fits(profile))

    def _steered(self, batch: Sequence[GraphCase]) -> list[GraphCase]:
        """Without the operators that are sure to fail of a cause that has been found."""
        kept, rests = [], []
        for drawn in batch:
            self._seen += 1
            nodes = [node for node, lead in self._leads_in(drawn) if lead.always_fails]
            if nodes and self._seen % _UNSTEERED:
                rests.append(_without(drawn.graph, nodes))
            else:
                kept.append(drawn)
        return kept + self._referee.agreed([rest for rest in rests if rest])

    def _count_passes(self, drawn: GraphCase, result: Result) -> None:
        for node, lead in self._leads_in(drawn):
            lead.passes += result.status in RIGHT and node in result.delegated

    def _traced(self, drawn: GraphCase, symptom: Symptom) -> Graph | None:
        """Finds the cause of a failure, and returns what is left to try of its graph."""
        for node, lead in sorted(self._leads_in(drawn), key=lambda pair: pair[1].passes / pair[1].failures):
            if lead.fits(symptom) and (lead.always_fails or self._fails_alone(drawn, node, lead, symptom)):
                lead.failures += 1
                lead.cause.count += 1
                return _without(drawn.graph, [node])
        failure = smallest_failure(drawn.graph, symptom, self.trial, self._referee)
        if not failure:
            self.unrepeatable += symptom.status == "crash"
            return None
        self._note(failure)
        return build(drawn.graph.plan.without({failure.shrunk.graph.step_keys[failure.focus]}))

    def _fails_alone(self, drawn: GraphCase, node: int, lead: _Lead, symptom: Symptom) -> bool:
        plan, key = drawn.graph.plan, drawn.graph.step_keys[node]
        needs_neighbours = any(map(is_neighbour, frozenset[str]().union(*lead.trigger.needs)))
        graph = build(plan.around(key) if needs_neighbours else plan.only({key}))
        return graph is not None and self.trial.first_with(symptom, [oracle_case(graph)]) is not None

    def _note(self, failure: ShrunkFailure) -> None:
        fault = self._known_fault(failure)
        reason = fault.summary if fault else self._expected_reason(failure)
        alike = (each for each in self._causes if each.known == reason)
        cause = next((each for each in alike if reason or failure.is_like(each.example)), None)
        if cause is None:
            cause = Cause(failure, reason, fault.id if fault else "", count=1)
            self._causes.append(cause)
            self._on_new_cause(cause)
        else:
            cause.count += 1
        # A trigger that is not enough by itself would take another fault's failures for its own.
        status, message = failure.symptom
        if fault and not (fault.sometimes or fault.says):
            leads = [_Lead(trigger, cause, status) for trigger in fault.when]
        else:
            leads = [_Lead(_trigger_of(failure), cause, status)]
            if fault and message:
                leads += [_Lead(trigger, cause, status, message) for trigger in fault.when]
        for lead in leads:
            self._leads.setdefault((lead.trigger, lead.message), lead)

    def _known_fault(self, failure: ShrunkFailure) -> Fault | None:
        fault = explaining(self._known.faults, failure.judged.result, failure.shrunk.profiles)
        if fault and fault.sometimes and not fault.says:
            operators = {each.operator for each in failure.shrunk.profiles if fault.is_triggered_by(each)}
            if any(self._has_further_fault(operator, failure.symptom.status) for operator in operators):
                return None
        return fault

    def _fails_what_should_pass(self, operator: str, status: str) -> bool:
        """Whether a built-in case of the operator fails in this way, though it has no known fault."""
        store = builtin_store()
        manifest, suite = store.version(), operator.lower()
        if suite not in manifest.suites:
            return False
        file = store.suite(manifest, suite)
        sound = [e for e in file.entries if not any(fault.cases.match(e.id) for fault in self._known.faults)]
        symptoms = (each.symptom for each in self.trial.quickly(list(file.cases(sound))))
        return any(symptom and symptom.status == status for symptom in symptoms)

    def _expected_reason(self, failure: ShrunkFailure) -> str:
        """That of a case which has all that the failure needs, and fails as it does."""
        for case, reason in self._known.expected:
            found = self.trial.failure(case) if failure.is_within(profiles(case.model)[0]) else None
            if found and symptom_of(found.result) == failure.symptom:
                return reason
        return ""


def _trigger_of(failure: ShrunkFailure) -> Trigger:
    """Often too broad, which its passes will show."""
    operator, traits = failure.needs[failure.focus]
    return Trigger(frozenset([operator]), tuple(frozenset([trait]) for trait in sorted(traits)))


def _without(graph: Graph, nodes: Sequence[int]) -> Graph | None:
    return build(graph.plan.without({graph.step_keys[node] for node in nodes}))


_BATCH, _SLOW_BATCH = 32, 16
# With so many graphs drawn and none agreed on, none ever will be.
_HOPELESS = 500


@dataclass(frozen=True)
class Scope:
    """Which graphs to try. The search ends with `count` if that is given, and otherwise with `seconds`."""

    seed: int
    operators: Sequence[str]
    seconds: float
    count: int | None


class Search:
    def __init__(
        self,
        scope: Scope,
        trials: Mapping[Trial, Known],
        reference: Reference,
        folder: Path,
        on_finding: Callable[[Reproduced], None],
    ) -> None:
        self._scope, self._folder, self._on_finding = scope, folder, on_finding
        self._referee = Referee(reference)
        self._examiners = [
            Examiner(trial, self._referee, known, partial(self._write, trial))
            for trial, known in trials.items()
        ]
        is_slow = any(trial.opened.worker.emulated or trial.backend.startswith("Gpu") for trial in trials)
        self._batch = _SLOW_BATCH if is_slow else _BATCH
        self._findings: list[Reproduced] = []
        self._drawn = self._tried = 0
        self._start = time.monotonic()

    def summary(self, *, interrupted: bool = False) -> Summary:
        unrepeatable = sum(each.unrepeatable for each in self._examiners)
        seconds = time.monotonic() - self._start
        return Summary(self._scope.seed, self._tried, seconds, self._findings, unrepeatable, interrupted)

    @property
    def idle_backends(self) -> list[str]:
        """Those that never ran an operator, and so were not tested."""
        return [each.trial.backend for each in self._examiners if not each.reached]

    def run(self, progress: Progress) -> None:
        scope = self._scope

        def has_time() -> bool:
            so_far = self.summary()
            found = f"{len(so_far.new)} new and {len(so_far.known)} known findings"
            share = so_far.tried / scope.count if scope.count else so_far.seconds / scope.seconds
            if share < 1:
                done = (so_far.tried, scope.count) if scope.count else (so_far.seconds, scope.seconds)
                progress(f"{found} ({'graphs' if scope.count else 'seconds'})", *map(int, done))
            return bool(scope.count) or share < 1

        while has_time() and self._tried != scope.count:
            self._try(min(self._batch, scope.count - self._tried) if scope.count else self._batch, has_time)

    def _try(self, count: int, has_time: Callable[[], bool]) -> None:
        scope = self._scope
        graphs = [draw_graph(scope.seed, self._drawn + n, scope.operators) for n in range(count)]
        self._drawn += count
        agreed = self._referee.agreed(graphs)
        if not self._tried and not agreed and self._drawn >= _HOPELESS:
            raise GoldenError(f"the reference and the oracles agree on none of {self._drawn} graphs")
        self._tried += len(agreed)
        unjudged = [examiner.examine(agreed, has_time) for examiner in self._examiners]
        self._tried -= len(set[str]().union(*unjudged))

    def _write(self, trial: Trial, cause: Cause) -> None:
        with uninterrupted():
            self._findings.append(write_finding(cause, trial.opened, self._folder, self._findings))
        self._on_finding(self._findings[-1])
