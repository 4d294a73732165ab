"""Runs each model once more with freed memory unmapped, since a use after free is otherwise right by luck."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from armnn_golden.case import Entry
from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase
from armnn_runner.execution.examining.isolation import unmapped_alone
from armnn_runner.runs.models import is_sample
from armnn_runner.runs.record import Record
from armnn_runner.targets.connection import MemoryNotChecked
from armnn_runner.targets.memory import OutOfMemory
from armnn_runner.verdicts.judge import WRONG
from armnn_runner.verdicts.known_faults import reads_stray_memory

# Some kernels allocate for each element, and would take hours. The check gets this share of a case's timeout.
_SHARE_OF_TIMEOUT = 0.1
_TOO_SLOW = "the model is too slow with a mapping for each allocation; --check-memory waits longer"


def one_of_each_model(cases: Iterable[Entry]) -> set[str]:
    """Their ids. Only the samples of a user's model share one."""
    first: dict[object, str] = {}
    for case in cases:
        first.setdefault((case.suite, case.operators) if is_sample(case) else case.id, case.id)
    return set(first.values())


def with_memory_checked(
    runner: BackendRunner, cases: Mapping[str, PreparedCase], records: Sequence[Record], chosen: Set[str]
) -> list[Record]:
    """`cases` are by id, and `chosen` are the ids of those to check."""
    done = {record.case.id: record for record in records}
    due = [record for record in records if record.case.id in chosen and record.attempts]
    stray = [record for record in due if reads_stray_memory(record.case.id)]
    sound = [record for record in due if not reads_stray_memory(record.case.id) and _is_sound(runner, record)]
    for record in (*(_alone(runner, cases[r.case.id], r) for r in stray), *_together(runner, cases, sound)):
        done[record.case.id] = record
    return list(done.values())


def _is_sound(runner: BackendRunner, record: Record) -> bool:
    """One that fails anyway has nothing to gain."""
    return record.attempts[0].outcome in ("ran", "refused") and runner.judge(record).status not in WRONG


def _together(
    runner: BackendRunner, cases: Mapping[str, PreparedCase], records: Sequence[Record]
) -> Iterator[Record]:
    """The records that the check changes."""
    checker = runner.unmapping()
    waiting = [(record, _hurried(cases[record.case.id])) for record in records]
    most = len(waiting)
    while waiting:
        try:
            found = checker.run([case for _, case in waiting[:most]], ["target"]).records
        except (MemoryNotChecked, OutOfMemory) as error:
            # Which case it was shows when each has a child of its own.
            if most == 1:
                yield waiting.pop(0)[0]._replace(memory_unchecked=str(error))
            most = 1
            continue
        for again in found:
            record, _ = waiting.pop(0)
            if again.attempts[0].outcome == "timeout":
                yield record._replace(memory_unchecked=_TOO_SLOW)
            elif runner.judge(again).status in WRONG:
                yield _alone(runner, cases[record.case.id], record)


def _hurried(case: PreparedCase) -> PreparedCase:
    return case._replace(task=case.task._replace(seconds=case.task.seconds * _SHARE_OF_TIMEOUT))


def _alone(runner: BackendRunner, case: PreparedCase, record: Record) -> Record:
    """A failure with fresh memory for each allocation recurs, so it stands in place of any other."""
    try:
        checked = unmapped_alone(runner, case, record.reference)
    except (MemoryNotChecked, OutOfMemory) as error:
        return record._replace(memory_unchecked=str(error))
    if runner.judge(checked).status not in WRONG:
        return record
    return record._replace(attempts=checked.attempts, without_delegate=checked.without_delegate)
