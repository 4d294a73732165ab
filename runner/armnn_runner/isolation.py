"""Runs cases so that each failure is charged to the case, and the party, that caused it."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from armnn_golden.diff import identical
from armnn_runner.bench import Bench, Round, Trial, against_reference
from armnn_runner.judge import WRONG, Result
from armnn_runner.record import Attempt, Record, Timing

_FOREVER = 1e9


class _Stray(NamedTuple):
    """A failure that did not recur when its case ran alone."""

    position: int
    symptom: Attempt


def examine(
    bench: Bench, trials: Sequence[Trial], expected: Callable[[Result], bool]
) -> Iterator[list[Record]]:
    """Yields a record for each trial, child by child. An `expected` failure gets no second look."""
    pending = list(trials)
    while pending:
        first = bench.ask(pending)
        ran, records = pending[: len(first.records)], first.records
        stray = _confirm(bench, ran, first, expected)
        if stray is None:
            del pending[: len(ran)]
            yield records
        else:
            # The others are run again, without the one that gets the blame.
            index, record = _trace(bench, ran[: stray.position + 1], stray, records[stray.position])
            del pending[index]
            yield [record]


def _confirm(
    bench: Bench, ran: Sequence[Trial], first: Round, expected: Callable[[Result], bool]
) -> _Stray | None:
    """Replaces each doubtful record of `first` with that of its case alone."""
    for index, record in enumerate(first.records):
        result = bench.judge(record)
        death = first.death if first.death and first.death.job == index else None
        if not death and (result.status not in WRONG or expected(result)):
            continue
        sound = record.reference if result.reference == "agrees" and not death else None
        alone = first.records[index] = _alone(bench, ran[index], sound)
        if bench.judge(alone).status in (*WRONG, "host_error"):
            continue
        reference_dies = alone.reference and alone.reference.outcome in ("crash", "timeout")
        if record.attempts and result.status in WRONG:
            return _Stray(index, record.attempts[0])
        if death and not reference_dies:
            return _Stray(index, Attempt(death.outcome, death.phase, death.message))
    return None


def _alone(bench: Bench, trial: Trial, reference: Attempt | None = None) -> Record:
    """Each party gets a process of its own, so that none can suffer for another."""
    reference = reference or bench.ask([trial], ["reference"]).records[0].reference
    record = bench.ask([trial], ["target"]).records[0]
    attempt = against_reference(record.attempts[0], reference, record)
    record = record._replace(attempts=(attempt,), reference=reference)
    tflite_took_part = len(attempt.delegated or ()) < len(record.case.operators)
    if (
        bench.worker.target.front_end == "delegate"
        and tflite_took_part
        and bench.judge(record).status in WRONG
    ):
        return record._replace(without_delegate=bench.ask([trial], ["host"]).records[0].without_delegate)
    return record


def _trace(bench: Bench, ran: Sequence[Trial], stray: _Stray, alone: Record) -> tuple[int, Record]:
    """Replays ever shorter histories before the last case, to find the one that made it die."""
    *history, victim = ran

    def recurs(count: int) -> bool:
        return bool(bench.ask([*history[:count], victim], lifetime=_FOREVER).death)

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
    record = _alone(bench, ran[index])
    blameless = bench.ask([*history[:count], victim], ["reference"], lifetime=_FOREVER).death
    if blameless or bench.judge(record).status in WRONG:
        return index, record
    note = f"damages the process: {victim.blank.case.id} ends in {what} after it"
    return index, record._replace(
        attempts=(record.attempts[0]._replace(outcome="crash", phase="exit", message=note),)
    )


def combine(repeats: Sequence[Record]) -> Record:
    """One record for the repeats of a case. It keeps each different answer once, and every time."""
    attempts: list[Attempt] = []
    for attempt in (attempt for record in repeats for attempt in record.attempts):
        if not any(_same(attempt, kept) for kept in attempts):
            attempts.append(attempt)
    timings = [record.timing for record in repeats if record.timing]
    return repeats[0]._replace(
        attempts=tuple(attempts),
        without_delegate=next((r.without_delegate for r in repeats if r.without_delegate), None),
        timing=Timing(*(sum(column, ()) for column in zip(*timings, strict=True))) if timings else None,
    )


def _same(one: Attempt, other: Attempt) -> bool:
    facts = [(a.outcome, a.phase, a.delegated, a.unwritten, len(a.outputs)) for a in (one, other)]
    return facts[0] == facts[1] and all(map(identical, one.outputs, other.outputs))
