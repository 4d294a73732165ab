"""Makes cases of graphs, and tries them: for a wrong result, or for one that is worse than a base's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from armnn_generator.authoring.cases import case_of
from armnn_generator.explain.explanation import Judged, judged
from armnn_generator.networks.crosscheck import with_ties
from armnn_generator.networks.network import read_network
from armnn_generator.search.drawing import Graph
from armnn_golden.case import WHOLE_MODEL_CLASSES, Array, Case, Entry
from armnn_golden.diff import comparable
from armnn_golden.policy import load_policy
from armnn_runner.execution.backend_runner import BackendRunner
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.faults.traits import Profile, profiles
from armnn_runner.runs.record import Record
from armnn_runner.targets.connection import MemoryNotChecked
from armnn_runner.verdicts.judge import RIGHT, WRONG, Result
from armnn_runner.verdicts.symptom import Symptom, symptom_of
from armnn_runner.worker.messages import Stage

SUITE = "found"
_MARGIN = 8


@dataclass(frozen=True, eq=False)
class GraphCase:
    graph: Graph
    case: Case
    """Held to the limits of a single operator. Most graphs meet those, which spares the stepwise check."""

    @cached_property
    def profiles(self) -> list[Profile]:
        return profiles(self.case.model, self.case.inputs)[0]


def oracle_case(graph: Graph) -> Case:
    """With the oracles' outputs, which the reference has yet to confirm."""
    case = case_of(graph.draft, f"{SUITE}/graph")
    return replace(case, tolerance="accumulating") if case.tolerance in WHOLE_MODEL_CLASSES else case


def _magnified(answer: Sequence[Array], exact: Sequence[Array]) -> list[Array]:
    """If the reference's rounding takes much of a float's limit, another order of summing may exceed it."""

    def magnified(ours: Array, theirs: Array) -> Array:
        is_float = ours.dtype == np.float32 and comparable(ours, theirs)
        return np.asarray(theirs + _MARGIN * (ours - theirs)) if is_float else ours

    with np.errstate(all="ignore"):
        return list(map(magnified, answer, exact))


class Referee:
    """Holds the oracles against the reference."""

    def __init__(self, reference: Reference) -> None:
        self._reference, self._policy = reference, load_policy()

    def agreed(self, graphs: Sequence[Graph]) -> list[GraphCase]:
        """For those of the graphs whose answer is beyond doubt."""
        cases = list(map(oracle_case, graphs))
        answers = self._reference.each([(case.model, case.inputs, case.state) for case in cases])
        return [
            GraphCase(graph, replace(case, outputs=answer, made_by=self._reference.name))
            for graph, case, answer in zip(graphs, cases, answers, strict=True)
            if not isinstance(answer, ReferenceFailed)
            and self._policy.accepts(case, _magnified(answer, case.outputs))
        ]

    def as_a_users_model(self, drawn: GraphCase) -> Case:
        """With the class and the ties that `add` would give it."""
        network = read_network(drawn.case.model)
        case = replace(drawn.case, tolerance=network.tolerance)
        return with_ties(network, case) if network.is_single and case.tolerance != "exact" else case


# A fault that reads stray memory can be right by luck, so a difference between builds has to recur.
_REPEATS = 2


class Suspicion(NamedTuple):
    """What a quick run shows of one case."""

    result: Result
    symptom: Symptom | None


def _is_backends_fault(result: Result) -> bool:
    return result.status in WRONG and not result.tflite_is_wrong


