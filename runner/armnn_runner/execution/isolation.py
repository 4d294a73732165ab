"""Runs cases so that each failure is charged to the case, and the party, that caused it."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from armnn_runner.execution.backend_runner import BackendRunner, BatchResult, PreparedCase, against_reference
from armnn_runner.runs.record import Attempt, Record
from armnn_runner.verdicts.judge import WRONG, Result

_FOREVER = 1e9


class _Stray(NamedTuple):
    """A failure that did not recur when its case ran alone."""

    position: int
    symptom: Attempt


def examine(
    runner: BackendRunner, trials: Sequence[PreparedCase], expected: Callable[[Result], bool]
) -> Iterator[list[Record]]:
    """Yields a record for each trial, child by child. An `expected` failure gets no second look."""
    pending = list(trials)
    while pending:
        first = runner.ask(pending)
        ran, records = pending[: len(first.records)], first.records
        stray = _confirm(runner, ran, first, expected)
        if stray is None:
            del pending[: len(ran)]
            yield records
        else:
            # The others are run again, without the one that gets the blame.
            index, record = _trace(runner, ran[: stray.position + 1], stray, records[stray.position])
            del pending[index]
            yield [record]


def _confirm(
    runner: BackendRunner, ran: Sequence[PreparedCase], first: BatchResult, expected: Callable[[Result], bool]
) -> _Stray | None:
    """Replaces each doubtful record of `first` with that of its case alone."""
    for index, record in enumerate(first.records):
        result = runner.judge(record)
        death = first.death if first.death and first.death.job == index else None
        if not death and (result.status not in WRONG or expected(result)):
            continue
        sound = record.reference if result.reference == "agrees" and not death else None
        alone = first.records[index] = _alone(runner, ran[index], sound)
        if runner.judge(alone).status in (*WRONG, "host_error"):
            continue
        reference_dies = alone.reference and alone.reference.outcome in ("crash", "timeout")
        if record.attempts and result.status in WRONG:
            return _Stray(index, record.attempts[0])
        if death and not reference_dies:
            return _Stray(index, Attempt(death.outcome, death.phase, death.message))
    return None


def _alone(runner: BackendRunner, trial: PreparedCase, reference: Attempt | None = None) -> Record:
    """Each party gets a process of its own, so that none can suffer for another."""
    reference = reference or runner.ask([trial], ["reference"]).records[0].reference
    record = runner.ask([trial], ["target"]).records[0]
    attempt = against_reference(record.attempts[0], reference, record)
    record = record._replace(attempts=(attempt,), reference=reference)
    tflite_took_part = len(attempt.delegated or ()) < len(record.case.operators)
    if (
        runner.worker.target.front_end == "delegate"
        and tflite_took_part
        and runner.judge(record).status in WRONG
    ):
        return record._replace(without_delegate=runner.ask([trial], ["host"]).records[0].without_delegate)
    return record


def _trace(
    runner: BackendRunner, ran: Sequence[PreparedCase], stray: _Stray, alone: Record
) -> tuple[int, Record]:
    """Replays ever shorter histories before the last case, to find the one that made it die."""
    *history, victim = ran

    def recurs(count: int) -> bool:
        return bool(runner.ask([*history[:count], victim], lifetime=_FOREVER).death)

    what = stray.symptom.message.partition("\n")[0] or "a wrong output"
    count = len(ran)
    # A wrong answer that depends on what ran before comes from reading stale memory: the case's own fault.
    if stray.symptom.outcome in ("crash", "timeout") and recurs(len(history)):
        count = bisect.bisect_left(range(len(history)), True, key=recurs)
    # Chance can lead a bisection anywhere, so its end has to hold a second and a third time.
    proven = count < len(ran) and all(recurs(count) and not (count and recurs(count - 1)) for _ in range(2))
    if not proven:
        note = f"seen once, after {len(history)} other cases, but not when run alone: {what}"
        return stray.position, alone._replace(
            attempts=(stray.symptom._replace(message=note), *alone.attempts)
        )
    index = count - 1 if count else stray.position
    record = _alone(runner, ran[index])
    blameless = runner.ask([*history[:count], victim], ["reference"], lifetime=_FOREVER).death
    if blameless or runner.judge(record).status in WRONG:
        return index, record
    note = f"damages the process: {victim.blank.case.id} ends in {what} after it"
    return index, record._replace(
        attempts=(record.attempts[0]._replace(outcome="crash", phase="exit", message=note),)
    )
