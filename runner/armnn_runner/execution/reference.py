"""The reference interpreter, for making goldens. It runs in a worker because it too can abort."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_runner.targets.connection import WorkerConnection
from armnn_runner.targets.target import Target
from armnn_runner.worker import wire
from armnn_runner.worker.messages import Batch, StageAnswer, Task

_SECONDS = 600.0
# A batch is copied on its way, and what a child leaves of it is sent again.
_BATCH_TASKS, _BATCH_BYTES = 64, 8 << 20


class ReferenceFailed(GoldenError):
    """The reference interpreter threw or died."""


class Reference:
    """A context manager. Inputs and outputs have a leading axis of steps."""

    def __enter__(self) -> "Reference":
        self._worker = WorkerConnection(Target("reference"), ("ai_edge_litert", "tflite_runtime"))
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()

    @property
    def name(self) -> str:
        return self._worker.hello.interpreter

    def outputs(
        self, model: bytes, inputs: Mapping[int, Array], state: Mapping[int, Array] = {}
    ) -> tuple[Array, ...]:
        (outputs,) = self.each([(model, inputs, state)])
        if isinstance(outputs, ReferenceFailed):
            raise outputs
        return outputs

    def each(
        self, questions: Sequence[tuple[bytes, Mapping[int, Array], Mapping[int, Array]]]
    ) -> list[tuple[Array, ...] | ReferenceFailed]:
        """The answer to each model, inputs and state."""
        tasks = [Task(*question, _SECONDS) for question in questions]
        found: list[tuple[Array, ...] | ReferenceFailed] = []
        while len(found) < len(tasks):
            waiting = tasks[len(found) : len(found) + _BATCH_TASKS]
            reply = self._worker.run(Batch(["reference"]), _first_batch(waiting))
            finished = reply.answers[: reply.death.task] if reply.death else reply.answers
            found += [_outputs(answer.stages["reference"], blob) for answer, blob in finished]
            # A death is believed only of a first task; a later one is run again, first.
            if reply.death and not finished:
                found.append(_failure(reply.death.message))
        return found


def _first_batch(tasks: Sequence[Task]) -> Sequence[Task]:
    sizes = accumulate(sum(values.nbytes for values in task.inputs.values()) for task in tasks)
    return tasks[: max(sum(size <= _BATCH_BYTES for size in sizes), 1)]


def _outputs(answer: StageAnswer, blob: bytes) -> tuple[Array, ...] | ReferenceFailed:
    if answer.outcome != "ran":
        return _failure(answer.message)
    return tuple(wire.array_at(blob, place).copy() for place in answer.outputs)


def _failure(message: str) -> ReferenceFailed:
    return ReferenceFailed(f"the reference interpreter failed: {' '.join(message.split())}")
