"""What counts as a failure: a wrong result on the target, or one that is worse than a base's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from armnn_generator.explain.explanation import Judged, judged
from armnn_golden.case import Case, Entry
from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.runs.record import Record
from armnn_runner.targets.connection import MemoryNotChecked
from armnn_runner.verdicts.judge import RIGHT, WRONG, Result
from armnn_runner.verdicts.symptom import Symptom, symptom_of
from armnn_runner.worker.messages import Stage

# A fault that reads stray memory can be right by luck, so a difference between builds has to recur.
_REPEATS = 2


class Suspicion(NamedTuple):
    """What a quick run shows of one case."""

    result: Result
    symptom: Symptom | None


class Trial(Protocol):
    opened: OpenTarget
    backend: str

    def quickly(self, cases: Sequence[Case]) -> list[Suspicion]:
        """Many to a process and with no stepwise check, so a symptom is only a suspicion."""

    def first_with(self, symptom: Symptom, cases: Sequence[Case]) -> int | None:
        """The position of the first case that shows this symptom in a quick run."""

    def failure(self, case: Case) -> Judged | None:
        """The verdict of a run of its own, if that is a failure."""


def _is_backends_fault(result: Result) -> bool:
    return result.status in WRONG and not result.tflite_is_wrong


class Wrongness:
    """Any wrong answer, error, crash or hang is a failure."""

    def __init__(self, opened: OpenTarget, backend: str) -> None:
        self.opened, self.backend = opened, backend
        self._runner = opened.runner(backend)

    def quickly(self, cases: Sequence[Case]) -> list[Suspicion]:
        return [
            Suspicion(result, symptom_of(result) if _is_backends_fault(result) else None)
            for result in quick_results(self._runner, cases)
        ]

    def first_with(self, symptom: Symptom, cases: Sequence[Case]) -> int | None:
        results = target_results(self._runner, cases)
        return next((position for position, each in enumerate(results) if symptom_of(each) == symptom), None)

    def failure(self, case: Case) -> Judged | None:
        found = judged(case, self.opened, self.backend)
        return found if _is_backends_fault(found.result) else None


class Regression:
    """A failure is what the base gets right, and the target gets wrong or no longer runs."""

    def __init__(self, opened: OpenTarget, backend: str, base: OpenTarget, base_backend: str) -> None:
        self.opened, self.backend = opened, backend
        self.base, self._base_backend = base, base_backend
        self._runner, self._base_runner = opened.runner(backend), base.runner(base_backend)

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


def _prepared(runner: BackendRunner, case: Case) -> PreparedCase:
    return runner.prepare(Entry(case.id, case.operators, case.tolerance, case.source, ""), case)


def _records(runner: BackendRunner, cases: Sequence[Case], stage: Stage) -> Iterator[Record]:
    """A child ends with its first error, and the next starts only if more records are wanted."""
    runner = replace(runner, check_exit=False)
    waiting = [_prepared(runner, case) for case in cases]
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
