"""Turns a record into a status under a policy."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from armnn_golden.case import DETECTOR, Array
from armnn_golden.diff import SAME, drift_limit
from armnn_golden.policy import Limit, Policy, Tolerance, within
from armnn_runner.runs.record import Attempt, Golden, Record, Stretch
from armnn_runner.runs.run import Run
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.operators import OperatorResult, judge_operators
from armnn_runner.verdicts.tflite_fault import is_known_of_tflite, is_tflites_fault, is_wrong_without_delegate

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
    operators: tuple[OperatorResult, ...] = ()
    """From the stepwise check, in the order in which they ran."""
    unchecked: str = ""
    """Why a model that the backend ran is not shown to be right or wrong. Its status is then host_error."""

    tflite_is_wrong: bool = False
    """Whether TFLite's own kernels give a wrong answer without the delegate too, if in another way."""

    @property
    def wrong_operators(self) -> list[OperatorResult]:
        """Of those that the backend ran."""
        return [each for each in self.operators if each.is_wrong and each.measured.delegated]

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

    @property
    def fallback_places(self) -> list[str]:
        """For a result that has any: each with its index."""
        operators, taken = enumerate(self.record.case.operators), set(self.delegated)
        return [f"{index} {name}" for index, name in operators if index not in taken]


def tolerance_of(record: Record, like: Array, policy: Policy, options: Mapping[str, str]) -> Tolerance:
    """For a tensor of that type in the record's case."""
    rules = policy.for_legacy if record.legacy else policy
    return rules.tolerance(record.case, like, record.backend, options)


def limits(record: Record, policy: Policy, options: Mapping[str, str]) -> list[Limit]:
    """Of the outputs. Where the operators are judged, only a user's budget holds an output. But if they
    could not be, or their judge is far from the golden, the output may not be as far."""
    bounds = _by_policy(record, policy, options)
    if not record.is_stepwise:
        return bounds
    near, reference = drift_limits(record, policy, options), record.reference
    has_drifted = reference and reference.outcome == "ran" and not within(reference.to_golden, near)
    is_unchecked = any(each.stepwise and each.stepwise.problem for each in record.attempts)
    return near if has_drifted or is_unchecked else bounds


def class_limits(record: Record, policy: Policy, options: Mapping[str, str]) -> list[Limit]:
    """What the outputs would be held to if they alone decided."""
    return [tolerance_of(record, each.values, policy, options).limit(*each) for each in record.goldens]


def _by_policy(record: Record, policy: Policy, options: Mapping[str, str]) -> list[Limit]:
    bounds = class_limits(record, policy, options)
    if not record.is_stepwise:
        return bounds
    return [
        limit if _has_budget(golden, record, policy, options) else limit._replace(worst=math.inf)
        for limit, golden in zip(bounds, record.goldens, strict=True)
    ]


def drift_limits(record: Record, policy: Policy, options: Mapping[str, str]) -> list[Limit]:
    """How far from the goldens another interpreter may be. A detector's boxes may come in another order."""
    bounds = _by_policy(record, policy, options)
    if not record.is_stepwise or DETECTOR in record.case.operators:
        return bounds
    return [
        limit._replace(worst=drift_limit(golden.values, golden.quantum)) if math.isinf(limit.worst) else limit
        for limit, golden in zip(bounds, record.goldens, strict=True)
    ]


def judge(record: Record, policy: Policy, options: Mapping[str, str]) -> Result:
    """`options` are those that the record's backend ran with."""
    bounds = limits(record, policy, options)
    reference: Agreement = "unavailable"
    if record.reference and record.reference.outcome == "ran":
        allowed = drift_limits(record, policy, options) if record.is_stepwise else bounds
        reference = "agrees" if within(record.reference.to_golden, allowed) else "drifted"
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
    found = attempt.twin.stretches if attempt.twin else ()
    stretches = tuple([each for each in found if each.error > stretch_limit(each, record, policy, options)])
    operators = judge_operators(attempt.stepwise, record, policy, options) if attempt.stepwise else ()
    result = Result(record, "missing", reference, attempt, wrong_stretches=stretches, operators=operators)
    status = _status(attempt, record, bounds, reference, bool(stretches or result.wrong_operators))
    is_judge_suspect = reference == "drifted" and record.case.source == "reference" and record.is_stepwise
    is_accused = is_judge_suspect and result.wrong_operators
    if is_accused and within(attempt.to_golden, class_limits(record, policy, options)):
        cause = "the live reference finds an operator wrong, but is itself further from the golden"
        return result._replace(status="host_error", operators=(), unchecked=cause)
    if status in RIGHT and record.is_stepwise and (cause := _why_unchecked(attempt, operators)):
        return result._replace(status="host_error", unchecked=cause)
    is_shared = status == "mismatch" and is_wrong_without_delegate(record, bounds)
    return result._replace(status=status, tflite_is_wrong=is_shared)


