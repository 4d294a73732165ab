"""Spreads a run's cases over several workers, each driven by a thread."""

import math
import queue
import threading
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence, Set
from contextlib import closing

from armnn_golden.case import Case, Entry
from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase
from armnn_runner.execution.environment import Chosen
from armnn_runner.execution.examining.memory_check import one_of_each_model
from armnn_runner.execution.examining.observe import observe_cases
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.runs.merge import combine
from armnn_runner.runs.models import is_sample
from armnn_runner.runs.record import Attempt, Record
from armnn_runner.runs.run import Run
from armnn_runner.targets.connection import WorkerConnection, WorkerLost
from armnn_runner.verdicts.gate import Gate
from armnn_runner.verdicts.judge import WRONG, Result

# Enough cases that forking a child for them costs little, and few enough to spread well.
_BATCH_CASES = 512
_BATCHES_FOR_A_WORKER, _MODEL_BATCHES_FOR_A_WORKER, _FEWEST_IN_A_BATCH = 8, 16, 4
_BATCH_BYTES = 16 << 20
# Fewer cases do not pay for starting a worker.
_FEWEST_FOR_A_SPARE = 48
_BYTES_FOR_A_SPARE = 2 << 30
# A GPU or an NPU may not serve two processes at once.
_SHARED_BACKENDS = {"CpuRef", "CpuAcc"}

_Batch = list[tuple[Entry, Case]]


def _batches(chosen: Chosen, wanted: set[str], length: int) -> Iterator[_Batch]:
    batch: _Batch = []
    size, model = 0, None
    for file, entries in chosen:
        due = [entry for entry in entries if entry.id in wanted]
        for entry, case in zip(due, file.cases(due), strict=False):
            batch.append((entry, case))
            size += sum([array.nbytes for array in (*case.inputs.values(), *case.outputs)])
            size += 0 if case.model is model else len(case.model)
            model = case.model
            if len(batch) == length or size > _BATCH_BYTES:
                yield batch
                batch, size, model = [], 0, None
    if batch:
        yield batch


class BatchPasses:
    """Runs one batch on one backend after another. The live reference answers each case only once."""

    def __init__(self, gate: Gate, repeat: int, costed: Set[str], checked: Set[str]) -> None:
        """`costed` and `checked` are the ids of the cases that get their cost and their memory checked."""
        self._gate, self._repeat, self._costed, self._checked = gate, repeat, costed, checked
        self._references: dict[str, Attempt | None] = {}

    def records(self, runner: BackendRunner, batch: _Batch, *, is_last: bool) -> Iterator[list[Record]]:
        """`is_last` says that no other backend follows."""
        prepared = {entry.id: runner.prepare(entry, case) for entry, case in batch}
        cases = list(prepared.values())
        found = (
            self._repeated(runner, cases)
            if self._repeat > 1
            else self._once(runner, cases, self._checked, is_last)
        )
        for records in found:
            yield [self._with_cost(runner, prepared[record.case.id], record) for record in records]

    def _repeated(self, runner: BackendRunner, cases: Sequence[PreparedCase]) -> Iterator[list[Record]]:
        # Pass after pass, so that a case's repeats differ in process and moment as two runs would.
        repeats = defaultdict(list)
        for number in range(1, self._repeat + 1):
            checked = self._checked if number == self._repeat else set()
            for records in self._once(runner, cases, checked, is_last=False):
                for record in records:
                    repeats[record.key].append(record)
        yield list(map(combine, repeats.values()))

    def _once(
        self, runner: BackendRunner, cases: Sequence[PreparedCase], checked: Set[str], is_last: bool
    ) -> Iterator[list[Record]]:
        known = self._references
        unanswered = [case for case in cases if not known.get(case.blank.case.id)]
        answered = [
            case._replace(reference=answer) for case in cases if (answer := known.get(case.blank.case.id))
        ]
        for group in (unanswered, answered):
            for records in observe_cases(runner, group, checked, self._is_expected):
                # Beside each time the reference has to run again, as the gauge of the machine's speed.
                if not (is_last or runner.timed):
                    known.update((each.case.id, _sound_reference(runner.judge(each))) for each in records)
                yield records

    def _is_expected(self, result: Result) -> bool:
        return bool(self._gate.rule(result).expected)

    def _with_cost(self, runner: BackendRunner, case: PreparedCase, record: Record) -> Record:
        return runner.with_cost(case, record) if record.case.id in self._costed else record


