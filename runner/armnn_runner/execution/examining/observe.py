"""The one way to run cases: the plain run with its second looks, and then each check that is due."""

from collections.abc import Callable, Iterator, Sequence, Set

from armnn_golden.case import WHOLE_MODEL_CLASSES
from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase
from armnn_runner.execution.bisection import shortest_start
from armnn_runner.execution.examining.isolation import examine
from armnn_runner.execution.examining.memory_check import with_memory_checked
from armnn_runner.execution.examining.stepwise import with_stepwise_checks
from armnn_runner.runs.record import Attempt, Record
from armnn_runner.verdicts.judge import Result
from armnn_runner.verdicts.symptom import symptom_of_attempt
from armnn_runner.worker.stepwise.graph import read_graphs
from armnn_runner.worker.stepwise.variants import start_of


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


def with_first_failing(runner: BackendRunner, case: PreparedCase, record: Record) -> Record:
    """Finds where a model starts to crash or to throw, so that it can be explained from a run file."""
    is_whole = record.case.tolerance in WHOLE_MODEL_CLASSES and len(record.attempts) == 1
    has_stopped = is_whole and record.attempts[0].outcome != "ran"
    if not (has_stopped and runner.judge(record).status in ("crash", "error")):
        return record
    (attempt,), known = record.attempts, runner.lessons_of(case).fails_from
    # Samples that fail in the same words share one search.
    symptom = attempt.phase, attempt.message
    if symptom not in known:
        known[symptom] = _bisected(runner, case, attempt)
    return record._replace(attempts=(attempt._replace(fails_from=known[symptom]),))


def _bisected(runner: BackendRunner, case: PreparedCase, whole: Attempt) -> int | None:
    """None if the failure does not recur."""
    main = read_graphs(case.task.model)[0]

    def fails(operators: Sequence[int]) -> bool:
        # In other words it would be another fault, which the whole model never reaches.
        start = runner.variant(case, start_of(main, operators[-1] + 1))
        return (start.phase, symptom_of_attempt(start)) == (whole.phase, symptom_of_attempt(whole))

    computed = {*main.inner, *main.outputs}
    operators = [n for n, each in enumerate(main.operators) if not computed.isdisjoint(each.outputs)]
    if not main.inner:
        return None
    start = shortest_start(operators, fails)
    return start[-1] if len(start) < len(operators) or fails(start) else None