def _why_unchecked(attempt: Attempt, operators: Sequence[OperatorResult]) -> str:
    if all(deviation == SAME for deviation in attempt.to_golden):
        return ""
    if not (attempt.stepwise and attempt.twin):
        return "its operators were not measured"
    places = [each.measured.place for each in operators if each.is_wrong]
    of_tflite = f"TFLite's own kernel is wrong on operator {places[0]}" if places else ""
    return attempt.stepwise.problem or attempt.twin.problem or of_tflite


def stretch_limit(stretch: Stretch, record: Record, policy: Policy, options: Mapping[str, str]) -> float:
    """What honest rounding explains, or the case's budget for such a tensor if that is more."""
    tolerance = tolerance_of(record, np.empty(0, stretch.dtype), policy, options)
    by_policy = max(stretch.honest_error, tolerance.worst(float(stretch.quantized), stretch.scale))
    if tolerance.has_budget(np.dtype(stretch.dtype), stretch.quantized):
        return by_policy
    # A budget for the outputs alone, such as a float one, still says that the user accepts such errors.
    if all(_has_budget(golden, record, policy, options) for golden in record.goldens):
        return math.inf
    if not stretch.honest_error:
        return 0.0
    return stretch.honest_error * max(tolerance.spread, 1) if record.legacy else by_policy


def _has_budget(golden: Golden, record: Record, policy: Policy, options: Mapping[str, str]) -> bool:
    tolerance = tolerance_of(record, golden.values, policy, options)
    return tolerance.has_budget(golden.values.dtype, bool(golden.quantum))


def _status(
    attempt: Attempt, record: Record, bounds: Sequence[Limit], reference: Agreement, is_wrong_inside: bool
) -> Status:
    if attempt.outcome == "refused":
        return "unsupported"
    whole = len(attempt.delegated or ()) == len(record.case.operators)
    right = (
        not attempt.unwritten
        and within(attempt.to_golden, bounds)
        and (reference != "agrees" or within(attempt.to_reference, bounds))
    )
    if is_wrong_inside and (right or not record.legacy):
        return "mismatch"
    if attempt.outcome == "ran" and right:
        if not attempt.used_backend:
            return "unsupported"
        return "pass" if whole else "partial"
    if is_known_of_tflite(attempt, record, bounds):
        return "unsupported"
    if not whole and is_tflites_fault(attempt, record, bounds):
        return "host_error"
    # Whether a wrong answer also brings the process down is luck, and a status should not be.
    if attempt.outcome == "ran" or (attempt.outputs and attempt.used_backend and not right):
        return "mismatch"
    return attempt.outcome


def gives_right_answers(result: Result, policy: Policy, options: Mapping[str, str]) -> bool:
    """Whoever computed them: TFLite may have run all of the model."""
    attempt = result.attempt
    if result.status != "unsupported" or not attempt or attempt.outcome != "ran":
        return result.status in RIGHT
    if result.record.is_stepwise and any(each != SAME for each in attempt.to_golden):
        return not _why_unchecked(attempt, result.operators)
    return within(attempt.to_golden, limits(result.record, policy, options))


def judge_run(run: Run, policy: Policy) -> list[Result]:
    """A result for each due case on each backend, whether it ran or not."""
    options = {backend: options_for(run.environment.options, backend) for backend in run.environment.backends}
    return [judge(record, policy, options[record.backend]) for record in run.due_records()]
