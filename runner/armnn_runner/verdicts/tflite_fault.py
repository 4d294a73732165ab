"""Tells a failure of TFLite's own kernels, which run what the backend declines, from one of the backend's."""

import re
from collections.abc import Sequence

from armnn_golden.case import CALLING_OPERATORS
from armnn_golden.policy import Limit, within
from armnn_runner.runs.record import Attempt, Record, deviations

_FAILED_NODE = re.compile(r"Node number (\d+) \(\w+\) failed to invoke")


def is_wrong_without_delegate(record: Record, bounds: Sequence[Limit]) -> bool:
    """Some of TFLite's kernels read uninitialised memory, and are wrong in another way on every run."""
    host = record.without_delegate
    return host is not None and host.outcome == "ran" and not within(host.to_golden, bounds)


def is_known_of_tflite(attempt: Attempt, record: Record, bounds: Sequence[Limit]) -> bool:
    """Whether TFLite alone gave its usual answer, from which the golden differs on purpose."""
    is_usual = attempt.outcome == "ran" and within(attempt.to_reference, bounds)
    return is_usual and not attempt.used_backend and record.case.source != "reference"


def is_tflites_fault(attempt: Attempt, record: Record, bounds: Sequence[Limit]) -> bool:
    if record.without_delegate:
        return _fails_alike(attempt, record.without_delegate, record, bounds)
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
        and is_wrong_without_delegate(record, bounds)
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
