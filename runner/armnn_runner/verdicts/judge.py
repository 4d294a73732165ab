"""Turns a record into a status under a policy."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from armnn_golden.case import CALLING_OPERATORS
from armnn_golden.diff import Deviation, identical
from armnn_golden.policy import Limit, Policy
from armnn_runner.runs.record import Attempt, Golden, Record, Stretch, deviations
from armnn_runner.runs.run import Run
from armnn_runner.targets.options import options_for

Status = Literal[
    "pass",
    "partial",
    "unsupported",
    "host_error",
    "mismatch",
    "error",
    "crash",
    "timeout",
    "flaky",
    "missing",
]
STATUSES: tuple[Status, ...] = get_args(Status)
RIGHT, UNTESTED, WRONG = STATUSES[:2], STATUSES[2:4], STATUSES[4:]

Agreement = Literal["agrees", "drifted", "unavailable"]

_FAILED_NODE = re.compile(r"Node number (\d+) \(\w+\) failed to invoke")


class Result(NamedTuple):
    record: Record
    status: Status
    reference: Agreement
    attempt: Attempt | None
    """The attempt that the status describes; of a flaky result, the worst."""
    seen: frozenset[Status] = frozenset()
    """The statuses that several attempts had."""
    wrong_stretches: tuple[Stretch, ...] = ()
    """Where the attempt differs from its exposed twin by more than rounding explains."""

    @property
    def delegated(self) -> tuple[int, ...]:
        return (self.attempt.delegated or ()) if self.attempt else ()

    @property
    def declined(self) -> bool:
        """Whether the backend took nothing, and TFLite ran the model to its end."""
        return self.attempt is not None and self.attempt.outcome == "ran" and not self.attempt.used_backend

    @property
    def fallback(self) -> tuple[str, ...]:
        """The operators that are known to have been left to TFLite."""
        if not self.attempt or self.attempt.delegated is None:
            return ()
        taken = set(self.attempt.delegated)
        return tuple(name for index, name in enumerate(self.record.case.operators) if index not in taken)


def limits(record: Record, policy: Policy, options: Mapping[str, str]) -> list[Limit]:
    case, backend = record.case, record.backend
    return [
        policy.tolerance(case, golden.values, backend, options).limit(*golden) for golden in record.goldens
    ]


def within(measured: Sequence[Deviation], bounds: Sequence[Limit]) -> bool:
    """Never true of something that was not measured."""
    return 0 < len(measured) == len(bounds) and all(map(Limit.allows, bounds, measured))


def judge(record: Record, policy: Policy, options: Mapping[str, str]) -> Result:
    """`options` are those that the record's backend ran with."""
    bounds = limits(record, policy, options)
    reference: Agreement = "unavailable"
    if record.reference and record.reference.outcome == "ran":
        reference = "agrees" if within(record.reference.to_golden, bounds) else "drifted"
    if not record.attempts:
        return Result(record, "missing", reference, None)
    if len(record.attempts) == 1:
        return _judge_attempt(record.attempts[0], record, bounds, reference, policy, options)
    # Of several attempts with one status, the first stands for it.
    seen: dict[Status, Result] = {}
    for attempt in record.attempts:
        result = _judge_attempt(attempt, record, bounds, reference, policy, options)
        seen.setdefault(result.status, result)
    worst = seen[max(seen, key=STATUSES.index)]
    return worst._replace(status="flaky" if len(seen) > 1 else worst.status, seen=frozenset(seen))


def _judge_attempt(
    attempt: Attempt,
    record: Record,
    bounds: Sequence[Limit],
    reference: Agreement,
    policy: Policy,
    options: Mapping[str, str],
) -> Result:
    stretches = _wrong_stretches(attempt, record, policy, options) if attempt.twin else ()
    status = _status(attempt, record, bounds, reference, stretches)
    return Result(record, status, reference, attempt, wrong_stretches=stretches)


def stretch_limit(stretch: Stretch, record: Record, policy: Policy, options: Mapping[str, str]) -> float:
    """What honest rounding explains, or the case's budget for such a tensor if that is more."""
    tolerance = policy.tolerance(record.case, np.empty(0, stretch.dtype), record.backend, options)
    if tolerance.has_budget(np.dtype(stretch.dtype), stretch.quantized):
        return max(stretch.honest_error, tolerance.worst(float(stretch.quantized), stretch.scale))
    # A budget for the outputs alone, such as a float one, still says that the user accepts such errors.
    if all(_has_budget(golden, record, policy, options) for golden in record.goldens):
        return math.inf
    return stretch.honest_error * max(tolerance.spread, 1) if stretch.honest_error else 0.0


def _has_budget(golden: Golden, record: Record, policy: Policy, options: Mapping[str, str]) -> bool:
    tolerance = policy.tolerance(record.case, golden.values, record.backend, options)
    return tolerance.has_budget(golden.values.dtype, bool(golden.quantum))


def _wrong_stretches(
    attempt: Attempt, record: Record, policy: Policy, options: Mapping[str, str]
) -> tuple[Stretch, ...]:
    stretches = attempt.twin.stretches if attempt.twin else ()
    return tuple(each for each in stretches if each.error > stretch_limit(each, record, policy, options))