def _sound_reference(result: Result) -> Attempt | None:
    """A reference that went wrong where Arm NN did may have suffered from sharing its process."""
    return result.record.reference if result.reference == "agrees" or result.status not in WRONG else None


def first_samples(run: Run) -> set[str]:
    """The id of one sample of each user's model."""
    samples = (case for case in reversed(run.due) if case.suite in run.models and is_sample(case))
    return set({case.suite: case.id for case in samples}.values())


def _gets_a_spare(opened: OpenTarget, run: Run, cases: int) -> bool:
    """Whether a lone worker gets help with the memory check and the stepwise check, from an idle core."""
    hello, environment = opened.worker.hello, run.environment
    has_checks = bool(environment.checks_each_model or run.models) and not environment.repeat
    has_room = hello.cores > 1 and hello.free_bytes >= _BYTES_FOR_A_SPARE
    can_share = set(opened.backends) <= _SHARED_BACKENDS
    return has_checks and has_room and can_share and cases >= _FEWEST_FOR_A_SPARE


def observe(
    opened: OpenTarget, workers: Sequence[WorkerConnection], run: Run, chosen: Chosen
) -> Generator[list[Record], None, None]:
    """Yields, as they come, the records that `run` lacks."""
    wanted = {case.id for case in run.due for b in opened.backends if (case.id, b) not in run.records}
    if len(workers) > 1 or not _gets_a_spare(opened, run, len(wanted)):
        yield from _spread(opened, workers, run, chosen, wanted)
        return
    with closing(opened.settings.start_worker()) as spare:
        # What is timed has the machine to itself.
        timed = wanted & first_samples(run)
        yield from _spread(opened, workers, run, chosen, timed)
        team = [*workers, spare] if _has_started(spare) else workers
        yield from _spread(opened, team, run, chosen, wanted - timed)


def _has_started(worker: WorkerConnection) -> bool:
    """A board may allow only one connection."""
    try:
        return bool(worker.hello)
    except WorkerLost:
        return False


def _batch_length(run: Run, cases: int, workers: int) -> int:
    length = math.ceil(cases / workers)
    if workers > 1 and run.models:
        # A sample can take a thousand times as long as the operator that was cut from it.
        length = min(length, max(length // _MODEL_BATCHES_FOR_A_WORKER, _FEWEST_IN_A_BATCH))
    elif workers > 1 and cases > _BATCH_CASES:
        length = math.ceil(length / _BATCHES_FOR_A_WORKER)
    return min(length, math.ceil(_BATCH_CASES / max(run.environment.repeat, 1)))


def _spread(
    opened: OpenTarget, workers: Sequence[WorkerConnection], run: Run, chosen: Chosen, wanted: set[str]
) -> Iterator[list[Record]]:
    done, repeat, gate = set(run.records), run.environment.repeat, Gate.of(run.environment)
    length = _batch_length(run, len(wanted), len(workers))
    batches, reading = _batches(chosen, wanted, length), threading.Lock()
    costed = first_samples(run)
    checked = one_of_each_model(run.due) if run.environment.checks_each_model else set()
    found: queue.SimpleQueue[list[Record] | BaseException | None] = queue.SimpleQueue()

    def drive(worker: WorkerConnection) -> None:
        try:
            timed = repeat > 0 and not worker.emulated
            while True:
                with reading:
                    batch = next(batches, None)
                if batch is None:
                    break
                passes = BatchPasses(gate, repeat, costed, checked)
                for backend in opened.backends:
                    runner = opened.runner(backend, worker, timed=timed)
                    due = [pair for pair in batch if (pair[0].id, backend) not in done]
                    for records in passes.records(runner, due, is_last=backend == opened.backends[-1]):
                        found.put(records)
        except BaseException as error:
            found.put(error)
        found.put(None)

    threads = [threading.Thread(target=drive, args=[worker], daemon=True) for worker in workers]
    for thread in threads:
        thread.start()
    try:
        for _ in threads:
            while (item := found.get()) is not None:
                if isinstance(item, BaseException):
                    raise item
                yield item
    except BaseException:
        for worker in workers:
            worker.interrupt()
        raise
    finally:
        for thread in threads:
            thread.join()
