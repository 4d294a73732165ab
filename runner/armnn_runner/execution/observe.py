"""Gets the whole record of cases on one backend: the plain run, its second looks, the stepwise check."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from armnn_runner.execution.ahead import ahead
from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase
from armnn_runner.execution.isolation import examine
from armnn_runner.execution.stepwise import with_stepwise_checks
from armnn_runner.runs.record import Record
from armnn_runner.targets.connection import WorkerConnection
from armnn_runner.verdicts.judge import Result


def observe_cases(
    runner: BackendRunner,
    cases: Sequence[PreparedCase],
    expected: Callable[[Result], bool],
    second: WorkerConnection | None = None,
) -> Iterator[list[Record]]:
    """Yields a record for each case, a few at a time. An `expected` failure gets no second look.

    A `second` worker makes the plain runs.
    """
    by_id = {case.blank.case.id: case for case in cases}
    plain = examine(replace(runner, worker=second or runner.worker), cases, expected)
    for records in ahead(plain) if second else plain:
        yield with_stepwise_checks(runner, by_id, records)