def _status(
    attempt: Attempt,
    record: Record,
    bounds: Sequence[Limit],
    reference: Agreement,
    wrong_stretches: Sequence[Stretch],
) -> Status:
    if attempt.outcome == "refused":
        return "unsupported"
    whole = len(attempt.delegated or ()) == len(record.case.operators)
    right = (
        not attempt.unwritten
        and within(attempt.to_golden, bounds)
        and (reference != "agrees" or within(attempt.to_reference, bounds))
    )
    if attempt.outcome == "ran" and right:
        if wrong_stretches:
            return "mismatch"
        if not attempt.used_backend:
            return "unsupported"
        return "pass" if whole else "partial"
    if _is_known_of_tflite(attempt, record, bounds):
        return "unsupported"
    if not whole and _is_tflites_fault(attempt, record, bounds):
        return "host_error"
    # Whether a wrong answer also brings the process down is luck, and a status should not be.
    if attempt.outcome == "ran" or (attempt.outputs and attempt.used_backend and not right):
        return "mismatch"
    return attempt.outcome


def _is_known_of_tflite(attempt: Attempt, record: Record, bounds: Sequence[Limit]) -> bool:
    """Whether TFLite alone gave its usual answer, from which the golden differs on purpose."""
    is_usual = attempt.outcome == "ran" and within(attempt.to_reference, bounds)
    return is_usual and not attempt.used_backend and record.case.source != "reference"


def _is_tflites_fault(attempt: Attempt, record: Record, bounds: Sequence[Limit]) -> bool:
    if record.without_delegate:
        return _fails_alike(attempt, record.without_delegate, record, bounds)
    # A run of format 1 does not say what the backend took inside a subgraph.
    took_nothing = not attempt.used_backend and CALLING_OPERATORS.isdisjoint(record.case.operators)
    return attempt.outcome == "ran" and took_nothing


def _fails_alike(attempt: Attempt, host: Attempt, record: Record, bounds: Sequence[Limit]) -> bool:
    if attempt.outcome == "error" and host.outcome != "ran" and _failed_in_tflites_kernel(attempt, record):
        # Without the delegate, TFLite may give up sooner, at an operator that the backend has.
        return True
    if attempt.outcome != host.outcome:
        return False
    if attempt.outcome != "ran":
        # The delegate's notes on what it declined come before TFLite's own message.
        (phase, remark), (host_phase, cause) = _cause(attempt), _cause(host)
        return phase == host_phase and (remark.endswith(cause) if cause else attempt.delegated == ())
    return (
        not attempt.unwritten
        and not within(host.to_golden, bounds)
        and within(deviations(attempt.outputs, host.outputs, record.goldens), bounds)
    )


def _failed_in_tflites_kernel(attempt: Attempt, record: Record) -> bool:
    """Whether TFLite names an operator that was left to it. Only its message says which node failed."""
    nodes = [int(number) for number in _FAILED_NODE.findall(attempt.message)]
    operators = record.case.operators
    if len(nodes) != 1 or attempt.delegated is None or not CALLING_OPERATORS.isdisjoint(operators):
        return False
    return nodes[0] < len(operators) and nodes[0] not in attempt.delegated


def _cause(attempt: Attempt) -> tuple[str, str]:
    # TFLite appends node numbers and the delegate's name to its own message; both follow the first remark.
    return attempt.phase, attempt.message.partition("\n")[0].partition("Node number")[0]


def judge_run(run: Run, policy: Policy) -> list[Result]:
    """A result for each due case on each backend, whether it ran or not."""
    options = {backend: options_for(run.environment.options, backend) for backend in run.environment.backends}
    return [
        judge(run.records.get((case.id, backend)) or Record(case, backend), policy, options[backend])
        for case in run.due
        for backend in options
    ]


def on_terms_of(record: Record, other: Record) -> Record:
    """The record as it would be had it been made with the class, limits and twin that `other` has.

    Both are of one content. What `other` lacks, the record keeps. Its own twin cannot be run afterwards,
    but outputs that equal the other's bit for bit came about in the same way.
    """
    if not record.attempts or len(record.goldens) != len(other.goldens):
        return record._replace(case=other.case)
    goldens = tuple(
        theirs._replace(values=ours.values, own=theirs.own or ours.own)
        for ours, theirs in zip(record.goldens, other.goldens, strict=True)
    )
    wanted = [golden.values for golden in goldens]
    has_limits = any(golden.own for golden in goldens)

    def measured_again(attempt: Attempt) -> Attempt:
        if not has_limits:
            return attempt
        attempt = attempt._replace(to_golden=deviations(attempt.outputs, wanted, goldens))
        if attempt.to_reference and record.reference:
            return attempt._replace(
                to_reference=deviations(attempt.outputs, record.reference.outputs, goldens)
            )
        return attempt

    def with_twin(attempt: Attempt) -> Attempt:
        for theirs in other.attempts:
            is_alike = len(attempt.outputs) == len(theirs.outputs) and all(
                map(identical, attempt.outputs, theirs.outputs)
            )
            if is_alike and not attempt.twin:
                return attempt._replace(twin=theirs.twin)
        return attempt

    return record._replace(
        case=other.case,
        goldens=goldens,
        attempts=tuple(with_twin(measured_again(attempt)) for attempt in record.attempts),
        reference=record.reference and measured_again(record.reference),
        without_delegate=record.without_delegate and measured_again(record.without_delegate),
    )
