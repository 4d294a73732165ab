"""Turns a record into a status under a policy."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from armnn_golden.case import CALLING_OPERATORS
from armnn_golden.diff import Deviation
from armnn_golden.policy import Limit, Policy
from armnn_runner.runs.record import Attempt, Record, deviations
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


class Result(NamedTuple):
    record: Record
    status: Status
    reference: Agreement
    attempt: Attempt | None
    """The attempt that the status describes; of a flaky result, the worst."""
    seen: frozenset[Status] = frozenset()
    """The statuses that several attempts had."""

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
        return Result(
            record, _status(record.attempts[0], record, bounds, reference), reference, record.attempts[0]
        )
    seen = {_status(attempt, record, bounds, reference): attempt for attempt in reversed(record.attempts)}
    worst = max(seen, key=STATUSES.index)
    return Result(record, "flaky" if len(seen) > 1 else worst, reference, seen[worst], frozenset(seen))


def _status(attempt: Attempt, record: Record, bounds: Sequence[Limit], reference: Agreement) -> Status:
    if attempt.outcome == "refused":
        return "unsupported"
    whole = len(attempt.delegated or ()) == len(record.case.operators)
    right = (
        not attempt.unwritten
        and within(attempt.to_golden, bounds)
        and (reference != "agrees" or within(attempt.to_reference, bounds))
    )
    if attempt.outcome == "ran" and right:
        if not attempt.used_backend:
            return "unsupported"
        return "pass" if whole else "partial"
    if not whole and _is_tflites_fault(attempt, record, bounds):
        return "host_error"
    # Whether a wrong answer also brings the process down is luck, and a status should not be.
    if attempt.outcome == "ran" or (attempt.outputs and attempt.used_backend and not right):
        return "mismatch"
    return attempt.outcome


def _is_tflites_fault(attempt: Attempt, record: Record, bounds: Sequence[Limit]) -> bool:
    if record.without_delegate:
        return _fails_alike(attempt, record.without_delegate, bounds)
    # A run of format 1 does not say what the backend took inside a subgraph.
    took_nothing = not attempt.used_backend and CALLING_OPERATORS.isdisjoint(record.case.operators)
    return attempt.outcome == "ran" and took_nothing


def _fails_alike(attempt: Attempt, host: Attempt, bounds: Sequence[Limit]) -> bool:
    if attempt.outcome != host.outcome:
        return False
    if attempt.outcome != "ran":
        # The delegate's notes on what it declined come before TFLite's own message.
        (phase, remark), (host_phase, cause) = _cause(attempt), _cause(host)
        return phase == host_phase and (remark.endswith(cause) if cause else attempt.delegated == ())
    return (
        not attempt.unwritten
        and not within(host.to_golden, bounds)
        and within(deviations(attempt.outputs, host.outputs), bounds)
    )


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
