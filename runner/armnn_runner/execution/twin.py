"""Runs a model's exposed twin, and finds the operators at which the plain run starts to differ from it.

Honest rounding can move the output of a deep quantized model too far for any limit to be sharp. But it
moves the twin's output alike, so a difference between the two comes from what Arm NN does across
operators: fusing them, dropping an unused output, or reusing a buffer.
"""

import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from armnn_golden.case import DTYPE_NAMES, Array
from armnn_golden.diff import SAME, comparable, errors, identical, magnitude, measure
from armnn_golden.twin import Twin, TwinTensor
from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase
from armnn_runner.runs.record import Attempt, Golden, Record, Stretch, TwinCheck

# The twin is taken for the wrong one if its squared error against the reference is this many times larger.
_CLEARLY_WORSE = 4

Tensors = Mapping[int, Array]


class _NoAnswer(Exception):
    """A variant of the model did not run to its end."""


def with_twins(
    runner: BackendRunner, cases: Mapping[str, PreparedCase], records: Iterable[Record]
) -> list[Record]:
    """The records, with the findings of the twin for each case that has one. `cases` are by id."""
    checked = list(records)
    due = [n for n, record in enumerate(checked) if cases[record.case.id].twin and _needs_twin(record)]
    if not due:
        return checked
    runner = replace(runner, timed=False, check_exit=False)
    twins = _twin_cases([(cases[checked[n].case.id], checked[n].attempts[0]) for n in due])
    for position, twin_attempt in zip(due, _run_each(runner, twins), strict=True):
        record = checked[position]
        (plain,) = record.attempts
        check = _check(runner, cases[record.case.id], plain, twin_attempt)
        checked[position] = record._replace(attempts=(plain._replace(twin=check),))
    return checked


def _needs_twin(record: Record) -> bool:
    if len(record.attempts) != 1:
        return False
    (attempt,) = record.attempts
    goldens = [golden.values for golden in record.goldens]
    has_outputs = len(attempt.outputs) == len(goldens) and all(map(comparable, attempt.outputs, goldens))
    is_perfect = all(deviation == SAME for deviation in attempt.to_golden)
    return attempt.outcome == "ran" and attempt.used_backend and has_outputs and not is_perfect


def _twin_cases(pairs: Sequence[tuple[PreparedCase, Attempt]]) -> list[PreparedCase]:
    """Each case's twin, with the plain run's outputs as its goldens, so that equal ones need not travel."""
    twins = []
    model, exposed = None, b""
    for case, plain in pairs:
        assert case.twin
        if case.task.model is not model:
            model, exposed = case.task.model, case.twin.exposing(case.task.model, case.twin.inner)
        task = case.task._replace(model=exposed, goldens=plain.outputs, outputs_wanted=len(plain.outputs))
        goldens = tuple(Golden(output, 0.0, 0.0) for output in plain.outputs)
        twins.append(PreparedCase(case.blank._replace(goldens=goldens), task))
    return twins


def _run_each(runner: BackendRunner, cases: Sequence[PreparedCase]) -> list[Attempt]:
    attempts: list[Attempt] = []
    while len(attempts) < len(cases):
        batch = runner.run(cases[len(attempts) :], ["target"])
        # A death is believed only of a first case; a later one is run again, first.
        trusted = batch.records[: batch.death.task or 1] if batch.death else batch.records
        attempts += [record.attempts[0] for record in trusted]
    return attempts


def _check(runner: BackendRunner, case: PreparedCase, plain: Attempt, twin: Attempt) -> TwinCheck:
    if twin.outcome != "ran":
        return TwinCheck(problem=_why_not(twin))
    if len(twin.outputs) == len(plain.outputs) and all(map(identical, twin.outputs, plain.outputs)):
        return TwinCheck()
    assert case.twin
    stretches: list[Stretch] = []
    try:
        for stretch in _Search(runner, case, case.twin).stretches():
            stretches.append(stretch)
    except _NoAnswer as error:
        return TwinCheck(tuple(stretches), str(error))
    return TwinCheck(
        tuple(stretches), "" if stretches else "it differs from the plain run, but not repeatably"
    )


def _why_not(attempt: Attempt) -> str:
    cause = attempt.message.partition("\n")[0]
    return f"{attempt.outcome} ({cause})" if cause else attempt.outcome