class Trial:
    """Any wrong answer, error, crash or hang is a failure."""

    def __init__(self, opened: OpenTarget, backend: str) -> None:
        self.opened, self.backend = opened, backend
        self._runner = opened.runner(backend)

    def quickly(self, cases: Sequence[Case]) -> list[Suspicion]:
        """Many to a process and with no stepwise check, so a symptom is only a suspicion."""
        return [
            Suspicion(result, symptom_of(result) if _is_backends_fault(result) else None)
            for result in quick_results(self._runner, cases)
        ]

    def first_with(self, symptom: Symptom, cases: Sequence[Case]) -> int | None:
        """The position of the first case that shows this symptom in a quick run."""
        results = target_results(self._runner, cases)
        return next((position for position, each in enumerate(results) if symptom_of(each) == symptom), None)

    def failure(self, case: Case) -> Judged | None:
        """The verdict of a run of its own, if that is a failure."""
        found = judged(case, self.opened, self.backend)
        return found if _is_backends_fault(found.result) else None


class Regression(Trial):
    """A failure is what the base gets right, and the target gets wrong or no longer runs."""

    def __init__(self, opened: OpenTarget, backend: str, base: OpenTarget, base_backend: str) -> None:
        super().__init__(opened, backend)
        self.base, self._base_backend, self._base_runner = base, base_backend, base.runner(base_backend)

    def quickly(self, cases: Sequence[Case]) -> list[Suspicion]:
        results = quick_results(self._runner, cases)
        outcomes = [Suspicion(result, None) for result in results]
        doubtful = [position for position, result in enumerate(results) if result.status != "pass"]
        on_base = quick_results(self._base_runner, [cases[n] for n in doubtful])
        for position, base in zip(doubtful, on_base, strict=True):
            if self._is_worse(results[position], base):
                outcomes[position] = Suspicion(results[position], symptom_of(results[position]))
        return outcomes

    def first_with(self, symptom: Symptom, cases: Sequence[Case]) -> int | None:
        for position, result in enumerate(target_results(self._runner, cases)):
            if result.status != "pass" and symptom_of(result) == symptom:
                (base,) = target_results(self._base_runner, [cases[position]])
                if self._is_worse(result, base):
                    return position
        return None

    def failure(self, case: Case) -> Judged | None:
        for _ in range(_REPEATS):
            found = judged(case, self.opened, self.backend)
            if not self._is_worse(found.result, judged(case, self.base, self._base_backend).result):
                return None
        return None if self._base_strays(case) else found

    def _is_worse(self, result: Result, base: Result) -> bool:
        lost_operators = set(base.delegated) - set(result.delegated)
        return base.status in RIGHT and (bool(lost_operators) or _is_backends_fault(result))

    def _base_strays(self, case: Case) -> bool:
        """Whether the base is right only thanks to what its heap happens to hold."""
        try:
            (result,) = quick_results(self._base_runner.unmapping(), [case])
        except MemoryNotChecked:
            return False
        return result.status in WRONG


def _records(runner: BackendRunner, cases: Sequence[Case], stage: Stage) -> Iterator[Record]:
    """A child ends with its first error, and the next starts only if more records are wanted."""
    runner = replace(runner, check_exit=False)
    # Nothing here needs a content hash.
    waiting = [runner.prepare(Entry(c.id, c.operators, c.tolerance, c.source, ""), c) for c in cases]
    while waiting:
        records = runner.run(waiting, [stage]).records
        del waiting[: len(records)]
        yield from records


def target_results(runner: BackendRunner, cases: Sequence[Case]) -> Iterator[Result]:
    return map(runner.judge, _records(runner, cases, "target"))


def quick_results(runner: BackendRunner, cases: Sequence[Case]) -> list[Result]:
    """With a second look wherever TFLite's own kernels may be the ones that fail."""
    results = list(target_results(runner, cases))
    doubtful = [
        position
        for position, result in enumerate(results)
        if result.status in WRONG and len(result.delegated) < len(cases[position].operators)
    ]
    if not runner.worker.target.front_end.falls_back:
        return results
    for position, host in zip(doubtful, _records(runner, [cases[n] for n in doubtful], "host"), strict=True):
        record = results[position].record._replace(without_delegate=host.without_delegate)
        results[position] = runner.judge(record)
    return results
