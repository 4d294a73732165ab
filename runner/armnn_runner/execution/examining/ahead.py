"""Has a second worker make the plain runs, while the first checks what those gave."""

import queue
import threading
from collections.abc import Iterator

from armnn_runner.runs.record import Record
from armnn_runner.worker.messages import Hello

BACKENDS = ("CpuRef", "CpuAcc")
"""A GPU or an NPU may not serve two processes at once."""

# Fewer cases do not pay for starting a worker.
_FEWEST_CASES = 48
_BYTES_FOR_A_JOB = 2 << 30


def has_room(hello: Hello, jobs: int, cases: int) -> bool:
    """Whether each job gets a second worker."""
    return cases >= _FEWEST_CASES and hello.cores >= 2 * jobs and hello.free_bytes >= jobs * _BYTES_FOR_A_JOB


def ahead(groups: Iterator[list[Record]]) -> Iterator[list[Record]]:
    """Gets the groups in a thread, and yields as one all that have come in the meantime."""
    arrived: queue.SimpleQueue[list[Record] | BaseException | None] = queue.SimpleQueue()

    def fetch() -> None:
        try:
            for group in groups:
                arrived.put(group)
        except BaseException as error:
            arrived.put(error)
        arrived.put(None)

    threading.Thread(target=fetch, daemon=True).start()
    waiting: list[Record] = []
    while isinstance(item := arrived.get(), list):
        waiting += item
        if arrived.empty():
            yield waiting
            waiting = []
    if waiting:
        yield waiting
    if item is not None:
        raise item
