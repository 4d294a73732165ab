"""The reference interpreter, for making goldens. It runs in a worker because it too can abort."""

from collections.abc import Mapping, Sequence

from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_runner.targets.connection import Task, WorkerConnection
from armnn_runner.targets.target import Target
from armnn_runner.worker import wire

_SECONDS = 600.0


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
        return str(self._worker.hello["interpreter"])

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
        asked = [Task(*question, _SECONDS) for question in questions]
        found: list[tuple[Array, ...] | ReferenceFailed] = []
        while len(found) < len(asked):
            reply = self._worker.ask(asked[len(found) :], {"stages": ["reference"]})
            # A death is believed only of a first question; a later one is asked again, first.
            for answer, blob in reply.answers[: reply.death.job if reply.death else None]:
                attempt = answer["reference"]
                if attempt["outcome"] == "ran":
                    found.append(tuple(wire.array_at(blob, place).copy() for place in attempt["outputs"]))
                else:
                    found.append(_failure(attempt["message"]))
            if reply.death and not reply.death.job:
                found.append(_failure(reply.death.message))
        return found


def _failure(message: str) -> ReferenceFailed:
    return ReferenceFailed(f"the reference interpreter failed: {' '.join(message.split())}")
