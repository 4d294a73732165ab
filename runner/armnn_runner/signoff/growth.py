"""Decides whether a wrong answer is further off in the candidate than it was in the base."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armnn_golden.case import Array
from armnn_golden.diff import comparable, errors
from armnn_golden.policy import Limit, Policy
from armnn_runner.runs.record import Attempt, Golden, Record, Stretch, matched
from armnn_runner.verdicts.judge import Result, limits, stretch_limit
from armnn_runner.verdicts.operators import worst_shares

# An error has grown when it passes this many times the base's, plus the limit.
FACTOR = 1.25
# A fault has spread, and not just moved, when this many times more elements are worse than are better.
_SPREAD = 2


class _Errors(NamedTuple):
    """Of one output: the worst that any attempt gave."""

    sizes: Array
    """For each element. Infinite for a NaN, and throughout an output that is unwritten or misshapen."""
    bias: float

    @property
    def worst(self) -> float:
        return float(self.sizes.max(initial=0))


def growth(base: Result, candidate: Result, policy: Policy, options: Mapping[str, str]) -> str:
    """Says how the error has grown, or nothing if it has not. Both results are of one content."""
    return next(_growths(base, candidate, policy, options), "")


def answers(record: Record) -> list[Attempt]:
    return [attempt for attempt in record.attempts if attempt.outputs]


def _growths(base: Result, candidate: Result, policy: Policy, options: Mapping[str, str]) -> Iterator[str]:
    before, after = answers(base.record), answers(candidate.record)
    if not (before and after):
        return
    yield from _of_operators(base, candidate)
    # Where only one side has its operators measured, the other's limits on the outputs have to serve.
    record = base.record if base.record.legacy and not candidate.record.legacy else candidate.record
    is_steady = len(base.record.attempts) == 1
    for position, limit in enumerate(limits(record, policy, options)):
        old, new = (_errors(attempts, record.goldens, position) for attempts in (before, after))
        for how in _of_output(old, new, record.goldens[position], limit, is_steady):
            yield f"output {position} {how}"
    yield from _of_twins(before, after, record, lambda each: stretch_limit(each, record, policy, options))


def _of_operators(base: Result, candidate: Result) -> Iterator[str]:
    before = worst_shares(base.operators)
    for each in candidate.wrong_operators if before else ():
        old = before.get(each.measured.path, 0.0)
        if old <= 1 or _passes(each.share, old, 1):
            place = each.measured.place
            yield f"operator {place} is off by {each.share:.3g} times its limit, and in the base by {old:.3g}"


def _errors(attempts: Sequence[Attempt], goldens: Sequence[Golden], position: int) -> _Errors:
    golden = goldens[position]

    def sizes(attempt: Attempt) -> Array:
        is_there = len(attempt.outputs) == len(goldens) and position not in attempt.unwritten
        if not (is_there and comparable(attempt.outputs[position], golden.values)):
            return np.full(golden.values.size, math.inf)
        output = matched(attempt.outputs, goldens)[position]
        settled = golden.own.settled(output, golden.values) if golden.own else output
        return np.asarray(np.abs(errors(settled, golden.values)))

    bias = max(abs(attempt.to_golden[position].bias) for attempt in attempts)
    return _Errors(np.max(list(map(sizes, attempts)), axis=0), bias)


def _passes(new: Array | float, old: Array | float, limit: Array | float) -> Array:
    """No limit, however wide, covers a NaN."""
    with np.errstate(over="ignore"):
        return np.asarray((new > FACTOR * old + limit) | (np.isinf(new) & np.isfinite(old)))


def _of_output(old: _Errors, new: _Errors, golden: Golden, limit: Limit, is_steady: bool) -> Iterator[str]:
    unit = " steps" if golden.quantum == 1 else ""
    if _passes(new.worst, old.worst, limit.worst):
        yield f"is off by {new.worst:.3g}{unit}, and in the base by {old.worst:.3g}"

    # The largest error says nothing of the other elements.
    room = np.broadcast_to(limit.by_element(golden.own), golden.values.shape).ravel()
    if math.isfinite(limit.share):
        old_share, new_share = (_share(each.sizes, room) for each in (old, new))
        if _passes(new_share, old_share, 1):
            yield f"is off by {new_share:.3g} times its own limit, and in the base by {old_share:.3g}"
    if _passes(old.worst, new.worst, limit.worst):
        # Another fault, and a smaller one.
        return
    if math.isfinite(old.worst) and _passes(new.bias, old.bias, limit.bias):
        yield f"has a mean error of {new.bias:.3g}{unit}, and in the base of {old.bias:.3g}"
    worse, better = (int(_passes(a.sizes, b.sizes, room).sum()) for a, b in ((new, old), (old, new)))
    if is_steady and worse > _SPREAD * better:
        yield f"is further off than in the base in {worse} of {room.size} elements, and closer in {better}"


def _share(sizes: Array, room: Array) -> float:
    """Elements that have to be exact have no share, and nor has a NaN: either would hide all others."""
    counted = (room > 0) & np.isfinite(sizes)
    with np.errstate(over="ignore"):
        return float((sizes[counted] / room[counted]).max(initial=0))


def _of_twins(
    before: Sequence[Attempt], after: Sequence[Attempt], record: Record, limit_of: Callable[[Stretch], float]
) -> Iterator[str]:
    twins = [attempt.twin for attempt in before if attempt.twin]
    base_told_all = bool(twins) and not any(twin.problem for twin in twins)
    known = [stretch for twin in twins for stretch in twin.stretches]
    for stretch in (each for attempt in after if attempt.twin for each in attempt.twin.stretches):
        at_that_place = [each.error for each in known if set(each.operators) & set(stretch.operators)]
        old, limit = max(at_that_place, default=0.0), limit_of(stretch)
        if (at_that_place or base_told_all) and stretch.error > limit and _passes(stretch.error, old, limit):
            names = ", ".join(f"{index} {record.case.operators[index]}" for index in stretch.operators)
            yield f"operator {names} is {stretch.error:.3g} off the exposed twin, and in the base {old:.3g}"
