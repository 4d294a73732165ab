"""Runs cases so that each failure is charged to the case, and the party, that caused it."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from armnn_runner.execution.backend_runner import BackendRunner, BatchResult, PreparedCase, against_reference
from armnn_runner.runs.record import DEATHS, Attempt, Record
from armnn_runner.targets.connection import MemoryNotChecked
from armnn_runner.verdicts.judge import WRONG, Result

_FOREVER = 1e9
# Luck can lead a bisection anywhere, so its end has to hold again this many times.
_CONFIRMATIONS = 2


class _Stray(NamedTuple):
    """A failure that did not recur when its case ran alone."""

    position: int
    symptom: Attempt

    @property
    def summary(self) -> str:
        return self.symptom.message.partition("\n")[0] or "a wrong output"


def examine(
    runner: BackendRunner, cases: Sequence[PreparedCase], expected: Callable[[Result], bool]
) -> Iterator[list[Record]]:
    """Yields a record for each case, child by child. An `expected` failure gets no second look."""
    pending = list(cases)
    while pending:
        first = runner.run(pending)
        ran, records = pending[: len(first.records)], first.records
        stray = _confirm(runner, ran, first, expected)
        if stray is None:
            del pending[: len(ran)]
            yield records
        else:
            # The others are run again, without the one that gets the blame.
            index, record = _blame(runner, ran[: stray.position + 1], stray, records[stray.position])
            del pending[index]
            yield [record]


def _confirm(
    runner: BackendRunner, ran: Sequence[PreparedCase], first: BatchResult, expected: Callable[[Result], bool]
) -> _Stray | None:
    """Replaces each doubtful record of `first` with that of its case alone."""
    for index, record in enumerate(first.records):
        result = runner.judge(record)
        death = first.death if first.death and first.death.task == index else None
        if not death and (result.status not in WRONG or expected(result)):
            continue
        sound_reference = record.reference if result.reference == "agrees" and not death else None
        alone = first.records[index] = run_alone(runner, ran[index], sound_reference)
        again = runner.judge(alone)
        if again.status in (*WRONG, "host_error") and not again.unchecked:
            continue
        if record.attempts and result.status in WRONG:
            return _Stray(index, record.attempts[0])
        reference_dies = alone.reference and alone.reference.outcome in DEATHS
        if death and not reference_dies:
            return _Stray(index, Attempt(death.outcome, death.phase, death.message))
    return None


def run_alone(runner: BackendRunner, case: PreparedCase, reference: Attempt | None = None) -> Record:
    """Each party gets a process of its own, so that none can suffer for another."""
    reference = reference or case.reference or runner.run([case], ["reference"]).records[0].reference
    record = runner.run([case], ["target"]).records[0]
    attempt = against_reference(record.attempts[0], reference, record)
    record = record._replace(attempts=(attempt,), reference=reference)
    some_declined = len(attempt.delegated or ()) < len(record.case.operators)
    tflite_took_part = some_declined and runner.worker.target.front_end.falls_back
    if tflite_took_part and runner.judge(record).status in WRONG:
        return record._replace(without_delegate=runner.run([case], ["host"]).records[0].without_delegate)
    return record


def unmapped_alone(runner: BackendRunner, case: PreparedCase, reference: Attempt | None = None) -> Record:
    """As `run_alone`, with freed memory unmapped."""
    record = run_alone(runner.unmapping(), case, reference)
    (attempt,) = record.attempts
    note = "\n".join(filter(None, [attempt.message, "seen with freed memory unmapped"]))
    return record._replace(attempts=(attempt._replace(message=note, unmapped=True),))


def _memory_fault(runner: BackendRunner, ran: Sequence[PreparedCase]) -> tuple[int, Record] | None:
    """A case that crashes by itself once freed memory is unmapped, and its record; the latest first."""
    checker = runner.unmapping()
    for index in reversed(range(len(ran))):
        with suppress(MemoryNotChecked):
            death = checker.run([ran[index]], ["target"]).death
            if not (death and death.outcome == "crash"):
                continue
            record = unmapped_alone(runner, ran[index])
            if record.attempts[0].outcome == "crash" and runner.judge(record).status in WRONG:
                return index, record
    return None


def _deadly_history(
    runner: BackendRunner, history: Sequence[PreparedCase], victim: PreparedCase
) -> int | None:
    """The fewest of the earlier cases after which the victim dies; None if no number does it each time."""

    def dies_after(count: int) -> bool:
        return bool(runner.run([*history[:count], victim], lifetime=_FOREVER).death)

    def is_turning_point(count: int) -> bool:
        return dies_after(count) and (count == 0 or not dies_after(count - 1))

    if not dies_after(len(history)):
        return None
    count = bisect.bisect_left(range(len(history)), True, key=dies_after)
    return count if all(is_turning_point(count) for _ in range(_CONFIRMATIONS)) else None


def _blame(
    runner: BackendRunner, ran: Sequence[PreparedCase], stray: _Stray, alone: Record
) -> tuple[int, Record]:
    """Which of the cases caused the last one's stray failure, and its record."""
    # Whether a use after free kills depends on what ran before, so bisecting would blame one of those.
    if fault := _memory_fault(runner, ran):
        return fault
    *history, victim = ran
    # A wrong answer that depends on what ran before comes from reading stale memory: the case's own fault.
    count = _deadly_history(runner, history, victim) if stray.symptom.outcome in DEATHS else None
    if count is None:
        note = f"seen once, after {len(history)} other cases, but not when run alone: {stray.summary}"
        attempts = stray.symptom._replace(message=note), *alone.attempts
        return stray.position, alone._replace(attempts=attempts)
    culprit = count - 1 if count else stray.position
    record = run_alone(runner, ran[culprit])
    reference_is_to_blame = runner.run([*history[:count], victim], ["reference"], lifetime=_FOREVER).death
    if reference_is_to_blame or runner.judge(record).status in WRONG:
        return culprit, record
    note = f"damages the process: {victim.blank.case.id} ends in {stray.summary} after it"
    crashed = record.attempts[0]._replace(outcome="crash", phase="exit", message=note)
    return culprit, record._replace(attempts=(crashed,))
