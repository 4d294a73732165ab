"""Spreads a run's cases over several workers, each driven by a thread."""

import math
import queue
import threading
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence

from armnn_golden.case import Case, Entry
from armnn_runner.execution.backend_runner import BackendRunner
from armnn_runner.execution.environment import Chosen
from armnn_runner.execution.observe import observe_cases
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.runs.merge import combine
from armnn_runner.runs.record import Record
from armnn_runner.runs.run import Run
from armnn_runner.targets.connection import WorkerConnection
from armnn_runner.verdicts.gate import Gate
from armnn_runner.verdicts.judge import Result

# Enough cases that forking a child for them costs little, and few enough to spread well.
_BATCH_CASES = 512
_BATCH_BYTES = 16 << 20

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


def _records(runner: BackendRunner, batch: _Batch, gate: Gate, repeat: int) -> Iterator[list[Record]]:
    def expected(result: Result) -> bool:
        return bool(gate.rule(result).expected)

    prepared = [runner.prepare(entry, case) for entry, case in batch]
    if repeat < 2:
        yield from observe_cases(runner, prepared, expected)
        return
    # Pass after pass, so that a case's repeats differ in process and moment as two runs would.
    repeats = defaultdict(list)
    for _ in range(repeat):
        for records in observe_cases(runner, prepared, expected):
            for record in records:
                repeats[record.key].append(record)
    yield list(map(combine, repeats.values()))


def observe(
    opened: OpenTarget, workers: Sequence[WorkerConnection], run: Run, chosen: Chosen
) -> Generator[list[Record], None, None]:
    """Yields, as they come, the records that `run` lacks."""
    done, repeat, gate = set(run.records), run.environment.repeat, Gate.of(run.environment)
    wanted = {case.id for case in run.due for backend in opened.backends if (case.id, backend) not in done}
    length = min(math.ceil(_BATCH_CASES / max(repeat, 1)), math.ceil(len(wanted) / len(workers)))
    batches, reading = _batches(chosen, wanted, length), threading.Lock()
    found: queue.SimpleQueue[list[Record] | BaseException | None] = queue.SimpleQueue()

    def drive(worker: WorkerConnection) -> None:
        try:
            timed = repeat > 0 and not worker.emulated
            while True:
                with reading:
                    batch = next(batches, None)
                if batch is None:
                    break
                for backend in opened.backends:
                    due = [pair for pair in batch if (pair[0].id, backend) not in done]
                    for records in _records(opened.runner(backend, worker, timed=timed), due, gate, repeat):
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
    finally:
        for worker in workers:
            worker.interrupt()
        for thread in threads:
            thread.join()
