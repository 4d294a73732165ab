"""The one way to run cases: the plain run with its second looks, and then each check that is due."""

from collections.abc import Callable, Iterator, Sequence, Set

from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase
from armnn_runner.execution.examining.first_failing import with_first_failing
from armnn_runner.execution.examining.isolation import examine
from armnn_runner.execution.examining.memory_check import with_memory_checked
from armnn_runner.execution.examining.stepwise import with_stepwise_checks
from armnn_runner.runs.record import Record
from armnn_runner.verdicts.judge import Result


def observe_cases(
    runner: BackendRunner,
    cases: Sequence[PreparedCase],
    memory_checked: Set[str],
    expected: Callable[[Result], bool] = lambda result: False,
) -> Iterator[list[Record]]:
    """Yields a record for each case, a few at a time.

    `memory_checked` are the ids of the cases that run again with freed memory unmapped. An `expected` failure
    gets no second look.
    """
    by_id = {case.blank.case.id: case for case in cases}
    for records in examine(runner, cases, expected):
        records = with_stepwise_checks(runner, by_id, records)
        records = with_memory_checked(runner, by_id, records, memory_checked)
        yield [with_first_failing(runner, by_id[record.case.id], record) for record in records]