class _Search:
    """Hides some of the twin's outputs again, to find the fewest whose hiding changes a value."""

    def __init__(self, runner: BackendRunner, case: PreparedCase, twin: Twin) -> None:
        self._runner, self._case, self._twin = runner, case, twin
        self._differs: dict[frozenset[int], bool] = {frozenset(): False}
        self._exposed = self._run(hidden=())

    def stretches(self) -> Iterator[Stretch]:
        """One for each place at which a difference starts, from the front of the model to its end."""
        rest = self._twin.inner
        while self.differs(rest):
            hidden = self._fewest(rest)
            yield from self._measured(hidden)
            rest = rest[rest.index(hidden[0]) + 1 :]

    def _run(self, hidden: Sequence[int], *, on_reference: bool = False) -> Tensors:
        shown = [tensor for tensor in self._twin.inner if tensor not in hidden]
        task = self._case.task._replace(model=self._twin.exposing(self._case.task.model, shown))
        batch = self._runner.run(
            [PreparedCase(self._case.blank, task)], ["reference" if on_reference else "target"]
        )
        (record,) = batch.records
        attempt = record.reference if on_reference else record.attempts[0]
        assert attempt
        tensors = [*self._twin.outputs, *shown]
        if attempt.outcome != "ran" or len(attempt.outputs) != len(tensors):
            raise _NoAnswer(_why_not(attempt))
        return dict(zip(tensors, attempt.outputs, strict=True))

    def differs(self, hidden: Sequence[int]) -> bool:
        key = frozenset(hidden)
        if key not in self._differs:
            values = self._run(hidden)
            self._differs[key] = not all(identical(values[each], self._exposed[each]) for each in values)
        return self._differs[key]

    def _fewest(self, candidates: Sequence[int]) -> list[int]:
        """The earliest few of the candidates that make a difference, as all of them together do."""

        def differs_up_to(end: int) -> bool:
            return self.differs(candidates[:end])

        def is_same_from(start: int) -> bool:
            return not self.differs(candidates[start:end])

        end = bisect.bisect_left(range(len(candidates)), True, lo=1, key=differs_up_to)
        start = bisect.bisect_left(range(end), True, lo=1, key=is_same_from) - 1
        hidden = list(candidates[start:end])
        # A buffer can be reused far from where it was written, with bystanders in between.
        for tensor in hidden[1:-1]:
            fewer = [each for each in hidden if each != tensor]
            if self.differs(fewer):
                hidden = fewer
        return hidden

    def _measured(self, hidden: Sequence[int]) -> Iterator[Stretch]:
        values = self._run(hidden)
        units = self._twin.honest_units(hidden)
        involved = {each.operator for each in self._twin.tensors if each.tensor in hidden}
        for origin in self._origins(values):
            plain, exposed = values[origin.tensor], self._exposed[origin.tensor]
            stretch = Stretch(
                operators=tuple(sorted({*involved, origin.operator})),
                error=measure(plain, exposed).worst,
                units=units[origin.tensor],
                dtype=DTYPE_NAMES[exposed.dtype],
                quantized=origin.quantized,
                scale=magnitude(exposed),
            )
            is_large = stretch.error > stretch.honest_error
            if is_large and self._is_twin_wrong(origin.tensor, plain, hidden):
                raise _NoAnswer(f"it is itself wrong at operator {origin.operator}")
            yield stretch

    def _origins(self, values: Tensors) -> Iterator[TwinTensor]:
        """The tensors that differ from the twin's, although nothing that they come from is seen to."""
        moved: set[int] = set()
        for each in self._twin.tensors:
            inherits = not moved.isdisjoint(each.sources)
            differs = each.tensor in values and not identical(values[each.tensor], self._exposed[each.tensor])
            if differs and not inherits:
                yield each
            if differs or (inherits and each.tensor not in values):
                moved.add(each.tensor)

    def _is_twin_wrong(self, tensor: int, plain: Array, hidden: Sequence[int]) -> bool:
        """Arm NN may have a fault that shows only in a tensor that is an output: no fault of this model."""
        try:
            reference = self._run(hidden, on_reference=True)[tensor]
        except _NoAnswer:
            return False
        twin_error = _squared_error(self._exposed[tensor], reference)
        return twin_error > _CLEARLY_WORSE * _squared_error(plain, reference)


def _squared_error(values: Array, reference: Array) -> float:
    if not comparable(values, reference):
        return np.inf
    with np.errstate(over="ignore"):
        return float(np.square(errors(values, reference)).sum())
